import pytest

from tests.api.checks import budget, ledger, ok, problem
from tests.support.gates import POLICY


def test_an_account_freeze_stops_its_agents_and_no_others(gate, account, agent):
    stranger = gate.new_account().agent()
    reply = account.call("POST", "/v1/account/freeze", json={"reason": "looping"})
    assert ok(reply) == {
        "state": "frozen",
        "changed": True,
        "credential_id": None,
        "collectable": {},
    }
    stop = account.owner.account().stop
    assert (stop.reason, ledger(account)[stop.seq]["kind"]) == ("looping", "account_frozen")
    assert (agent.codes(), budget(agent)["state"]) == (["account_frozen"], "frozen")
    assert stranger.codes() == []
    ok(account.call("POST", "/v1/account/unfreeze"))
    assert (agent.codes(), budget(agent)["state"]) == ([], "active")


def test_the_two_kinds_of_freeze_are_lifted_apart(account, agent):
    neighbour = account.agent()
    account.owner.freeze("shopper")
    assert neighbour.codes() == []
    account.owner.freeze()
    account.owner.unfreeze()
    assert agent.codes() == ["credential_frozen"]
    account.owner.freeze()
    assert account.owner.unfreeze("shopper").state == "frozen"
    assert agent.codes() == ["account_frozen"]


def test_an_agent_may_freeze_itself_and_no_other(gate, account, agent):
    neighbour = account.agent("neighbour")
    problem(gate.call(agent.key, "POST", "/v1/credentials/neighbour/freeze"), 404)
    ok(gate.call(agent.key, "POST", "/v1/credentials/shopper/freeze"))
    assert (agent.codes(), neighbour.codes()) == (["credential_frozen"], [])


def test_revoking_is_final(account, agent):
    second_key = account.owner.issue_key("agent", credential="shopper").key
    account.owner.revoke("shopper")
    for method, path, body in [
        ("POST", "/v1/credentials/shopper/unfreeze", None),
        ("PUT", "/v1/credentials/shopper/policy", POLICY),
        ("PATCH", "/v1/credentials/shopper/policy", {"daily_max": "9"}),
        ("POST", "/v1/keys", {"role": "agent", "credential_id": "shopper"}),
        ("POST", f"/v1/keys/{agent.key_id}/rotate", None),
    ]:
        problem(account.call(method, path, json=body), 409, "credential_revoked")
    assert (agent.codes(), budget(agent)["state"]) == (["credential_revoked"], "revoked")
    agent.key = second_key
    assert agent.codes() == ["credential_revoked"]


@pytest.mark.parametrize(
    "path",
    [
        "account/freeze",
        "account/unfreeze",
        "credentials/shopper/freeze",
        "credentials/shopper/unfreeze",
        "credentials/shopper/revoke",
    ],
)
def test_repeating_a_stop_writes_nothing(account, agent, path):
    first = ok(account.call("POST", f"/v1/{path}"))
    size = account.size()
    again = ok(account.call("POST", f"/v1/{path}", json={"reason": "again"}))
    assert (again, account.size()) == (first | {"changed": False}, size)
