import random
from decimal import Decimal

import pytest

from tests.api.checks import (
    DAY_S,
    HOUR_S,
    allowed_total,
    blamed,
    budget,
    claims_of,
    ledger,
    ok,
    problem,
    unix_s,
)
from tests.support.gates import POLICY, PURCHASE, Account, Agent


def test_five_purchases_pass_the_sixth_is_denied_and_a_freeze_stops_the_rest(account, agent):
    allows = [ok(agent.ask()) for _ in range(5)]
    assert [each["remaining"] for each in allows] == ["4.00", "3.00", "2.00", "1.00", "0.00"]
    assert {each["decision"] for each in allows} == {"allow"}

    deny = ok(agent.ask(), 403)
    assert (deny["decision"], deny["expires_at"]) == ("deny", None)
    assert claims_of(deny["receipt"])["reasons"] == ["daily_cap_exceeded"]
    assert DAY_S < unix_s(deny["retry_at"]) - claims_of(allows[0]["receipt"])["iat"] <= DAY_S + 60

    account.owner.freeze()
    assert account.agent().codes() == ["account_frozen"]


def test_caps_are_inclusive_to_the_millionth(account):
    agent = account.agent(daily_max_minor=150)
    assert agent.codes(amount="1.000001") == ["per_tx_cap_exceeded"]
    assert agent.codes(amount="1") == []
    assert agent.codes(amount="0.500001") == ["daily_cap_exceeded"]
    assert agent.codes(amount="0.5") == []
    assert agent.codes(amount="0.000001") == ["daily_cap_exceeded"]


@pytest.mark.parametrize(
    ("field", "value"),
    [("amount", -100), ("amount", "-100"), ("amount", -1e-9), ("amount_minor", -10000)],
)
def test_a_negative_amount_gives_no_budget_back(account, field, value):
    agent = account.agent(daily_max_minor=100)
    ok(agent.ask())
    assert blamed(agent.ask(**{"amount": None, field: value})) == [field]
    assert agent.codes() == ["daily_cap_exceeded"]


def test_a_cap_comes_back_after_a_day_in_which_the_gate_was_down(own_gate):
    account = own_gate.new_account()
    own_gate.clock.advance(0)
    agent = account.agent(daily_max_minor=100)
    ok(agent.ask())
    for hours, codes in [(23, ["daily_cap_exceeded"]), (2, [])]:
        own_gate.stop()
        own_gate.clock.advance(hours * HOUR_S)
        own_gate.start()
        assert agent.codes() == codes
    assert allowed_total(ledger(Account(own_gate, account.name, account.owner_key))) == 2


@pytest.mark.parametrize(("amount", "hour_to_forget"), [("0.5", 0), ("1", 0), ("1.5", 1), ("3", 2)])
def test_retry_at_is_the_first_second_that_the_request_passes(gate, clock, amount, hour_to_forget):
    start_s = unix_s("2031-03-01T10:00:30Z")
    clock.set(start_s)
    agent = gate.new_account().agent(per_tx_max_minor=300, daily_max_minor=300)
    for _ in range(3):
        ok(agent.ask())
        clock.advance(HOUR_S)
    retry_at_s = unix_s(ok(agent.ask(amount=amount), 403)["retry_at"])
    assert DAY_S <= retry_at_s - (start_s + hour_to_forget * HOUR_S) <= DAY_S + 60
    clock.set(retry_at_s - 1)
    assert agent.codes(amount=amount) == ["daily_cap_exceeded"]
    clock.set(retry_at_s)
    assert agent.codes(amount=amount) == []


@pytest.mark.parametrize(
    ("zone", "spent_at", "midnight"),
    [
        ("Asia/Tokyo", "2031-03-01T15:43+09:00", "2031-03-02T00:00+09:00"),
        ("Asia/Kathmandu", "2031-03-01T00:00+05:45", "2031-03-02T00:00+05:45"),
        ("UTC", "2031-12-31T23:59:59Z", "2032-01-01T00:00Z"),
        ("America/New_York", "2031-03-09T00:30-05:00", "2031-03-10T00:00-04:00"),  # 23 hours
        ("America/New_York", "2031-11-02T00:00-04:00", "2031-11-03T00:00-05:00"),  # 25 hours
        ("America/Santiago", "2024-09-07T12:00-04:00", "2024-09-08T01:00-03:00"),  # no 00:00
        ("America/Havana", "2024-11-03T00:10-04:00", "2024-11-04T00:00-05:00"),  # 00:00 twice
    ],
)
def test_a_calendar_day_ends_at_midnight_in_its_zone(gate, clock, zone, spent_at, midnight):
    clock.set(unix_s(spent_at))
    agent = gate.new_account().agent(daily_max_minor=100, timezone=zone)
    ok(agent.ask())
    assert unix_s(ok(agent.ask(), 403)["retry_at"]) == unix_s(midnight)
    clock.set(unix_s(midnight) - 1)
    assert agent.codes() == ["daily_cap_exceeded"]
    clock.set(unix_s(midnight))
    assert agent.codes() == []


def test_a_deny_lists_every_reason_and_no_time_when_waiting_will_not_help(account):
    agent = account.agent(daily_max_minor=100)
    ok(agent.ask())
    assert ok(agent.ask(amount="2"), 403)["retry_at"] is None
    assert ok(agent.ask(url="https://other.example/"), 403)["retry_at"] is None
    account.owner.freeze()
    assert ok(agent.ask(), 403)["retry_at"] is None
    account.owner.freeze(agent.id)
    account.owner.revoke(agent.id)
    assert agent.codes(url="http://other.example/", amount="2") == [
        "account_frozen",
        "credential_frozen",
        "credential_revoked",
        "domain_not_allowed",
        "insecure_url",
        "per_tx_cap_exceeded",
        "daily_cap_exceeded",
    ]


def test_setting_the_clock_back_frees_nothing_and_is_reported(account, clock):
    clock.advance(DAY_S)
    agent = account.agent(daily_max_minor=200)
    first = claims_of(ok(agent.ask())["receipt"])
    clock.advance(-2 * DAY_S)
    second = claims_of(ok(agent.ask())["receipt"])
    assert (second["iat"], second["exp"]) == (first["iat"] - 2 * DAY_S, int(clock()) + 60)
    assert agent.codes() == ["daily_cap_exceeded"]
    assert account.owner.account().clock_behind_s == 2 * DAY_S


@pytest.mark.parametrize("seed", range(3))
def test_the_denial_the_budget_the_listing_and_the_ledger_give_one_total(account, clock, seed):
    chance = random.Random(seed)
    agent, neighbour = (account.agent(daily_max_minor=1500) for _ in range(2))
    total = 0
    for _ in range(50):
        clock.advance(chance.choice([0, 1, 59, 1500]))
        number = chance.randrange(1, 40)
        amount = Decimal(number * 33_333).scaleb(-6)
        reply = agent.ask(amount=str(amount), idempotency_key=f"payment-{number}").json()
        total += amount if reply["decision"] == "allow" and not reply["replayed"] else 0
        chance.choice(
            [
                neighbour.ask,
                lambda: agent.ask(currency="EUR"),
                lambda: agent.ask(amount="-1"),
                lambda: account.owner.change_policy(agent.id, per_tx_max=chance.choice("12")),
            ]
        )()
    deny = ok(agent.ask(amount="16"), 403)
    listed = account.owner.decisions(credential=agent.id, outcome="allow")
    assert total > 0
    assert f"{deny['remaining']} USD of 15.00 USD" in deny["reasons"][-1]["message"]
    assert {
        15 - Decimal(deny["remaining"]),
        15 - Decimal(budget(agent)["remaining"]),
        Decimal(budget(agent)["spent"]),
        Decimal(account.owner.credential(agent.id).spent),
        sum(Decimal(each.amount) for each in listed),
        allowed_total(each for each in ledger(account) if each.get("credential_id") == agent.id),
    } == {total}


@pytest.mark.parametrize("cap", ["per_tx", "daily"])
@pytest.mark.parametrize(("suffix", "zero"), [("_minor", 0), ("", 0), ("", "0"), ("", "0.0000009")])
def test_a_cap_of_zero_allows_nothing(account, cap, suffix, zero):
    agent = account.agent(**{f"{cap}_max_minor": None, f"{cap}_max{suffix}": zero})
    assert agent.codes(amount="0.0000001") == [f"{cap}_cap_exceeded"]


def test_a_credential_without_a_policy_gets_a_signed_deny(account):
    agent = Agent(account, account.owner.issue_credential("bare"))
    deny = ok(agent.ask(), 403)
    assert claims_of(deny["receipt"])["reasons"] == ["no_policy"]
    assert (deny["policy_version"], deny["remaining"], deny["retry_at"]) == (None, None, None)
    assert budget(agent)["policy"] is None


@pytest.mark.parametrize("field", POLICY)
def test_a_mistyped_policy_field_leaves_the_credential_denied(account, field):
    agent = Agent(account, account.owner.issue_credential("bare"))
    mistyped = {name + "x" * (name == field): value for name, value in POLICY.items()}
    for method in ("PUT", "PATCH"):
        reply = account.call(method, "/v1/credentials/bare/policy", json=mistyped)
        assert f"{field}x" in blamed(reply)
    assert agent.codes() == ["no_policy"]


def test_a_mistyped_key_is_unknown(gate, agent):
    ok(agent.ask())
    for key in (agent.key[:-1], f"{agent.key}0", agent.key.upper(), agent.key_id, agent.id):
        problem(gate.call(key, "POST", "/v1/authorize_spend", json=PURCHASE), 401, "unknown_key")


@pytest.mark.parametrize("place", [{}, {"url": ""}, {"url": "https://"}, {"domain": " "}])
def test_a_request_that_names_no_place_is_refused_even_when_any_domain_is_allowed(account, place):
    agent = account.agent(allowed_domains=["*"])
    assert blamed(agent.ask(**{"url": None, **place})) == [next(iter(place), "url")]
