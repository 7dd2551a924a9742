"""Nothing that an agent's key can do grows without a bound."""

from collections import Counter

from tests.api.checks import DAY_S, HOUR_S, ok, problem
from tests.bad_day.helpers import (
    MICRO,
    assert_audit_passes,
    database_of,
    many,
    report,
    start_run,
    trip_runs,
)
from tests.support.receiver import eventually

FREE_BYTES, QUOTA_BYTES = 256, 2**20
PATH, MEMO = "/" + "p" * 8000, "\N{SNOWMAN}" * 1000
WORDY = {"url": f"https://api.example.com{PATH}", "memo": MEMO, "amount": MICRO}
WORDY_BYTES = len((PATH + MEMO).encode())
ENOUGH = QUOTA_BYTES // WORDY_BYTES + 30


def kept(agent, reply):
    return agent.account.owner.decision(reply.json()["receipt_id"])


def text_bytes(decision):
    return len(((decision.path or "") + (decision.memo or "")).encode())


def is_cut(text, whole):
    return text.endswith("\N{HORIZONTAL ELLIPSIS}") and whole.startswith(text[:-1])


def test_a_credentials_text_is_cut_past_its_quota_and_purchases_still_pass(own_gate, tmp_path):
    account = own_gate.first_account()
    agent, other = account.agent(approval_above="0.5"), account.agent()
    assert set(many(ENOUGH, lambda _: agent.ask(**WORDY).status_code)) == {200}
    first, *_, last = decisions = list(account.owner.decisions(order="oldest"))
    assert sum(map(text_bytes, decisions)) > QUOTA_BYTES - WORDY_BYTES
    assert sum(map(text_bytes, decisions)) <= QUOTA_BYTES + ENOUGH * FREE_BYTES
    assert (first.path, first.memo) == (PATH, MEMO)
    assert is_cut(last.path, PATH) and is_cut(last.memo, MEMO)
    assert text_bytes(last) <= FREE_BYTES
    assert text_bytes(kept(agent, agent.ask(**WORDY | {"currency": "EUR"}))) <= FREE_BYTES

    brief = kept(agent, agent.ask(amount=MICRO, memo="m" * 100))
    assert (brief.path, brief.memo) == ("/search", "m" * 100)

    once, again = (ok(agent.ask(**WORDY, idempotency_key="one")) for _ in range(2))
    assert again["replayed"] and again["receipt"] == once["receipt"]

    request = account.owner.approval(agent.ask(**WORDY | {"amount": "1"}).json()["approval_id"])
    assert (request.path, request.memo) == (PATH, MEMO)

    failure = {"receipt_id": last.receipt_id, "success": False, "error_reason": MEMO}
    agent.call("POST", "/v1/settlements", json=failure).raise_for_status()
    assert is_cut(account.owner.decision(last.receipt_id).settlement.error_reason, MEMO)

    assert text_bytes(kept(other, other.ask(**WORDY))) == WORDY_BYTES
    own_gate.clock.advance(DAY_S + 120)
    assert text_bytes(kept(agent, agent.ask(**WORDY))) == WORDY_BYTES
    assert_audit_passes(account, tmp_path)


def test_a_credential_has_a_thousand_live_runs(own_gate):
    account = own_gate.first_account()
    agent, other = account.agent(), account.agent()

    def start(number):
        return agent.call("POST", "/v1/runs", json={"label": f"job {number}"})

    replies = many(1005, start)
    assert Counter(reply.is_success for reply in replies) == {True: 1000, False: 5}
    problem(start(0), 429, "too_many_runs")
    start_run(other)

    report(agent, replies[0].json()["run_id"], ended="completed")
    assert start(0).is_success
    problem(start(0), 429, "too_many_runs")

    own_gate.clock.advance(HOUR_S + 120)
    assert start(0).is_success


def restart(gate):
    gate.stop()
    gate.start()
    return gate.first_account()


def test_a_run_that_is_silent_for_an_hour_is_ended(own_gate):
    agent = own_gate.first_account().agent()
    silent, alive = start_run(agent), start_run(agent)
    own_gate.clock.advance(HOUR_S / 2)
    report(agent, alive)
    own_gate.clock.advance(HOUR_S / 2 + 120)
    owner = restart(own_gate).owner
    eventually(lambda: owner.run(silent).ended_at, within_s=15)
    assert (owner.run(silent).status, owner.run(silent).code) == ("failed", "silent")
    assert [run.run_id for run in owner.runs(live=True)] == [alive]


def count(gate, rows):
    with database_of(gate) as database:
        return database.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]


def test_throttles_that_have_run_out_are_pruned(own_gate, receiver):
    account = own_gate.first_account()
    account.owner.add_alert_destination(receiver.url)
    trip_runs(account.agent(), 5)
    restart(own_gate)
    assert count(own_gate, "quiet") >= 5
    own_gate.clock.advance(2 * HOUR_S)
    restart(own_gate)
    eventually(lambda: count(own_gate, "quiet") == 0, within_s=15)


def test_idle_series_of_the_repeat_brake_are_pruned(own_gate, tmp_path):
    series = "marks WHERE scope LIKE '%/bought/%'"
    policy = {
        "repeat_brake": {"count": 1, "window": "31d"},
        "limits": [{"window": "lifetime", "max_count": 7}],
    }
    agent = own_gate.first_account().agent(**policy)

    def buy(item):
        return agent.codes(url=f"https://api.example.com/{item}", amount=MICRO)

    assert [buy(number) for number in range(5)] == [[]] * 5
    own_gate.clock.advance(20 * DAY_S)
    assert buy("recent") == []
    restart(own_gate)
    assert count(own_gate, series) == 6

    own_gate.clock.advance(13 * DAY_S)
    # Only an entry makes the time certain. Until then the clock might yet be put back.
    assert agent.codes(currency="EUR") == ["currency_mismatch"]
    account = restart(own_gate)
    eventually(lambda: count(own_gate, series) == 1, within_s=15)
    assert buy("recent") == ["repeat_limit_exceeded"]
    assert buy(0) == []
    assert buy("eighth") != []
    assert_audit_passes(account, tmp_path)
