"""What holds on both transports. A stdio server is slow to start, so each test does much."""

from spendgate import jws
from tests.mcp_tools.clients import READING, TOOLS_OF
from tests.support.gates import POLICY, PURCHASE
from tests.support.terms import offer


def codes(decision):
    return [reason["code"] for reason in decision["reasons"]]


def test_the_whole_story(connect, account):
    owner = connect(account.owner_key)
    issued = owner.call("issue_agent_credential", name="shopper")
    shopper = {"credential_id": issued["credential_id"]}
    agent = connect(issued["key"], mode="legacy")
    assert (set(owner.tools()), set(agent.tools())) == (TOOLS_OF["owner"], TOOLS_OF["agent"])
    assert codes(agent.denial(**PURCHASE)) == ["no_policy"]

    assert owner.call("set_spend_policy", **shopper, **POLICY)["version"] == 1
    allows = [agent.call("authorize_spend", **PURCHASE) for _ in range(5)]
    assert [allow["remaining"] for allow in allows] == ["4.00", "3.00", "2.00", "1.00", "0.00"]
    assert "one payment of 1.00 USD to api.example.com" in allows[0]["advice"]
    capped = agent.denial(**PURCHASE)
    assert codes(capped) == ["daily_cap_exceeded"]
    retry_at = capped["retry_at"].replace("T", " ").removesuffix("Z")
    assert f"Waiting may help: do not ask again before {retry_at} UTC" in capped["advice"]
    assert agent.call("get_budget")["spent"] == "5.00"

    size = account.size()
    for tool in TOOLS_OF["owner"]:
        refusal = agent.error(tool, **shopper, daily_max="1000")
        assert f"Do not pay. {tool} needs the role owner" in refusal
    assert "Do not pay. authorize_spend needs" in owner.error("authorize_spend", **PURCHASE)
    assert account.size() == size

    before = owner.call("set_spend_policy", **shopper, timezone="Asia/Tokyo")["policy"]
    after = owner.call("set_spend_policy", credential_id="shopper", daily_max=10.1)["policy"]
    assert after == before | {"daily_max": "10.10", "timezone": "Asia/Tokyo"}
    assert owner.call("set_spend_policy", **shopper, timezone=None)["policy"]["timezone"] is None
    assert agent.call("authorize_spend", **PURCHASE | offer())["amount"] == "0.01"
    assert agent.denial(**PURCHASE | offer(asset="0x" + "2" * 40))["amount"] is None

    for target, code in (({}, "account_frozen"), (shopper, "credential_frozen")):
        frozen = owner.call("account_controls", action="freeze", reason="a loop", **target)
        assert (frozen["changed"], frozen["collectable"]) == (True, {"USD": "5.01"})
        assert (
            owner.call("account_controls", action="status", **target)["stop"]["reason"] == "a loop"
        )
        denial = agent.denial(**PURCHASE)
        assert codes(denial) == [code]
        assert "Waiting will not help" in denial["advice"]
        assert owner.call("account_controls", action="unfreeze", **target)["state"] == "active"
    agent.call("authorize_spend", **PURCHASE)
    assert owner.call("revoke_agent", **shopper)["collectable"] == {"USD": "6.01"}
    assert codes(agent.denial(**PURCHASE)) == ["credential_revoked"]

    page = owner.call("list_decisions", outcome="allow", order="oldest", limit=5)
    assert [item["receipt"] for item in page["items"]] == [allow["receipt"] for allow in allows]
    rest = owner.call("list_decisions", outcome="allow", order="oldest", cursor=page["next"])
    assert [item["amount"] for item in rest["items"]] == ["0.01", "1.00"]
    assert owner.call("list_decisions", until="2001-01-01T00:00:00+09:00")["items"] == []
    entries = list(account.owner.entries())
    assert owner.call("list_ledger_entries") == {"entries": entries[:20], "next": 20}
    assert owner.call("get_checkpoint") == {"checkpoint": account.owner.checkpoint()}
    assert [item["state"] for item in owner.call("list_credentials")["items"]] == ["revoked"]
    assert len({jws.unverified_claims(each["receipt"])["idempotency_key"] for each in allows}) == 5


def test_a_responder_only_reads_and_freezes_and_an_auditor_only_reads(connect, account, agent):
    agent.ask(memo="private")
    for role, memo in (("auditor", None), ("responder", "private")):
        session = connect(account.owner.issue_key(role).key)
        assert set(session.tools()) == TOOLS_OF[role]
        for tool in READING - {"backtest_spend_policy"}:
            session.call(tool)
        assert session.call("list_decisions")["items"][0]["memo"] == memo
        for tool in (TOOLS_OF["owner"] | TOOLS_OF["agent"]) - TOOLS_OF[role]:
            assert "wrong_role" in session.error(tool)
    session.call("account_controls", action="freeze")
    assert "wrong_role" in session.error("account_controls", action="unfreeze")
    assert account.owner.account().state == "frozen"


def test_bad_arguments_are_named_and_record_nothing(connect, account, agent):
    owner, spender = connect(account.owner_key), connect(agent.key)
    account.owner.freeze()
    size, shopper = account.size(), {"credential_id": agent.id}
    for arguments, fault in [
        ({"idempotency_key": "once"}, "idempotency_key: is not a known field"),
        ({"amount": True}, "amount: must be a number"),
        ({"amount": None, "amount_minor": True}, "amount_minor: "),
        ({"amount": None, "amount_minor": 1.0}, "amount_minor: "),
        ({"amount": "0"}, "amount: must be more than zero"),
        ({"url": None}, "url: give either"),
        ({"memo": "x" * 1001}, "memo: "),
        (offer(version=True), "x402.version: "),
    ]:
        text = spender.error("authorize_spend", **PURCHASE | arguments)
        assert text.startswith(f"Error. Do not pay. {fault}")
        assert "Waiting will not help" in text
    for tool, arguments, fault in [
        ("set_spend_policy", {**shopper, "dayly_max": "1"}, "dayly_max: is not a known field"),
        ("set_spend_policy", {**shopper, "daily_max_minor": True}, "daily_max_minor: "),
        ("set_spend_policy", {**shopper, "allowed_domains": ["a b"]}, "allowed_domains.0: "),
        ("set_spend_policy", {"daily_max": "1"}, "credential_id: is required"),
        ("account_controls", {"action": "unfreeze", "credential": "shopper"}, "credential: "),
        ("account_controls", {"action": "unfreeze", "credential_id": " "}, "credential_id: "),
        ("account_controls", {"action": "thaw"}, "action: "),
        ("revoke_agent", {"credential_id": "nobody"}, "not_found"),
        ("issue_agent_credential", {"name": "shopper"}, "name_taken"),
        ("list_decisions", {"limit": True}, "limit: must not be true or false"),
        ("list_ledger_entries", {"limit": 2001}, "limit: "),
        ("get_checkpoint", {"size": 1}, "size: is not a known field"),
    ]:
        assert fault in owner.error(tool, **arguments)
    assert account.size() == size


def test_approvals_releases_and_shared_limits(connect, account):
    spender = account.agent("shopper", approval_above="0.5")
    owner, agent = connect(account.owner_key), connect(spender.key)
    assert agent.call("check_spend", **PURCHASE | offer())["obstacles"] == []
    denial = agent.denial(**PURCHASE)
    assert f"approve {denial['approval_id']}" in denial["advice"]
    (waiting,) = owner.call("list_approvals")["items"]
    answered = owner.call("answer_approval", approval_id=waiting["approval_id"], answer="approve")
    assert answered["state"] == "approved"
    receipt_id = agent.call("authorize_spend", **PURCHASE)["receipt_id"]
    assert owner.call("release_spend", receipt_id=receipt_id, amount=0.1)["amount"] == "0.10"
    found = owner.call("backtest_spend_policy", credential_id="shopper", change={"daily_max": 0.5})
    assert found["newly_denied"]["amounts"] == {"USD": "1.00"}
    owner.call("set_account_policy", currency="USD", limits=[{"window": "month", "max": 0.9}])
    assert codes(agent.denial(**PURCHASE | offer())) == ["account_limit_exceeded"]
