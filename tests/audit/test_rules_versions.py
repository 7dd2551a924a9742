"""Moving from one version of the rules to the next, and the clock of rules 2."""

import random
from datetime import UTC

import pytest

from policy_service.audit.backtest import backtest
from policy_service.audit.report import Report
from policy_service.rules import LATEST_RULES
from policy_service.rules.windows import DAY_S, HOUR_S
from spendgate.models import Policy
from tests.audit.by_hand import (
    AGENT,
    NOON_S,
    OWNER,
    POLICY,
    adjustment,
    adoption,
    allow,
    deny,
    lease,
    opened,
    release,
)
from tests.audit.ledgers import Ledger, assert_last_fails

YEAR_S = 365 * DAY_S
YESTERDAY_S = NOON_S - DAY_S
STEP_BACK = adjustment(YESTERDAY_S, DAY_S)
BY_OPERATOR = AGENT | {"by": "operator", "run_id": "run_1"}


def test_rules_only_move_forward_to_known_ones():
    assert opened(1).then(allow(), adoption(), allow()).verify().allows == 2
    for ledger, rules in ((opened(1), 1), (opened(2), 2), (opened(2), 1), (opened(1), 0)):
        assert_last_fails(ledger.then(adoption(rules)), 1, "cannot follow")
    assert_last_fails(opened(1).then(adoption(LATEST_RULES + 1)), 1, "upgrade")
    assert opened(LATEST_RULES + 1).fault()[:2] == (1, 0)
    assert_last_fails(opened(1).then(adoption() | OWNER), 4)


@pytest.mark.parametrize(
    "entry",
    [
        STEP_BACK,
        lease(kind="model_cost_reported"),
        {"kind": "account_frozen", "by": "operator"},
        AGENT | {"kind": "credential_revoked", "by": "operator"},
        BY_OPERATOR | {"kind": "run_paused"},
        BY_OPERATOR | {"kind": "run_stopped"},
    ],
    ids=lambda entry: entry["kind"],
)
def test_what_is_new_in_rules_2_fails_under_rules_1(entry):
    assert_last_fails(opened(1).then(entry), 4, "under rules 1")
    assert opened(1).then(adoption(), entry).verify().checkpoint.size == 7


def test_a_step_back_frees_nothing_and_is_listed_as_not_proved():
    spent = opened().then(allow(), allow(), STEP_BACK)
    assert_last_fails(spent.then(allow(YESTERDAY_S)), 5, "daily_cap_exceeded")
    refused = deny("daily_cap_exceeded", iat=YESTERDAY_S, retry_at=NOON_S + 60)
    proved = spent.then(refused).verify()
    assert proved.last_entry_s == YESTERDAY_S
    (doubt,) = [each for each in proved.unproved if "went back" in each]
    assert "entry 7" in doubt and "from 2027-01-15 12:00:00 to 2027-01-14 12:00:00" in doubt


@pytest.mark.parametrize("behind_s", [0, 30])
def test_the_correction_of_a_step_back_frees_nothing(behind_s):
    """By `behind_s`, the clock had run fast before it fell back."""
    spent, right_s = opened().then(allow(), allow(), STEP_BACK), NOON_S - behind_s
    corrected = spent.then(adjustment(right_s, behind_s))
    assert sum("went back" in each for each in corrected.verify().unproved) == 1
    assert_last_fails(corrected.then(allow(right_s)), 5, "daily_cap_exceeded")
    for skipping in (allow(right_s), deny("no_policy", iat=right_s), lease(iat=right_s)):
        assert_last_fails(spent.then(skipping), 3, "was due")


def test_caps_free_a_day_after_a_clock_that_was_a_year_ahead_is_put_right():
    ahead = opened().then(*[allow(NOON_S + YEAR_S)] * 2, adjustment(NOON_S, YEAR_S))
    assert_last_fails(ahead.then(allow(NOON_S + DAY_S - 1)), 5, "daily_cap_exceeded")
    assert ahead.then(allow(NOON_S + DAY_S + 60)).verify().allows == 3


@pytest.mark.parametrize(
    "entries",
    [
        [adjustment(YESTERDAY_S, DAY_S + 1)],
        [adjustment(YESTERDAY_S, DAY_S - 1)],
        [adjustment(NOON_S, DAY_S)],
        [adjustment(NOON_S, 0)],
        [adjustment(NOON_S - 5, 5)],
        [STEP_BACK, STEP_BACK],
        [STEP_BACK, adjustment(YESTERDAY_S + HOUR_S, 0)],
        [STEP_BACK, adjustment(NOON_S - 1, 0)],
        [STEP_BACK, allow(YESTERDAY_S - 1)],
    ],
)
def test_an_adjustment_that_the_rules_do_not_give(entries):
    assert_last_fails(opened().then(*entries), 3)


def test_an_allow_shows_by_its_expiry_that_the_clock_was_behind():
    behind = allow(exp=NOON_S - DAY_S)
    assert "That 1 allows kept to their caps" in " ".join(opened(1).then(behind).verify().unproved)
    assert "kept to their caps" not in " ".join(opened(1).then(allow()).verify().unproved)
    assert_last_fails(opened(2).then(behind), 3, "was due")
    assert opened(2).then(allow(exp=NOON_S + 55)).verify().allows == 1


def test_an_allow_runs_out_although_the_clock_is_now_before_its_expiry():
    repeat = deny("receipt_expired", iat=YESTERDAY_S + 60, repeats=5, expired=True)
    keyed = {"idempotency_key": "k"}
    assert opened().then(allow(**keyed), STEP_BACK, repeat | keyed).verify().denies == 1


def test_a_release_cites_ledger_time_and_a_report_dates_by_the_clock():
    ledger = opened().then(STEP_BACK, allow(YESTERDAY_S))
    assert_last_fails(ledger.then(release(6, allowed_at=YESTERDAY_S)), 5, "not the allow")
    report = Report(UTC, range(YESTERDAY_S, NOON_S))
    ledger.then(release(6, "0.25")).verify(on_entry=report.add)
    (row,) = report.sections()["day"]
    assert (row["day"], row["amount"], row["of_which_released"]) == ("2027-01-14", "1.00", "0.25")


def test_a_backtest_runs_on_ledger_time():
    ledger = opened(1).then(allow(), adoption(), STEP_BACK, allow(YESTERDAY_S))
    ledger = ledger.then(allow(NOON_S - 3 * HOUR_S, amount="0.50") | {"decision": "deny"})
    draft = Policy(**POLICY | {"limits": [{"window": "1h", "max": "1.00"}]})
    found = backtest(ledger.entries, "cred_shopper", draft, None, 1)
    assert [(each.seq, each.would_be) for each in found.changes] == [(8, "deny"), (9, "allow")]
    assert found.changes[0].decided_at.timestamp() == YESTERDAY_S


def test_a_real_gate_whose_clock_jumps_about_passes(own_gate):
    chance, clock = random.Random(3), own_gate.clock
    clock.set(int(clock()))
    account = own_gate.first_account()
    rules = {"limits": [{"window": "10m", "max_count": 4}], "approval_above": "0.5"}
    agent = account.agent(**rules, timezone="Europe/Paris", daily_model_cost_max=100)
    for turn in range(150):
        clock.advance(chance.choice([1, -1]) * chance.choice([0, 3, 7, 70, HOUR_S, DAY_S, YEAR_S]))
        number = turn - chance.randrange(4)
        reply = agent.ask(idempotency_key=f"k{number}", amount=f"0.{number % 7 + 1}").json()
        if reply["decision"] == "allow" and chance.random() < 0.3:
            account.owner.release(reply["receipt_id"])
        elif "approval_id" in reply:
            account.call("POST", f"/v1/approvals/{reply['approval_id']}/approve")
        if turn % 30 == 0:
            close = "/v1/runs/{run_id}/leases/{lease_id}/close".format(**agent.run_with_lease())
            agent.call("POST", close, json={"used": "0.01"}).raise_for_status()
        if turn == 100:
            rotate = "/v1/operator/signing_key/rotate"
            own_gate.call(own_gate.operator_key, "POST", rotate).raise_for_status()
    ledger = Ledger.of(account)
    assert ledger.last(expired=True) and ledger.last(kind="spend_released")
    assert sum("went back" in doubt for doubt in ledger.verify().unproved) > 20
