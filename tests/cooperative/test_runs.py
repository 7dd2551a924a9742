import asyncio
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress

import pytest

from spendgate import (
    AgentCancelled,
    AsyncGate,
    Gate,
    GateUnavailable,
    InvalidInput,
    LoopGuard,
    checkpoint,
    checkpoint_async,
)
from tests.sdk.middleman import Middleman, hang_up, relay


@pytest.fixture(params=["with", "async with"])
def in_run(request, agent):
    """Runs `async def work(run, check)` in either kind of run, with that kind's checkpoint."""

    async def blocking_checkpoint():
        checkpoint()

    async def main(work, url=agent.account.gate.url, **options):
        if request.param == "with":
            with Gate(url, agent.key, retries=0) as gate, gate.run("nightly", **options) as run:
                return await work(run, blocking_checkpoint)
        async with (
            AsyncGate(url, agent.key, retries=0) as gate,
            gate.run("nightly", **options) as run,
        ):
            return await work(run, checkpoint_async)

    return lambda *args, **options: asyncio.run(main(*args, **options))


def last_run(account):
    shown = next(account.owner.runs())
    return shown.status, shown.code


def eventually(holds):
    for _ in range(500):
        if holds():
            return
        time.sleep(0.01)
    pytest.fail("it never held")


@pytest.mark.parametrize(
    ("error", "ending"),
    [
        (None, "completed"),
        (SystemExit(0), "completed"),
        (SystemExit(3), "failed"),
        (ValueError(), "failed"),
        (asyncio.CancelledError(), "canceled"),
    ],
)
def test_the_ending_is_recorded(in_run, account, error, ending):
    async def work(run, check):
        run.checkpoint()
        await run.checkpoint_async()
        if error:
            raise error

    with pytest.raises(type(error)) if error else nullcontext():
        in_run(work)
    assert last_run(account) == (ending, None)
    assert "spendgate-run" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.parametrize(
    ("stop", "code"),
    [
        (lambda owner, agent, run: owner.stop_run(run.id), "remote_cancel"),
        (lambda owner, agent, run: (owner.freeze(), owner.unfreeze()), "account_frozen"),
        (lambda owner, agent, run: owner.revoke(agent.id), "credential_revoked"),
    ],
)
def test_a_stop_passes_through_except_exception(in_run, agent, account, stop, code):
    async def work(run, check):
        stop(account.owner, agent, run)
        with suppress(Exception):
            await check()
        steps.append("after the stop")

    steps = []
    with pytest.raises(AgentCancelled) as raised:
        in_run(work)
    assert (raised.value.code, steps, last_run(account)) == (code, [], ("canceled", code))


def test_a_revoked_key_stops_it_at_once(in_run, agent, account):
    async def work(run, check):
        account.owner.revoke_key(agent.key_id)
        await check()

    with pytest.raises(AgentCancelled, match="key_revoked"):
        in_run(work)


@pytest.mark.parametrize("instead", [None, ValueError(), ExceptionGroup("tasks", [ValueError()])])
def test_a_stop_that_is_swallowed_or_replaced_comes_back(in_run, account, instead):
    async def work(run, check):
        account.owner.stop_run(run.id)
        for _ in range(2):
            with suppress(BaseException):
                await check()
                steps.append("after the stop")
        if instead:
            raise instead

    steps = []
    with pytest.raises(AgentCancelled, match="remote_cancel"):
        in_run(work)
    assert steps == []


def test_no_run_starts_under_a_freeze(in_run, account):
    account.owner.freeze()
    with pytest.raises(AgentCancelled, match="account_frozen"):
        in_run(pytest.fail)


def test_a_pause_holds_a_checkpoint_until_a_resume(in_run, account, monkeypatch):
    async def work(run, check):
        account.owner.pause_run(run.id)
        resuming = threading.Timer(0.1, account.owner.resume_run, [run.id])
        resuming.start()
        await check()
        assert last_run(account) == ("running", None)
        resuming.join()

    monkeypatch.setattr("spendgate._run_state._PAUSED_LOOK_S", 0.03)
    in_run(work)


def test_an_outage_is_waited_out_and_a_long_one_stops_it(in_run, gate, account):
    async def work(run, check):
        await check()

    with Middleman(gate) as middleman:
        middleman.script = [relay, hang_up]
        in_run(work, middleman.url)
        middleman.script = [relay, hang_up]
        with pytest.raises(AgentCancelled, match="gate_unavailable"):
            in_run(work, middleman.url, outage_wait_s=0)
        assert last_run(account) == ("canceled", "gate_unavailable")
        middleman.script = [hang_up]
        with pytest.raises(GateUnavailable):
            in_run(pytest.fail, middleman.url)


def test_a_lost_last_report_costs_only_a_warning(in_run, gate, caplog):
    with Middleman(gate) as middleman:
        middleman.script = [relay, hang_up]
        assert in_run(lambda *_: asyncio.sleep(0, "done"), middleman.url) == "done"
    assert "was not recorded" in caplog.text


def test_a_long_step_does_not_fall_silent(in_run, account, clock, monkeypatch):
    async def work(run, check):
        clock.advance(120)
        eventually(lambda: last_run(account) == ("running", None))

    monkeypatch.setattr("spendgate._run._HEARTBEAT_S", 0.02)
    in_run(work)


def test_a_swallowed_trip_is_reported_at_once_and_stops_the_run(in_run, account):
    async def work(run, check):
        with suppress(AgentCancelled):
            LoopGuard(max_same_errors=1).tool_failed("search", "down")
        eventually(lambda: reported.append(last_run(account)) or reported[-1][1])
        await check()
        reported.clear()

    reported = []
    with pytest.raises(AgentCancelled, match="guard_repeated_error"):
        in_run(work)
    assert reported[-1] == ("running", "guard_repeated_error")


def test_a_stop_of_the_outer_run_reaches_the_inner_one(agent, account):
    gate = agent.sdk()
    with pytest.raises(AgentCancelled), gate.run("outer") as outer, gate.run("inner"):
        account.owner.stop_run(outer.id)
        checkpoint()
    assert [run.status for run in account.owner.runs()] == ["canceled"] * 2


def test_a_checkpoint_with_no_live_run_never_passes(agent):
    with agent.sdk().run("nightly") as run, ThreadPoolExecutor() as pool:
        pool.submit(run.checkpoint).result()
        with pytest.raises(InvalidInput, match="outside any run"):
            pool.submit(checkpoint).result()
    with pytest.raises(AgentCancelled, match="run_ended"):
        run.checkpoint()
    with pytest.raises(InvalidInput, match="has been used"), run:
        pass
    with pytest.raises(InvalidInput, match="has not started"):
        agent.sdk().run("nightly").checkpoint()


def test_importing_the_sdk_loads_no_framework():
    script = "import sys, spendgate.adapters; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"agents", "langchain_core", "langgraph", "claude_agent_sdk", "anyio"}
