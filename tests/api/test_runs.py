import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from spendgate import RequestRefused
from tests.api.checks import ledger, ok, problem
from tests.cli.running import invoke
from tests.process.load import at_once


class Started:
    def __init__(self, agent, label="nightly", remote_control=True):
        body = {"label": label, "remote_control": remote_control}
        self.agent, self.id = agent, agent.call("POST", "/v1/runs", json=body).json()["run_id"]

    def post(self, path, **body):
        return self.agent.call("POST", f"/v1/runs/{self.id}/{path}", json=body)

    def orders(self, **query):
        found = ok(self.agent.call("GET", f"/v1/runs/{self.id}/orders", params=query))
        return found["order"], found["code"]

    def shown(self):
        return self.agent.account.owner.run(self.id)


def test_orders_are_entries_and_reports_are_not(agent, account):
    size, run = account.size(), Started(agent)
    ok(run.post("report", usage={"model_calls": 3, "cost_usd": "0.0000001"}))
    assert (account.size(), run.shown().cost_usd) == (size, "0.000001")
    for order, status in [("pause", "paused"), ("resume", "running"), ("stop", "stopping")]:
        for _ in range(2):
            assert getattr(account.owner, f"{order}_run")(run.id).status == status
    kinds = [entry["kind"] for entry in ledger(account)[size:]]
    assert kinds == ["run_paused", "run_resumed", "run_stopped"]
    with pytest.raises(RequestRefused, match="final"):
        account.owner.resume_run(run.id)
    ok(run.post("report", ended="canceled", exit_code=125))
    ok(run.post("report", ended="completed", exit_code=0))
    shown = run.shown()
    assert (shown.status, shown.code, shown.exit_code) == ("canceled", "remote_cancel", 125)
    stop, last_cost = ledger(account)[-2:]
    assert (shown.stopped_by, last_cost["amount"]) == (stop["by"], "0.000001")


@pytest.mark.parametrize(
    ("stop", "code"),
    [
        (lambda owner, run: owner.stop_run(run.id), "remote_cancel"),
        (lambda owner, run: owner.freeze(), "account_frozen"),
        (lambda owner, run: owner.freeze(run.agent.id), "credential_frozen"),
        (lambda owner, run: owner.revoke(run.agent.id), "credential_revoked"),
    ],
)
def test_a_stop_wakes_a_waiting_run(agent, account, stop, code):
    run, other = Started(agent), Started(account.gate.new_account().agent())
    with ThreadPoolExecutor(2) as beside:
        waiting = beside.submit(run.orders, seen="run", wait_s=25)
        untouched = beside.submit(other.orders, seen="run", wait_s=0.3)
        time.sleep(0.1)
        stop(account.owner, run)
        assert waiting.result(timeout=20) == ("stop", code)
    assert untouched.result() == ("run", None)
    assert (run.shown().code, run.shown().stopped_by) == (code, ledger(account)[-1]["by"])


def test_a_freeze_ends_a_run_even_if_it_was_lifted_and_none_starts_under_one(agent, account):
    run = Started(agent, remote_control=False)
    with pytest.raises(RequestRefused, match="freeze shopper"):
        account.owner.stop_run(run.id)
    account.owner.freeze()
    problem(agent.call("POST", "/v1/runs", json={"label": "x"}), 409, "account_frozen")
    account.owner.unfreeze()
    assert (run.orders(), Started(agent).orders()) == (("stop", "account_frozen"), ("run", None))
    problem(run.post("leases", at_least="1"), 409, "account_frozen")


def test_another_credential_cannot_touch_a_run(agent, account):
    ids, other = agent.run_with_lease(), Started(account.agent())
    problem(other.post(f"leases/{ids['lease_id']}/close", used=0), 404)
    other.id = ids["run_id"]
    problem(other.post(f"leases/{ids['lease_id']}/close", used=0), 404)
    problem(other.post("report", ended="failed"), 404)


def test_signals_and_limits_alert_once(agent, account, clock):
    account.owner.add_alert_destination("https://hooks.example.com/")  # this gate sends none
    clock.advance(0)  # and stands still
    for seconds in range(100, 105):
        run = Started(agent)
        clock.advance(seconds)
        run.post("report", ended="completed", usage={"calls_last_minute": 30})
    run = Started(agent)
    clock.advance(200)
    assert run.shown().status == "silent"
    run.post("report", usage={"calls_last_minute": 90, "cost_usd_last_minute": 1, "repeats": 4})
    assert (run.shown().signals, run.shown().usual_runtime_s) == ([], [100, 104])
    clock.advance(9)
    for _ in range(2):
        usage = {"calls_last_minute": 91, "cost_usd_last_minute": "1.01", "repeats": 5}
        run.post("report", usage=usage, tripped="guard_max_cost")
    assert run.shown().signals == ["long_runtime", "call_rate", "cost_rate", "repeated_tool_call"]
    raised = sorted(each.type for each in account.owner.alert_deliveries())
    assert raised == ["run.limit", *["run.signal"] * 4]


def test_parallel_runs_share_one_cap_and_an_open_lease_stays_counted(account, tmp_path):
    agent = account.agent(daily_model_cost_max="1", timezone="UTC")
    runs = [Started(agent) for _ in range(5)] * 4
    replies = at_once([lambda run=run: run.post("leases", at_least="0.3") for run in runs])
    granted = [
        (run, reply.json()) for run, reply in zip(runs, replies, strict=True) if reply.is_success
    ]
    assert len(granted) == 3
    problem(runs[0].post("leases", at_least="0.11"), 409, "model_cap_exceeded")
    for (run, lease), used in zip(granted, ["0.1", "0.35"], strict=False):
        closings = [ok(run.post(f"leases/{lease['lease_id']}/close", used=used)) for _ in range(2)]
        assert [each["changed"] for each in closings] == [True, False]
    assert account.owner.credential(agent.id).model_usage.spent == "0.75"
    assert runs[0].post("leases", at_least="0.01", up_to="5").json()["amount"] == "0.025"

    variables = {"SPENDGATE_URL": account.gate.url, "SPENDGATE_OWNER_KEY": account.owner_key}
    invoke("audit", "export", "--out", tmp_path / "export", **variables)
    trust = f"--public-key={account.owner.key_set().keys[0].x}"
    assert invoke("audit", "verify", tmp_path / "export", trust).code == 0


def test_the_commands(agent, account):
    run = Started(agent, "night \u202ely")
    variables = {"SPENDGATE_URL": account.gate.url, "SPENDGATE_OWNER_KEY": account.owner_key}
    for command, status in [("pause", "paused"), ("resume", "running"), ("stop", "stopping")]:
        assert f"is {status}" in invoke("runs", command, run.id, **variables).out
    assert "remote_cancel  night \\u202ely" in invoke("runs", "list", "--live", **variables).out
    assert "nothing was metered" in invoke("runs", "show", run.id, **variables).out
