"""A clock that jumps is survived with no operator's help, and frees nothing early."""

from datetime import UTC, datetime

import pytest

from tests.api.checks import DAY_S, HOUR_S, claims_of, ledger, ok
from tests.bad_day.helpers import NOON_S, assert_audit_passes, entries_of_kind
from tests.support.receiver import eventually

YEAR_S = 365 * DAY_S
SLACK_S = 120  # a window may count a minute too long
FULL = ["daily_cap_exceeded"]


@pytest.fixture
def account(own_gate):
    return own_gate.first_account()


@pytest.fixture
def clock(own_gate):
    return own_gate.clock


@pytest.fixture(params=[None, "UTC"], ids=["rolling", "calendar"])
def capped(request, account):
    """An agent that may spend $2 a day."""
    return account.agent(daily_max_minor=200, timezone=request.param)


def write_a_year_ahead(account, clock):
    bystander, right_s = account.agent(), clock()
    clock.advance(YEAR_S)
    assert bystander.codes() == []
    clock.set(right_s)


def test_the_daily_cap_frees_a_day_after_the_clock_is_put_right(account, clock, capped, tmp_path):
    write_a_year_ahead(account, clock)
    for _ in range(2):
        assert [capped.codes() for _ in range(3)] == [[], [], FULL]
        clock.advance(HOUR_S)
        assert capped.codes() == FULL
        clock.advance(DAY_S - HOUR_S + SLACK_S)
    assert_audit_passes(account, tmp_path)


def test_an_approval_still_ends_after_its_hour(account, clock, tmp_path):
    agent = account.agent(approval_above="0.5")
    write_a_year_ahead(account, clock)
    approval_id = agent.ask().json()["approval_id"]
    account.owner.approve(approval_id)
    clock.advance(HOUR_S - SLACK_S)
    assert account.owner.approval(approval_id).state == "approved"
    clock.advance(2 * SLACK_S)
    assert account.owner.approval(approval_id).state == "expired"
    assert agent.codes() == ["approval_required"]
    assert_audit_passes(account, tmp_path)


def test_a_policy_expires_by_the_wall_clock(account, clock, tmp_path):
    agent = account.agent(expires_at=datetime.fromtimestamp(NOON_S + 90 * DAY_S, UTC))
    write_a_year_ahead(account, clock)
    assert agent.codes() == []
    clock.advance(90 * DAY_S)
    assert agent.codes() == ["policy_expired"]
    assert_audit_passes(account, tmp_path)


def test_the_ledger_records_the_step_before_its_next_entry(account, clock):
    agent = account.agent()
    write_a_year_ahead(account, clock)
    receipt = claims_of(ok(agent.ask())["receipt"])
    assert (receipt["iat"], receipt["exp"]) == (NOON_S, NOON_S + 60)
    ahead, adjusted, _ = ledger(account)[-3:]
    assert ahead["iat"] == NOON_S + YEAR_S
    assert (adjusted["kind"], adjusted["offset_s"]) == ("clock_adjusted", YEAR_S)


def test_an_idle_gate_notices_the_step_and_alerts(account, clock, receiver):
    account.owner.add_alert_destination(receiver.url)
    write_a_year_ahead(account, clock)
    eventually(lambda: entries_of_kind(account, "clock_adjusted"), within_s=15)
    assert [event["type"] for event in eventually(receiver.events)] == ["clock.stepped_back"]


def test_only_a_step_of_more_than_five_seconds_is_recorded(account, clock):
    agent = account.agent()
    for behind_s, adjustments in ((5, 0), (6, 1)):
        clock.set(NOON_S - behind_s)
        assert agent.codes() == []
        assert len(entries_of_kind(account, "clock_adjusted")) == adjustments


@pytest.mark.parametrize("step_s", [13 * HOUR_S, YEAR_S])
def test_a_step_back_and_its_correction_free_nothing_early(
    own_gate, clock, capped, tmp_path, step_s
):
    assert capped.codes() == []
    clock.advance(-step_s)
    assert [capped.codes(), capped.codes()] == [[], FULL]
    clock.advance(HOUR_S)
    assert capped.codes() == FULL
    own_gate.stop()
    own_gate.start()

    for since_noon_s in (HOUR_S, 12 * HOUR_S - 1):
        clock.set(NOON_S + since_noon_s)
        assert capped.codes() == FULL
    clock.set(NOON_S + DAY_S + SLACK_S)
    assert [capped.codes() for _ in range(3)] == [[], [], FULL]

    account = own_gate.first_account()
    assert [each["offset_s"] for each in entries_of_kind(account, "clock_adjusted")] == [step_s, 0]
    assert_audit_passes(account, tmp_path)


def test_a_clock_that_swings_to_and_fro_frees_nothing(account, clock, capped, tmp_path):
    assert [capped.codes(), capped.codes()] == [[], []]
    for _ in range(5):
        for step_s in (-10 * HOUR_S, 10 * HOUR_S):
            clock.advance(step_s)
            assert capped.codes() == FULL
    assert len(entries_of_kind(account, "clock_adjusted")) == 10
    assert_audit_passes(account, tmp_path)
