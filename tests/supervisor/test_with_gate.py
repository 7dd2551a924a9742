import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor, wait
from decimal import Decimal

import openai
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from spendgate._connection import Connection
from spendgate_supervisor.control import Control, Refusal
from spendgate_supervisor.limits import Limits
from spendgate_supervisor.link import Link
from tests.api.checks import ledger
from tests.cli.running import vacant_url
from tests.supervisor.supervised import eventually, living
from tests.supervisor.test_limits import BLOCK, refusal, slowly
from tests.support.gates import SPENDGATE


def await_order():
    time.sleep(0.4)  # a run does not acknowledge a pause, and the gate relays it within 40 ms


def test_pause_resume_and_stop(supervised, provider, agent):
    run, owner = supervised("--remote-control", agent=agent), agent.account.owner
    run.chat()
    owner.pause_run(run.id)
    await_order()
    with pytest.raises(openai.APITimeoutError):
        run.openai.with_options(max_retries=0, timeout=0.1).embeddings.create(model="m", input="a")
    with ThreadPoolExecutor() as beside:
        held = beside.submit(run.chat)
        assert not wait([held], 0.2).done
        owner.resume_run(run.id)
        assert held.result(30).choices
    assert len(provider.asked) == 2  # the call whose sender gave up was dropped

    owner.stop_run(run.id)
    assert run.ended().code == 125
    shown = owner.run(run.id)
    assert (shown.status, shown.code, shown.exit_code) == ("canceled", "remote_cancel", 125)
    assert (shown.model_calls, shown.output_tokens, shown.cost_usd) == (2, 10, "0.001")


def test_freezes_and_revocations_end_any_run(supervised, gate):
    stops = {
        "account_frozen": lambda agent: agent.account.owner.freeze(),
        "credential_revoked": lambda agent: agent.account.owner.revoke(agent.id),
        "key_revoked": lambda agent: agent.account.owner.revoke_key(agent.key_id),
    }
    agents = {code: gate.new_account().agent() for code in stops}
    runs = {code: supervised(*BLOCK, agent=agents[code]) for code in stops}
    for code, stop in stops.items():
        assert runs[code].environment
        stop(agents[code])
        ran = runs[code].ended()
        assert ran.code == 125 and code in ran.err
    ran = supervised(agent=agents["account_frozen"]).ended()
    assert ran[:2] == (125, "") and "was not started" in ran.err


def test_no_run_starts_without_its_gate(supervised, agent):
    with vacant_url() as url:
        ran = supervised(SPENDGATE_URL=url, SPENDGATE_AGENT_KEY=agent.key).ended()
    assert ran[:2] == (3, "") and "unavailable" in ran.err


def test_a_limit_is_recorded(supervised, agent):
    run = supervised("--agent", "nightly", "--max-runtime", "0.1s", agent=agent)
    assert run.ended().code == 124
    shown = agent.account.owner.run(run.id)
    assert (shown.label, shown.status, shown.code) == ("nightly", "canceled", "guard_max_runtime")
    assert shown.cost_usd is None


def test_five_runs_stay_within_one_daily_cap(supervised, provider, account):
    agent = account.agent(daily_model_cost_max="1")
    provider.answer = slowly(700)

    def use_up(run):
        while (code := refusal(lambda: run.chat(max_tokens=1000))) is None:
            pass
        assert (code, run.finish().code) == ("guard_daily_model_cost", 0)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(use_up, [supervised(*BLOCK, agent=agent) for _ in range(4)]))
    # A restart gets only what is left, and its call with no cap of its own is fitted into that.
    provider.answer = slowly(10**6)
    last = supervised(*BLOCK, agent=agent)
    while refusal(last.chat) is None:
        pass
    last.finish()
    billed = sum(asked.body.get("max_completion_tokens", 700) for asked in provider.asked)
    assert 9000 < billed <= 10000
    closed = [entry for entry in ledger(account) if entry["kind"] == "lease_closed"]
    assert sum(Decimal(entry["used"]) for entry in closed) == Decimal(billed) / 10000


def test_a_cap_set_during_a_run_binds_it(supervised, provider, agent):
    run, owner = supervised(*BLOCK, agent=agent), agent.account.owner
    run.chat()
    owner.change_policy(agent.id, daily_model_cost_max="0")
    assert eventually(lambda: refusal(run.chat)) == "guard_daily_model_cost"


@pytest.mark.anyio
async def test_calls_are_held_out_of_contact(agent, monkeypatch):
    monkeypatch.setattr("spendgate_supervisor.link.OUT_OF_CONTACT_S", 0.3)
    url, control = agent.account.gate.url, Control(Limits())
    gate = Connection(url, agent.key, timeout_s=5, retries=0, allow_http=False)
    link = Link(gate, control, "nightly", False)
    with vacant_url() as gate.url:
        following = asyncio.create_task(link.follow_orders())
        await asyncio.sleep(0.35)
        call = asyncio.create_task(control.turn())
        assert not (await asyncio.wait([call], timeout=0.1))[0]
    gate.url = url
    await asyncio.wait_for(call, 30)
    following.cancel()
    await link.close()


def test_a_wrapped_server_s_tool_calls_are_held_and_it_is_stopped(supervised, agent):
    flags = ("--name", "files", "--remote-control")
    run = supervised(*flags, verb=("mcp", "wrap"), command=["cat"], agent=agent)

    def send(number, method, **params):
        print(
            json.dumps({"id": number, "method": method, "params": params}), file=run.process.stdin
        )
        run.process.stdin.flush()

    send(1, "tools/call", name="read", arguments={"text": "é" * 5000})
    assert json.loads(run.line())["params"]["arguments"] == {"text": "é" * 5000}
    agent.account.owner.pause_run(run.id)
    await_order()
    send(2, "tools/call", name="delete")
    send(3, "tools/call", name="write")
    send(None, "notifications/cancelled", requestId=2)
    send(4, "ping")
    assert [json.loads(run.line())["id"] for _ in range(2)] == [None, 4]
    agent.account.owner.resume_run(run.id)
    assert json.loads(run.line())["id"] == 3
    agent.account.owner.stop_run(run.id)
    assert run.ended()[:2] == (125, "")
    assert [call["tool"] for call in run.logged("tool_call")] == ["read", "write"]


@pytest.mark.anyio
async def test_a_real_client_and_server_through_the_wrapper(provider, agent, tmp_path):
    variables = {"SPENDGATE_URL": agent.account.gate.url, "SPENDGATE_AGENT_KEY": agent.key}
    server = StdioServerParameters(
        command=SPENDGATE,
        args=["mcp", "wrap", "--name", "gate", "--", SPENDGATE, "mcp"],
        env=variables | provider.variables,
    )
    with (tmp_path / "stderr").open("w") as stderr:
        async with Client(stdio_client(server, stderr)) as client:
            assert "authorize_spend" in [tool.name for tool in (await client.list_tools()).tools]
    (shown,) = agent.account.owner.runs()
    assert (shown.label, shown.status) == ("gate", "completed")


def test_a_freeze_is_heard_while_nobody_reads_stderr(supervised, agent):
    command = ["sh", "-c", "echo $$; exec yes >&2"]
    run = supervised("--max-runtime", "0.2s", *BLOCK, command=command, agent=agent)
    pid = int(run.line())
    eventually(lambda: run.logged("limit"))
    agent.account.owner.freeze()
    eventually(lambda: not living({pid}))
    assert run.finish().code == 125


@pytest.mark.anyio
async def test_an_answer_that_is_read_late_confirms_nothing(agent, monkeypatch):
    monkeypatch.setattr("spendgate_supervisor.link.OUT_OF_CONTACT_S", 0.2)
    control = Control(Limits())
    gate = Connection(agent.account.gate.url, agent.key, timeout_s=5, retries=0, allow_http=False)
    link = Link(gate, control, "nightly", False)
    ask = link.ask

    async def suspended_through_a_freeze(flow):
        orders, link.ask = await ask(flow), ask
        agent.account.owner.freeze()
        await asyncio.sleep(0.25)
        return orders

    link.ask = suspended_through_a_freeze
    following = asyncio.create_task(link.follow_orders())
    await control.change()
    with pytest.raises(Refusal, match="frozen"):
        await control.turn()
    await following
    await link.close()
