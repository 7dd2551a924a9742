"""Every branch of every MCP tool, and what the protocol requires of a server."""

import pytest
from mcp import MCPError

from tests.support.gates import POLICY, PURCHASE
from tests.support.terms import TERMS

INVALID_PARAMS = -32602


class Walk:
    """A session that knows which of its key's tools it has yet to call."""

    def __init__(self, session):
        self.session, self.untried = session, set(session.tools())

    def __call__(self, tool, /, **arguments):
        self.untried.discard(tool)
        return self.session.call(tool, **arguments)


def test_every_branch_of_every_tool_says_what_it_did(connect, account):
    owner = Walk(connect(account.owner_key))
    owner("issue_agent_credential", name="idle")
    key = owner("issue_agent_credential", name="shopper", policy=POLICY)["key"]
    agent, shopper = Walk(connect(key)), {"credential_id": "shopper"}
    assert owner("set_spend_policy", credential_id="idle", **POLICY)["version"] == 1
    assert owner("set_spend_policy", **shopper, approval_above="0.5")["version"] == 2
    assert owner("set_account_policy", currency="USD", daily_max="50")["version"] == 1
    assert owner("set_account_policy", daily_max=None)["version"] == 2

    small = PURCHASE | {"amount": "0.25"}
    purchases = (
        small,
        {"domain": "api.example.com", "amount_minor": 25, "currency": "USD"},
        {"url": PURCHASE["url"], "x402": {"version": 2, "requirements": TERMS}},
    )
    assert [agent("check_spend", **each)["obstacles"] for each in purchases] == [[], [], []]
    assert agent("check_spend", **PURCHASE)["obstacles"]
    whole, part, _ = (agent("authorize_spend", **each)["receipt_id"] for each in purchases)
    assert owner("release_spend", receipt_id=whole)["amount"] == "0.25"
    assert owner("release_spend", receipt_id=part, amount="0.1")["amount"] == "0.10"
    assert not owner("release_spend", receipt_id=whole)["changed"]
    assert agent("get_budget")["spent"] == "0.16"

    for amount, answers in (
        ("1", ["approve"]),
        ("0.9", ["reject"]),
        ("0.8", ["approve", "reject"]),
    ):
        approval_id = agent.session.denial(**PURCHASE | {"amount": amount})["approval_id"]
        assert [each["approval_id"] for each in owner("list_approvals")["items"]] == [approval_id]
        for answer in answers:
            state = {"approve": "approved", "reject": "rejected"}[answer]
            for _ in range(2):
                answered = owner("answer_approval", approval_id=approval_id, answer=answer)
                assert answered["state"] == account.owner.approval(approval_id).state == state
    refusal = owner.session.error("answer_approval", approval_id=approval_id, answer="approve")
    assert "is rejected" in refusal
    assert agent("authorize_spend", **PURCHASE)["decision"] == "allow"

    for subject in ({}, shopper):
        for action, state in (("freeze", "frozen"), ("unfreeze", "active")):
            for changed in (True, False):
                reply = owner("account_controls", action=action, reason="A drill", **subject)
                assert (reply["state"], reply["changed"]) == (state, changed)
            assert owner("account_controls", action="status", **subject)["state"] == state
    for changed in (True, False):
        assert owner("revoke_agent", **shopper)["changed"] == changed
    assert agent.session.denial(**small)["reasons"][0]["code"] == "credential_revoked"

    for since in ({}, {"since": "2020-01-01T00:00:00Z"}):
        assert owner("backtest_spend_policy", **shopper, change={"daily_max": "0"}, **since)
    first = owner("list_credentials", limit=1)
    second = owner("list_credentials", cursor=first["next"])
    assert [each["name"] for each in first["items"] + second["items"]] == ["idle", "shopper"]
    for outcome in ("allow", "deny"):
        for order in ("newest", "oldest"):
            page = owner("list_decisions", credential="shopper", outcome=outcome, order=order)
            assert [each["decision"] for each in page["items"]] == [outcome] * 4
    entries = list(account.owner.entries())
    assert owner("list_ledger_entries", start=2, limit=3)["entries"] == entries[2:5]
    assert owner("get_checkpoint")["checkpoint"] == account.owner.checkpoint()
    assert owner.untried == agent.untried == set()


def test_an_unknown_tool_is_an_error_of_the_protocol(connect, agent):
    with pytest.raises(MCPError, match="pay_everybody") as raised:
        connect(agent.key).result("pay_everybody")
    assert raised.value.code == INVALID_PARAMS


def test_a_web_page_of_another_origin_is_refused(account, agent):
    def buy(**headers):
        params = {"name": "authorize_spend", "arguments": PURCHASE}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        headers["accept"] = "application/json, text/event-stream"
        return agent.call("POST", "/mcp", json=call, headers=headers).status_code

    assert [buy(origin="https://evil.test"), buy(origin="null"), buy()] == [403, 403, 200]
    assert len(list(account.owner.decisions())) == 1
