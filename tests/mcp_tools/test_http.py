"""The route `/mcp`."""

import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from policy_service.gate.service import GateService
from policy_service.mcp import http
from spendgate.models import PolicyChange, SpendRequest
from tests.mcp_tools.clients import READING, over_http, written_call
from tests.support.gates import PURCHASE

HEADERS = {"content-type": "application/json", "accept": "application/json, text/event-stream"}


def post(gate, key, amount='"1"', **headers):
    arguments = f'{{"domain": "api.example.com", "currency": "USD", "amount": {amount}}}'
    return gate.call(key, "POST", "/mcp", HEADERS | headers, content=written_call(arguments))


def test_every_request_needs_a_live_key(gate, account, agent):
    assert post(gate, agent.key).status_code == 200
    account.owner.revoke_key(agent.key_id)
    for reply in (post(gate, agent.key), post(gate, "sg_agent_0"), gate.http.get("/mcp")):
        assert (reply.status_code, reply.json()["code"]) == (401, "unknown_key")
        assert reply.headers["www-authenticate"] == "Bearer"


def test_the_operator_has_no_tools(gate, enter):
    session = enter(over_http(gate.url, gate.operator_key))
    assert session.tools() == {}
    assert "wrong_role" in session.error("list_decisions")


def test_any_host_name_works(gate, agent):
    reply = post(gate, agent.key, host="gate.example.com", origin="https://gate.example.com")
    assert reply.json()["result"]["structuredContent"]["decision"] == "allow"


def test_the_body_limit_holds(gate, agent):
    assert post(gate, agent.key, "1" + " " * 255 * 1024).status_code == 200
    reply = post(gate, agent.key, "1" + " " * 256 * 1024)
    assert (reply.status_code, reply.json()["code"]) == (413, "body_too_large")


def test_numbers_are_read_as_written(gate, agent):
    decision = post(gate, agent.key, "1.00000000000000000001").json()["result"]["structuredContent"]
    assert (decision["decision"], decision["amount"]) == ("deny", "1.000001")
    for amount, fault in (('9, "amount": 1', "appears twice"), ("NaN", "not a JSON number")):
        assert fault in post(gate, agent.key, amount).json()["result"]["content"][0]["text"]


@pytest.mark.anyio
async def test_concurrent_calls_keep_to_the_cap_and_to_their_own_keys(gate, account):
    async def allowed(agent):
        async with over_http(gate.url, agent.key) as client:
            calls = [client.call_tool("authorize_spend", PURCHASE) for _ in range(12)]
            return sum(not result.is_error for result in await asyncio.gather(*calls))

    agents = [account.agent(daily_max_minor=cents) for cents in (500, 200)]
    assert await asyncio.gather(*map(allowed, agents)) == [5, 2]


def test_schemas_follow_the_wire_models_and_annotations_the_effects(gate, account, agent, enter):
    tools = enter(over_http(gate.url, account.owner_key)).tools()
    tools |= enter(over_http(gate.url, agent.key)).tools()
    spend = SpendRequest.model_json_schema()["properties"]
    del spend["idempotency_key"]
    assert tools["authorize_spend"].input_schema["properties"] == spend
    policy = tools["set_spend_policy"].input_schema
    assert set(policy["properties"]) == {"credential_id", *PolicyChange.model_fields}
    assert policy["required"] == ["credential_id"]
    assert all(tool.input_schema["additionalProperties"] is False for tool in tools.values())

    def having(hint):
        return {name for name, tool in tools.items() if getattr(tool.annotations, hint)}

    switches = {"account_controls", "revoke_agent", "answer_approval", "release_spend"}
    assert having("read_only_hint") == READING | {"get_budget", "check_spend"}
    assert having("destructive_hint") == switches | {"set_spend_policy", "set_account_policy"}
    assert having("idempotent_hint") == having("read_only_hint") | switches
    assert having("open_world_hint") == set()


def test_a_failure_inside_the_gate_says_not_to_pay_and_no_more(gate, agent, enter, monkeypatch):
    def fail(*_):
        raise ValueError("an inner detail")

    monkeypatch.setattr(GateService, "run", fail)
    text = enter(over_http(gate.url, agent.key)).error("authorize_spend", **PURCHASE)
    assert text.startswith("Error. Do not pay. Spendgate failed")
    assert "inner detail" not in text


def test_decisions_and_stops_go_on_while_the_tools_load(own_gate, monkeypatch):
    account, load = own_gate.first_account(), http._load
    agent, loading, may_finish = account.agent(), threading.Event(), threading.Event()

    def slow_load():
        loading.set()
        may_finish.wait(20)
        return load()

    monkeypatch.setattr(http, "_load", slow_load)
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(post, own_gate, agent.key)
        assert loading.wait(20)
        assert agent.codes() == []
        account.owner.freeze()
        may_finish.set()
        assert "account_frozen" in waiting.result().text


def test_neither_the_command_nor_the_server_imports_mcp_to_start():
    script = (
        "import sys, policy_service.cli.main, policy_service.server;"
        "sys.exit(bool({'mcp', 'policy_service.mcp.tools'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
