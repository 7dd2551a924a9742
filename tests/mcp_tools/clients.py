"""The official MCP client on either transport, with plain synchronous calls."""

import json
import os
from contextlib import asynccontextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.gates import SPENDGATE

READING = {"list_credentials", "list_decisions", "list_ledger_entries", "get_checkpoint"}
READING |= {"list_approvals", "backtest_spend_policy"}
OWNERS_ONLY = {"issue_agent_credential", "set_spend_policy", "revoke_agent"}
OWNERS_ONLY |= {"set_account_policy", "answer_approval", "release_spend"}
TOOLS_OF = {
    "agent": {"authorize_spend", "check_spend", "get_budget"},
    "auditor": READING,
    "responder": READING | {"account_controls"},
    "owner": READING | {"account_controls"} | OWNERS_ONLY,
}


@asynccontextmanager
async def over_http(url, key, mode="auto"):
    headers = {"authorization": f"Bearer {key}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, verify=False, timeout=60) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


def over_stdio(*arguments, mode="auto", **variables):
    env = {name: str(value) for name, value in variables.items()}
    env["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")  # the client would drop it
    command = StdioServerParameters(command=SPENDGATE, args=["mcp", *arguments], env=env)
    return Client(command, mode=mode)


class Session:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def result(self, tool, /, **arguments):
        return self._portal.call(self._client.call_tool, tool, arguments)

    def call(self, tool, /, **arguments):
        """The fields of a success. The client has checked them against the tool's schema."""
        result = self.result(tool, **arguments)
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def denial(self, **arguments):
        result = self.result("authorize_spend", **arguments)
        assert result.is_error
        assert result.structured_content["decision"] == "deny"
        assert "Do not pay." in result.content[0].text
        return result.structured_content

    def error(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert result.is_error
        assert result.structured_content is None
        return result.content[0].text


def written_call(arguments):
    """A call to authorize_spend whose arguments are this very text, which no client could send."""
    params = f'{{"name": "authorize_spend", "arguments": {arguments}}}'
    return f'{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {params}}}'
