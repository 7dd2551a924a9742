"""The optional rules, by example. The state machine tries their combinations."""

from datetime import UTC, datetime

import pytest

from spendgate import RequestRefused
from tests.api.checks import claims_of, ok, problem
from tests.support.gates import POLICY, PURCHASE
from tests.support.terms import TERMS, offer


def test_a_limit_added_today_counts_earlier_spend(account, clock):
    agent = account.agent()
    for _ in range(3):
        ok(agent.ask())
        clock.advance(2 * 86400)
    account.owner.change_policy(agent.id, limits=[{"window": "7d", "max": "3.5"}])
    denied = agent.ask().json()
    assert [reason["code"] for reason in denied["reasons"]] == ["limit_exceeded"]
    assert (denied["remaining"], denied["retry_at"] is None) == ("0.50", False)
    usage = account.owner.credential(agent.id).usage
    assert [(u.label, u.spent) for u in usage] == [("daily cap", "0.00"), ("7d limit", "3.00")]


@pytest.mark.parametrize(
    ("window", "retry_at"), [("week", "2027-03-15T04:00:00Z"), ("month", "2027-04-01T04:00:00Z")]
)
def test_calendar_windows_end_at_local_midnight_after_the_clocks_change(gate, window, retry_at):
    gate.clock.set(datetime(2027, 3, 9, tzinfo=UTC).timestamp())
    limit = {"window": window, "max_count": 1, "timezone": "America/New_York"}
    agent = gate.new_account().agent(limits=[limit])
    ok(agent.ask())
    assert agent.ask().json()["retry_at"] == retry_at


def test_two_limits_with_one_code_give_one_reason_that_names_both(account):
    agent = account.agent(limits=[{"window": w, "max": "0.5"} for w in ("1h", "lifetime")])
    (reason,) = agent.ask().json()["reasons"]
    assert "1h limit" in reason["message"] and "lifetime limit" in reason["message"]


def test_another_currency_cannot_get_round_the_accounts_limits(account):
    agent = account.agent(currency="EUR")
    account.owner.set_account_policy(currency="USD", daily_max=10)
    assert agent.codes(currency="EUR") == ["currency_mismatch"]
    account.owner.change_account_policy(daily_max=None)
    assert agent.codes(currency="EUR") == []
    assert [each.version for each in account.owner.account_policy_versions()] == [1, 2]


def test_payees_networks_and_assets_are_compared_in_normal_form(account):
    payee = "0x" + "aB" * 20
    agent = account.agent(
        allowed_payees=[payee], allowed_networks=["base"], allowed_assets=[TERMS["asset"].lower()]
    )
    assert agent.codes(**offer(payTo=payee.lower())) == []
    assert agent.codes(**offer(1, payTo=payee, network="base", maxAmountRequired="1")) == []
    assert agent.codes(**offer()) == ["payee_not_allowed"]
    assert agent.codes() == ["payee_not_allowed", "network_not_allowed", "asset_not_allowed"]


def test_the_denial_brake_says_that_it_was_the_cause(account):
    agent = account.agent(denial_brake={"count": 2, "window": "1m"})
    for _ in range(2):
        assert agent.codes(amount="2") == ["per_tx_cap_exceeded"]
    assert agent.codes() == ["credential_frozen"]
    stop = account.owner.credential(agent.id).stop
    assert (stop.by, stop.rule) == ("gate", "denial_brake")
    assert claims_of(list(account.owner.entries())[stop.seq])["rule"] == "denial_brake"
    account.owner.unfreeze(agent.id)
    agent.ask(amount="2")
    assert agent.codes() == []


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"limits": [{"window": "1M", "max": 1}]}, "limits.0.window"),
        ({"limits": [{"window": "59s", "max": 1}]}, "limits.0.window"),
        ({"limits": [{"window": "32d", "max": 1}]}, "limits.0.window"),
        ({"limits": [{"window": "1h"}]}, "limits.0.max"),
        ({"limits": [{"window": "1h", "max": 1, "max_minor": 1}]}, "limits.0.max"),
        ({"limits": [{"window": "1h", "max": 1, "timezone": "UTC"}]}, "limits.0.timezone"),
        ({"limits": [{"window": "day", "max": 1, "per": "domain"}]}, "limits.0.per"),
        ({"repeat_brake": {"count": 1, "window": "day"}}, "repeat_brake.window"),
        ({"allowed_assets": ["USDC"]}, "allowed_assets.0"),
        ({"allowed_networks": ["Base Mainnet"]}, "allowed_networks.0"),
        ({"expires_at": "2030-01-01T00:00:00"}, "expires_at"),
        ({"expires_at": 2030}, "expires_at"),
        ({"expires_at": "9999-12-31T23:59:59-12:00"}, "expires_at"),
        ({"daily_max_minor": None}, "daily_max"),
    ],
)
def test_a_bad_rule_is_refused_by_name(agent, fields, field):
    reply = agent.account.call("PUT", f"/v1/credentials/{agent.id}/policy", json=POLICY | fields)
    problem(reply, 422)
    assert [fault["field"] for fault in reply.json()["errors"]] == [field]


def test_a_small_edit_drops_no_rule_and_a_stored_policy_is_valid_input(account):
    agent = account.agent(
        limits=[{"window": "day", "max_minor": 70, "max_count": 3, "per_domain": True}],
        expires_at="2090-01-01T09:00:00.5+09:00",
        repeat_brake={"count": 3, "window": "10m"},
        approval_above_minor=50,
        allowed_payees=[],
    )
    before = account.owner.policy(agent.id).policy
    assert before.expires_at == datetime(2090, 1, 1, tzinfo=UTC)
    after = account.owner.change_policy(agent.id, daily_max=9).policy
    assert after == before.model_copy(update={"daily_max": "9.00"})
    assert account.owner.set_policy(agent.id, **after.model_dump(mode="json")).policy == after


def test_a_dry_run_records_nothing_and_cannot_pass_for_an_allow(agent):
    size = agent.account.size()
    reply = ok(agent.account.gate.call(agent.key, "POST", "/v1/check_spend", json=PURCHASE))
    assert not {"decision", "receipt", "receipt_id"} & reply.keys()
    assert (reply["obstacles"], reply["remaining"], agent.account.size()) == ([], "4.00", size)
    with pytest.raises(TypeError, match="not permission to pay"):
        bool(agent.sdk().check_spend(**PURCHASE))


def test_an_accounts_amounts_do_not_pass_into_another_currency(account):
    limits = [{"window": "7d", "max": 9000}]
    account.owner.set_account_policy(currency="JPY", daily_max=5000, limits=limits)
    for named, kept in [({}, "daily_max"), ({"daily_max": 50}, "limits")]:
        with pytest.raises(RequestRefused, match=f"{kept}: is in JPY"):
            account.owner.change_account_policy(currency="USD", **named)
    changed = account.owner.change_account_policy(currency="USD", daily_max_minor=5000, limits=None)
    assert (changed.version, changed.policy.daily_max) == (2, "50.00")
