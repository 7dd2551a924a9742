"""Every policy field has a declaration, and its flag, form field and wording work from it."""

from html.parser import HTMLParser

import pytest

from policy_service.cli.policy_flags import read_flag
from policy_service.console.policy_form import changes_in, form_of
from policy_service.policies.drafting import changed_policy
from policy_service.policies.fields import FIELDS, SECTIONS, Kind
from policy_service.policies.words import differences
from spendgate.models import AccountPolicy, AccountPolicyChange, Limit, Policy, PolicyChange
from spendgate.models.policy import Brake
from tests.console.test_pages import Session

BASE = Policy(currency="USD", per_tx_max="1.00", daily_max="5.00", allowed_domains=["a.test"])
# Each field's flag, a value for it, and what an owner then reads.
EXAMPLES = {
    "per_tx_max": ("--per-purchase", "2", "per purchase: 1.00 USD -> 2.00 USD"),
    "daily_max": ("--daily", "7.5", "daily: 5.00 USD -> 7.50 USD"),
    "timezone": ("--timezone", "utc", "day: any 24 hours -> calendar day in UTC"),
    "allowed_domains": ("--domain", ["B.test", "b.test"], "domains: a.test -> b.test"),
    "blocked_domains": ("--block", ["*.COM"], "blocked domains: *.com"),
    "limits": ("--limit", ["3x/1h/domain"], "limits: 3 purchases in any 1h for each domain"),
    "allowed_payees": ("--payee", ["0x" + "A" * 40], "payees: 0x" + "a" * 40),
    "allowed_networks": ("--network", [" base"], "networks: eip155:8453"),
    "allowed_assets": ("--asset", ["0x" + "B" * 40], "assets: 0x" + "b" * 40),
    "max_validity_s": ("--max-validity", "0s", "x402 validity: 0 s"),
    "expires_at": ("--expires", "2030-01-31T09:00:00.5+09:00", "expires: 2030-01-31 00:00:00 UTC"),
    "repeat_brake": ("--max-repeats", "3/10m", "same purchase: at most 3 in 10m"),
    "denial_brake": ("--freeze-after", "20/5m", "freeze at: 20 denials in 5m"),
    "approval_above": ("--approve-above", "0", "approval above: 0.00 USD"),
    "approval_ttl_s": ("--approval-ttl", "1h", "approvals last: 3600 s"),
    "daily_model_cost_max": ("--daily-model-cost", "4", "daily model costs: 4.00 USD"),
}


@pytest.mark.parametrize(
    ("models", "declared"),
    [
        ((Policy, PolicyChange), set(FIELDS)),
        ((AccountPolicy, AccountPolicyChange), {n for n, field in FIELDS.items() if field.shared}),
    ],
)
def test_every_field_of_the_wire_models_is_declared(models, declared):
    for model in models:
        names = {name.removesuffix("_minor") for name in model.model_fields}
        assert names - {"expected_version"} == declared


def test_every_part_of_a_field_is_declared():
    models = {Kind.LIMITS: Limit, Kind.BRAKE: Brake}
    for field in FIELDS.values():
        expected = set(models[field.kind].model_fields) if field.kind in models else set()
        assert {part.name for part in field.form.parts} == expected


def test_no_two_fields_share_a_flag_or_a_wording():
    assert len({field.flag.name for field in FIELDS.values()}) == len(FIELDS)
    assert len({field.wording.rule for field in FIELDS.values()}) == len(FIELDS)
    assert {field.form.section for field in FIELDS.values()} == set(SECTIONS)


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_field_goes_from_its_flag_to_words_and_through_the_form(name):
    flag, typed, words = EXAMPLES[name]
    assert FIELDS[name].flag.name == flag
    policy = changed_policy(Policy, BASE, PolicyChange(**{name: read_flag(FIELDS[name], typed)}))
    assert [str(each) for each in differences(BASE, policy)] == [words]
    edits = changes_in(form_of(policy), form_of(BASE), shared=False)
    assert edits.keys() == {name}
    assert changed_policy(Policy, BASE, PolicyChange(**edits)) == policy


def fields_on(page):
    names, parser = set(), HTMLParser()
    parser.handle_starttag = lambda _, attributes: names.add(dict(attributes).get("name") or "")
    parser.feed(page)
    return {name.partition(".")[0] for name in names} & FIELDS.keys()


def test_each_form_has_its_fields(gate, account, agent):
    owner = Session(gate, account.owner_key)
    assert fields_on(owner.text(f"/agents/{agent.id}/policy")) == FIELDS.keys() - {"currency"}
    assert fields_on(owner.text("/limits")) == set(AccountPolicy.model_fields)
    assert fields_on(owner.text("/agents/new")) == BASE.model_fields_set
