"""No storm of alerts and no hanging receiver keeps a stop's alert from its owner."""

import socket
from dataclasses import replace

from tests.api.checks import HOUR_S
from tests.bad_day.helpers import ALERTING, alerts_raised, many, report, start_run, trip_runs
from tests.support.receiver import eventually

STORM_AGENTS, ALERTS_AN_AGENT = 8, 10


def storm_then_freeze(account):
    agents = [account.agent() for _ in range(STORM_AGENTS)]
    many(STORM_AGENTS, lambda number: trip_runs(agents[number], ALERTS_AN_AGENT))
    account.owner.freeze()


def heard(receiver):
    return [event["type"] for event in receiver.events()]


def test_a_hanging_receiver_holds_up_no_other(own_gate, receiver):
    account = own_gate.first_account()
    with socket.create_server(("127.0.0.1", 0), backlog=256) as hanging:
        url = f"http://127.0.0.1:{hanging.getsockname()[1]}/hook"
        hanging_id = account.owner.add_alert_destination(url).destination_id
        account.owner.add_alert_destination(receiver.url)
        storm_then_freeze(account)
        eventually(lambda: "account.frozen" in heard(receiver))
        failed = {d.destination_id for d in account.owner.alert_deliveries() if d.last_error}
        assert hanging_id not in failed, "it came only once the other receiver had timed out"


def test_a_stops_alert_goes_before_a_backlog(own_gate, receiver):
    own_gate.stop()
    own_gate.settings = replace(ALERTING, sends_alerts=False)
    own_gate.start()
    account = own_gate.first_account()
    account.owner.add_alert_destination(receiver.url)
    storm_then_freeze(account)
    own_gate.stop()
    own_gate.settings = ALERTING
    own_gate.start()
    eventually(lambda: "account.frozen" in heard(receiver))
    assert heard(receiver).index("account.frozen") < STORM_AGENTS * ALERTS_AN_AGENT / 2


def test_a_credential_raises_ten_run_alerts_an_hour_whatever_its_labels(own_gate, receiver):
    account = own_gate.first_account()
    noisy, other = account.agent(), account.agent()
    account.owner.add_alert_destination(receiver.url)
    trip_runs(noisy, 8)
    for number in range(8):
        report(noisy, start_run(noisy, f"loop {number}"), usage={"repeats": 50})
    assert alerts_raised(account) == ["run.limit"] * 8 + ["run.signal"] * 2

    trip_runs(other, 1)
    assert len(alerts_raised(account)) == 11
    own_gate.clock.advance(HOUR_S + 120)
    trip_runs(noisy, 1)
    assert len(alerts_raised(account)) == 12


def test_a_credential_raises_ten_alerts_an_hour_for_its_domains(own_gate, receiver):
    account = own_gate.first_account()
    limit = {"window": "1h", "max": "0.1", "per_domain": True}
    agent = account.agent(allowed_domains=["*"], limits=[limit])
    account.owner.add_alert_destination(receiver.url)
    for number in range(40):
        assert agent.codes(url=f"https://shop{number}.example.com/", amount="0.1") == []
    # The last purchase took the daily cap to 80%, and that alert is not held back.
    assert alerts_raised(account) == ["budget.exhausted"] * 10 + ["budget.warning"]
