"""A stop gets through a full disk, and a gate that cannot record one holds its runs."""

from contextlib import closing
from itertools import count

import pytest

from tests.api.checks import problem
from tests.bad_day.helpers import MICRO, assert_audit_passes, long_read, orders, start_run
from tests.cli.running import run
from tests.faults.disk import MIB, CannotMount, small_disk
from tests.supervisor.supervised import Supervised
from tests.support.gates import ProcessGate, ThreadGate
from tests.support.receiver import eventually

DISK_BYTES = 32 * MIB
FLOOR_BYTES, LOW_BYTES = DISK_BYTES // 8, DISK_BYTES // 4


@pytest.fixture
def disk(tmp_path):
    try:
        with small_disk(tmp_path / "disk", DISK_BYTES) as disk:
            yield disk
    except CannotMount as error:
        pytest.skip(str(error))


@pytest.fixture
def gate(disk):
    with ProcessGate(disk.path / "gate", "--alerts-allow", "127.0.0.1") as gate:
        yield gate


def freeze_on_full_disk(gate, disk, *agent):
    disk.fill()
    ran = run("freeze", *agent, "--data-dir", gate.folder.path)
    assert ran.code == 0, ran.err


def assert_both_freezes_last(gate, agent, tmp_path):
    assert agent.codes() == ["account_frozen", "credential_frozen"]
    assert_audit_passes(gate.first_account(), tmp_path)


def test_purchases_are_refused_before_the_reserve_is_touched(gate, disk):
    agent = gate.first_account().agent()
    run_id = start_run(agent)
    disk.leave(FLOOR_BYTES - MIB)
    eventually(lambda: agent.ask(amount=MICRO).status_code != 200, within_s=15)
    for reply in (
        agent.ask(amount=MICRO),
        agent.call("POST", "/v1/runs", json={"label": "another"}),
        agent.call("POST", f"/v1/runs/{run_id}/leases", json={"at_least": "0.1"}),
    ):
        problem(reply, 503, "disk_full")
    assert gate.http.get("/readyz").status_code == 503
    assert (gate.folder.path / "reserve").stat().st_blocks * 512 == DISK_BYTES // 8

    disk.empty()
    eventually(lambda: agent.ask(amount=MICRO).status_code == 200)
    eventually(lambda: gate.http.get("/readyz").status_code == 200)


def test_the_owner_hears_of_a_filling_disk_while_purchases_still_pass(gate, disk, receiver):
    account = gate.first_account()
    agent = account.agent()
    account.owner.add_alert_destination(receiver.url)

    def heard():
        return [event["type"] for event in receiver.events()]

    disk.leave(LOW_BYTES - MIB)
    assert eventually(heard, within_s=15) == ["disk.low"]
    assert agent.codes() == []
    disk.leave(FLOOR_BYTES - MIB)
    eventually(lambda: len(heard()) > 1)
    assert heard() == ["disk.low", "disk.full"]


def test_a_freeze_on_a_full_disk_ends_a_run_and_lasts(gate, disk, tmp_path):
    agent = gate.first_account().agent("shopper")
    log = tmp_path / "run.log"
    variables = {"SPENDGATE_URL": gate.url, "SPENDGATE_AGENT_KEY": agent.key}
    with closing(Supervised(["run", "--log", log], log, **variables)) as supervised:
        assert supervised.environment
        freeze_on_full_disk(gate, disk, "shopper")
        ran = supervised.ended()
        assert ran.code == 125 and "credential_frozen" in ran.err
    freeze_on_full_disk(gate, disk)

    gate.kill()
    gate.stop()
    disk.empty()
    gate.start()
    assert_both_freezes_last(gate, agent, tmp_path)


def test_an_agent_cannot_use_up_the_room_for_a_freeze(gate, disk, tmp_path):
    agent = gate.first_account().agent("shopper")
    path, calls = f"/v1/runs/{start_run(agent)}/report", count()

    def write_until_refused():
        disk.fill()
        while agent.call("POST", path, json={"usage": {"model_calls": next(calls)}}).is_success:
            assert next(calls) < 20_000, "its reports never ran out of room"

    with long_read(gate):
        for subject in (["shopper"], []):
            write_until_refused()
            freeze_on_full_disk(gate, disk, *subject)
    disk.empty()
    eventually(lambda: agent.ask().status_code != 503)
    assert_both_freezes_last(gate, agent, tmp_path)


@pytest.mark.parametrize("killed", [False, True], ids=["stopped", "killed"])
def test_a_gate_that_is_down_can_be_frozen_on_a_full_disk(gate, disk, tmp_path, killed):
    agent = gate.first_account().agent("shopper")
    if killed:
        gate.kill()
    gate.stop()
    freeze_on_full_disk(gate, disk, "shopper")
    freeze_on_full_disk(gate, disk)

    disk.empty()
    gate.start()
    assert_both_freezes_last(gate, agent, tmp_path)


def test_runs_pause_while_postgres_takes_no_writes(tmp_path, postgres):
    url = postgres.new_database()
    name = url.rpartition("/")[2]

    def set_read_only(setting):
        postgres.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = {setting}")
        sessions = f"pg_stat_activity WHERE datname = '{name}'"
        postgres.execute(f"SELECT pg_terminate_backend(pid, 10000) FROM {sessions}")

    def order():
        return agent.call("GET", f"/v1/runs/{run_id}/orders").json().get("order")

    with ThreadGate(tmp_path / "gate", database_url=url) as gate:
        agent = gate.first_account().agent()
        run_id = start_run(agent)
        assert orders(agent, run_id) == "run"
        set_read_only("on")
        eventually(lambda: order() == "pause", within_s=15)
        set_read_only("off")
        eventually(lambda: order() == "run")

        # A freeze that could not be committed takes effect before the run may go on.
        set_read_only("on")
        problem(agent.account.call("POST", "/v1/account/freeze"), 503)
        eventually(lambda: order() == "pause", within_s=15)
        set_read_only("off")
        assert eventually(lambda: {order()} - {"pause", None}) == {"stop"}
        assert agent.codes() == ["account_frozen"]
