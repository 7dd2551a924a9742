import json

import pytest

from tests.api.checks import DAY_S, ask_raw, blamed, budget, claims_of, ok, problem
from tests.support.gates import PURCHASE


def ask_with_header(agent, value, **fields):
    return ask_raw(agent, json.dumps(PURCHASE | fields), headers={"Idempotency-Key": value})


def test_one_request_sent_seven_times_has_one_receipt_and_counts_once(account, agent):
    first = ok(agent.ask(idempotency_key="once"))
    size = account.size()
    repeats = [
        agent.ask(idempotency_key="once"),
        agent.ask(idempotency_key="once", amount="1.00", currency="usd"),
        agent.ask(idempotency_key="once", amount=None, amount_minor=100),
        ask_with_header(agent, "once"),
        ask_with_header(agent, '"once"'),
        ask_with_header(agent, "once", idempotency_key="once"),
    ]
    assert first["replayed"] is False
    assert [ok(each) for each in repeats] == [first | {"replayed": True}] * 6
    assert (budget(agent)["spent"], account.size()) == ("1.00", size)


def test_requests_without_a_key_each_count(agent):
    assert ok(agent.ask())["receipt_id"] != ok(agent.ask())["receipt_id"]
    assert budget(agent)["spent"] == "2.00"


def test_a_changed_request_under_a_used_key_is_refused(account, agent):
    ok(agent.ask(idempotency_key="k"))
    size = account.size()
    for change in [
        {"amount": "0.999999"},
        {"currency": "EUR"},
        {"url": PURCHASE["url"] + "?page=2"},
        {"url": "https://api.example.com/other"},
        {"url": "https://other.example/search"},
        {"url": None, "domain": "api.example.com"},
        {"memo": "another thing"},
    ]:
        problem(agent.ask(idempotency_key="k", **change), 422, "idempotency_key_reused")
    assert account.size() == size


def test_a_key_belongs_to_its_credential(gate, account, agent):
    agents = [agent, account.agent(), gate.new_account().agent("shopper")]
    allows = [ok(each.ask(idempotency_key="k")) for each in agents]
    assert [claims_of(each["receipt"])["credential_id"] for each in allows] == [
        each.id for each in agents
    ]
    assert [budget(each)["spent"] for each in agents] == ["1.00"] * 3


def test_a_retry_outlives_the_rotation_of_the_agents_key(account, agent):
    first = ok(agent.ask(idempotency_key="k"))
    agent.key = account.owner.rotate_key(agent.key_id).key
    assert ok(agent.ask(idempotency_key="k"))["receipt"] == first["receipt"]


def test_a_deny_is_replayed_even_once_the_request_could_pass(account, agent, clock):
    first = ok(agent.ask(amount="2", idempotency_key="k"), 403)
    account.owner.change_policy(agent.id, per_tx_max="2")
    clock.advance(DAY_S)
    assert ok(agent.ask(amount="2", idempotency_key="k"), 403) == first | {"replayed": True}


@pytest.mark.parametrize("wait_s", [1, DAY_S])
def test_replaying_an_expired_allow_gives_one_fresh_deny(account, agent, clock, wait_s):
    clock.advance(0)
    first = ok(agent.ask(idempotency_key="k"))
    clock.advance(59)
    assert ok(agent.ask(idempotency_key="k"))["receipt"] == first["receipt"]
    clock.advance(wait_s)
    deny = ok(agent.ask(idempotency_key="k"), 403)
    assert claims_of(deny["receipt"])["reasons"] == ["receipt_expired"]
    assert (deny["replayed"], deny["retry_at"]) == (False, None)
    assert ok(agent.ask(idempotency_key="k"), 403) == deny | {"replayed": True}
    assert len(list(account.owner.decisions())) == 2


@pytest.mark.parametrize(
    ("stop", "code"),
    [
        ("/v1/account/freeze", "account_frozen"),
        ("/v1/credentials/shopper/freeze", "credential_frozen"),
        ("/v1/credentials/shopper/revoke", "credential_revoked"),
    ],
)
def test_replaying_an_allow_after_a_stop_gives_a_deny_for_good(account, agent, stop, code):
    ok(agent.ask(idempotency_key="k"))
    ok(account.call("POST", stop))
    deny = ok(agent.ask(idempotency_key="k"), 403)
    assert (claims_of(deny["receipt"])["reasons"], deny["replayed"]) == ([code], False)
    if stop.endswith("freeze"):
        ok(account.call("POST", stop.replace("freeze", "unfreeze")))
    assert agent.codes(idempotency_key="k") == [code]
    assert budget(agent)["spent"] == "1.00"


@pytest.mark.parametrize("stopped", ["/v1/account", "/v1/credentials/shopper"])
def test_lifting_a_freeze_does_not_revive_an_earlier_allow(account, agent, stopped):
    ok(agent.ask(idempotency_key="before"))
    ok(account.call("POST", f"{stopped}/freeze"))
    ok(account.call("POST", f"{stopped}/unfreeze"))
    assert agent.codes(idempotency_key="before") == ["receipt_expired"]
    assert [agent.codes(idempotency_key="after") for _ in range(2)] == [[], []]


def test_a_refused_request_does_not_use_up_its_key(agent):
    assert blamed(agent.ask(idempotency_key="k", amount="0")) == ["amount"]
    assert ok(agent.ask(idempotency_key="k"))["replayed"] is False


def test_a_malformed_key_is_refused(agent):
    ok(agent.ask(idempotency_key="k" * 255))
    for key in ("", "k" * 256, "clé", "a\nb", 7):
        assert blamed(agent.ask(idempotency_key=key)) == ["idempotency_key"]
    for value in ("", '""', "k" * 256, "clé".encode()):
        assert blamed(ask_with_header(agent, value)) == ["Idempotency-Key"]
    assert blamed(ask_with_header(agent, "one", idempotency_key="two")) == ["idempotency_key"]
