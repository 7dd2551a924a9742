"""`spendgate mcp`."""

import json
import subprocess

import pytest

from tests.cli.running import finish, invoke, start, vacant_url
from tests.mcp_tools.clients import TOOLS_OF, over_stdio, written_call
from tests.sdk.middleman import Middleman, lose_reply, rewrite
from tests.support.gates import PURCHASE
from tests.support.terms import TERMS

AGENT, OWNER = {"SPENDGATE_AGENT_KEY": "sg_agent_0"}, {"SPENDGATE_OWNER_KEY": "sg_owner_0"}


@pytest.mark.parametrize(
    ("arguments", "variables", "message"),
    [
        ([], {}, "No key is set"),
        ([], AGENT | OWNER, "choose with --role"),
        (["--role", "agent"], OWNER, "needs SPENDGATE_AGENT_KEY"),
        ([], {"SPENDGATE_AGENT_KEY": "sg_owner_0"}, "must hold a key of the role agent"),
        ([], {"SPENDGATE_AUDITOR_KEY": "sg_owner_0"}, "must hold a key of the role auditor"),
        ([], AGENT | {"SPENDGATE_URL": "not a url"}, "SPENDGATE_URL"),
    ],
)
def test_it_does_not_start_on_doubtful_settings(gate, arguments, variables, message):
    ran = invoke("mcp", *arguments, SPENDGATE_DATA_DIR=gate.folder.path, **variables)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err
    assert "sg_owner_0" not in ran.err


def test_receipts_are_verified_and_a_lost_reply_counts_once(gate, account, agent, enter):
    with Middleman(gate) as middleman:
        session = enter(
            over_stdio(
                *("--role", "agent"),
                SPENDGATE_URL=middleman.url,
                SPENDGATE_AGENT_KEY=agent.key,
                SPENDGATE_OWNER_KEY=account.owner_key,
                SPENDGATE_PUBLIC_KEY=account.owner.key_set().keys[0].x,
            )
        )
        assert set(session.tools()) == TOOLS_OF["agent"]
        middleman.script = [lose_reply]
        allow = session.call("authorize_spend", **PURCHASE)
        assert len(middleman.seen) == 2  # and no keys were fetched, since one is pinned
        assert session.call("get_budget")["spent"] == "1.00"

        middleman.script = [rewrite(lambda _: {"decision": "allow", "reasons": []})]
        session.denial(**PURCHASE | {"amount": "2"})
        middleman.script = [rewrite(lambda _: {"receipt": allow["receipt"]})]
        text = session.error("authorize_spend", **PURCHASE)
        assert text.startswith("Error. Do not pay. The receipt answers another request.")


def test_it_outlives_the_gate_and_holds_to_its_pin(own_gate, account, enter):
    agent = own_gate.first_account().agent()
    own_gate.stop()
    session = enter(
        over_stdio(
            SPENDGATE_DATA_DIR=own_gate.folder.path,
            SPENDGATE_AGENT_KEY=agent.key,
            SPENDGATE_PUBLIC_KEY=account.owner.key_set().keys[0].x,  # another gate's
        )
    )
    assert set(session.tools()) == TOOLS_OF["agent"]
    text = session.error("authorize_spend", **PURCHASE)
    assert text.startswith("Error. Do not pay. No gate is serving")
    assert "Waiting may help" in text
    own_gate.start()
    assert session.call("get_budget")["remaining"] == "5.00"
    assert "Do not pay. The receipt is refused" in session.error("authorize_spend", **PURCHASE)


def test_a_freeze_that_did_not_arrive_says_so(enter):
    with vacant_url() as url:
        text = enter(over_stdio(SPENDGATE_URL=url, **OWNER)).error(
            "account_controls", action="freeze"
        )
    assert f"The gate at {url} is unavailable" in text
    assert "not confirmed" in text


def test_lines_are_read_as_written_and_the_end_of_input_ends_it(gate, agent):
    process = start(
        "mcp", stdin=subprocess.PIPE, SPENDGATE_URL=gate.url, SPENDGATE_AGENT_KEY=agent.key
    )

    def exchange(line):
        print(line, file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())["result"]

    def ask(amount):
        fields = f'{{"domain": "api.example.com", "currency": "USD", "amount": {amount}}}'
        return exchange(written_call(fields))["content"][0]["text"]

    try:
        client = {"name": "test", "version": "1"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
        exchange(json.dumps({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}))
        print("not JSON", file=process.stdin)
        decision = json.loads(ask("1.00000000000000000001"))
        assert (decision["decision"], decision["amount"]) == ("deny", "1.000001")
        assert "appears twice" in ask('9, "amount": 1')
        assert "body_too_large" in ask("1" + " " * 256 * 1024)

        x402 = {"version": 2, "requirements": TERMS}
        fields = json.dumps({"url": PURCHASE["url"], "x402": x402}).replace('"10000"', "10000e0")
        assert exchange(written_call(fields))["structuredContent"]["decision"] == "deny"
    finally:
        ran = finish(process)
    assert (ran.code, ran.out) == (0, "")
