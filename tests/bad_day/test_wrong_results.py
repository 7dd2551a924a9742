"""Floods of denials, restores and late caps switch off no rule."""

import time
from decimal import Decimal

import pytest

from tests.api.checks import budget, ok, problem
from tests.bad_day.helpers import (
    assert_audit_passes,
    command,
    entries_of_kind,
    many,
    report,
    start_run,
)
from tests.support.gates import ThreadGate


@pytest.fixture
def flooded(account, clock):
    """An agent that used up its minute's signed denials during a freeze."""
    clock.set(time.time())
    agent = account.agent(approval_above="0.5", denial_brake={"count": 5, "window": "10m"})
    account.owner.freeze()
    assert set(many(600, lambda _: agent.ask().status_code)) == {403}
    problem(agent.ask(), 429, "too_many_denials")
    account.owner.unfreeze()
    return agent


def test_a_flood_of_denials_hides_no_request_for_approval(account, flooded):
    approval_id = ok(flooded.ask(), 403)["approval_id"]
    assert [each.approval_id for each in account.owner.approvals()] == [approval_id]
    problem(flooded.ask(), 429, "too_many_denials")  # asking again opens nothing
    account.owner.approve(approval_id)
    assert flooded.codes() == []


def test_a_flood_of_denials_does_not_release_the_brake(account, flooded):
    statuses = [flooded.ask(url="https://evil.test/").status_code for _ in range(50)]
    assert account.owner.credential(flooded.id).state == "frozen"
    assert statuses == [403] * 5 + [429] * 45


def test_a_restore_ends_every_open_approval(tmp_path, new_database):
    backup, restored = tmp_path / "backup", ThreadGate(tmp_path / "restored")
    with ThreadGate(tmp_path / "gate", database_url=new_database()) as gate:
        account = gate.first_account()
        agent = account.agent("shopper", approval_above="0.5")
        approved, pending = (agent.ask(amount=a).json()["approval_id"] for a in ("1", "0.9"))
        account.owner.approve(approved)
        assert command(gate, "backup", "--out", backup).code == 0
        assert agent.codes() == []

    assert command(restored, "restore", backup).code == 0
    with restored:
        agent.account = account = restored.first_account()
        account.owner.unfreeze("shopper")
        assert agent.codes() == ["approval_required"]
        for approval_id in (approved, pending):
            reply = account.call("POST", f"/v1/approvals/{approval_id}/approve")
            problem(reply, 409, "approval_closed")
        (request,) = account.owner.approvals()
        account.owner.approve(request.approval_id)
        assert agent.codes() == []
        assert_audit_passes(account, tmp_path)


def model_costs(agent):
    return Decimal(budget(agent)["model_usage"]["spent"])


def lease(agent, run_id, amount):
    return agent.call("POST", f"/v1/runs/{run_id}/leases", json={"at_least": amount})


def test_a_cap_on_model_costs_set_at_noon_counts_the_morning(own_gate, tmp_path):
    account = own_gate.first_account()
    agent = account.agent()
    ended, live = start_run(agent), start_run(agent)
    for cost in ("1", "2", "2", "1.5"):  # reports repeat, and arrive out of order
        report(agent, ended, usage={"cost_usd": cost})
    report(agent, ended, usage={"cost_usd": "2"}, ended="completed")
    report(agent, live, usage={"cost_usd": "1"})
    own_gate.clock.advance(600)

    account.owner.change_policy(agent.id, daily_model_cost_max="4")
    assert model_costs(agent) == 3
    problem(lease(agent, live, "1.01"), 409)
    assert lease(agent, live, "1").is_success
    assert entries_of_kind(account, "model_cost_reported")
    assert_audit_passes(account, tmp_path)


def test_a_model_cost_never_counts_twice(own_gate, tmp_path):
    account = own_gate.first_account()
    agent = account.agent(daily_model_cost_max="10")
    run_id = start_run(agent)

    def spend_on_a_lease(used, reported):
        lease_id = lease(agent, run_id, "1").json()["lease_id"]
        report(agent, run_id, usage={"cost_usd": reported})
        ok(agent.call("POST", f"/v1/runs/{run_id}/leases/{lease_id}/close", json={"used": used}))
        report(agent, run_id, usage={"cost_usd": reported})
        return model_costs(agent)

    assert spend_on_a_lease("0.6", reported="0.6") == Decimal("0.6")
    assert spend_on_a_lease("1.4", reported="2") == 2  # the call cost more than was leased
    report(agent, run_id, usage={"cost_usd": "2.5"}, ended="completed")
    assert model_costs(agent) == Decimal("2.5")
    assert_audit_passes(account, tmp_path)


def test_an_agent_cannot_tell_another_credential_from_none(account, agent):
    other = account.agent("neighbour")
    paths = account.gate.http.get("/openapi.json").json()["paths"]

    def answer(method, path, name):
        path = path.format(id=name, version=1)
        query = {} if name in path else {"credential": name}
        reply = agent.call(method, path, params=query)
        return reply.status_code, reply.text.replace(name, "NAME")

    routes = [
        (method.upper(), path)
        for path, operations in paths.items()
        for method, operation in operations.items()
        if {"id", "credential"} & {each["name"] for each in operation.get("parameters", ())}
    ]
    assert ("POST", "/v1/credentials/{id}/freeze") in routes
    for route in routes:
        for real, unknown in ((other.name, "stranger"), (other.id, other.id[:-4] + "0000")):
            assert answer(*route, real) == answer(*route, unknown), route
    assert other.codes() == []
