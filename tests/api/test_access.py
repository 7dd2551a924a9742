"""Every route, with every kind of key."""

import pytest

from policy_service.gate.catalog import ROUTED
from policy_service.gate.operations import Lane
from tests.api.checks import ok, problem
from tests.api.routes import OPERATIONS, Scene

ANYONE = None
OPERATOR = {"operator"}

GUARDED = {operation.route: operation for operation in ROUTED}
WHO_MAY = {route: set(operation.roles) for route, operation in GUARDED.items()} | {
    f"GET {path}": ANYONE for path in ("/.well-known/jwks.json", "/healthz", "/readyz")
}


def test_the_document_has_every_route_with_its_roles():
    documented = {
        route: set(operation["x-roles"]) if "security" in operation else ANYONE
        for route, operation in OPERATIONS.items()
    }
    assert documented == WHO_MAY


@pytest.mark.parametrize("operation", ROUTED, ids=lambda each: each.name)
def test_no_declaration_gives_a_role_more_than_its_part(operation):
    roles, lane = set(operation.roles), operation.lane
    if lane is Lane.DECISION:
        assert roles == {"agent"}
    elif operation.path.startswith("/v1/operator/"):
        assert roles == OPERATOR
    elif lane is Lane.CONTROL and operation.name != "make_console_link":
        assert roles == {"owner"}
    elif lane is Lane.STOP:
        assert "auditor" not in roles
        assert ("agent" in roles) == (operation.name == "freeze_agent")
        assert ("responder" in roles) == operation.path.endswith(("/freeze", "/pause", "/stop"))
    else:
        assert "operator" not in roles
        agents_reads = {"get_approval", "get_collectable", "list_assets", "get_run_orders"}
        assert ("agent" in roles) == (operation.name in agents_reads)
        assert "auditor" not in roles or not operation.path.startswith("/v1/alerts/")


@pytest.mark.parametrize("route", WHO_MAY)
def test_a_route_admits_its_roles_and_no_others(request, new_database, route):
    # The operator's stops act on the first account.
    is_local = route in GUARDED and "operator" in WHO_MAY[route]
    gate = request.getfixturevalue("own_gate" if is_local else "gate")
    scene = Scene(gate, gate.first_account() if is_local else None)
    callers = scene.keys | {"none": None, "unknown": "sg_owner_" + "0" * 48}
    admitted = WHO_MAY[route] or callers.keys()
    size = scene.account.size()
    for caller in callers.keys() - admitted:
        expected = (403, "wrong_role") if caller in scene.keys else (401, "unknown_key")
        problem(scene.call(route, callers[caller]), *expected)
    assert scene.account.size() == size
    for caller in admitted:
        assert scene.call(route, callers[caller]).is_success, caller
    if route.startswith("GET"):
        assert scene.account.size() == size


def revoked_key(scene, role, *, used_before):
    issued = scene.account.owner.issue_key(role, credential="shopper" if role == "agent" else None)
    if used_before:
        ok(scene.call("GET /v1/budget" if role == "agent" else "GET /v1/account", issued.key))
    scene.account.owner.revoke_key(issued.key_id)
    return issued.key


@pytest.mark.parametrize("used_before", [False, True])
@pytest.mark.parametrize("role", ["owner", "responder", "auditor", "agent"])
def test_a_revoked_key_can_do_nothing(gate, role, used_before):
    scene = Scene(gate)
    key = revoked_key(scene, role, used_before=used_before)
    size = scene.account.size()
    for route in GUARDED:
        reply = scene.call(route, key)
        assert reply.status_code == 401, route
        problem(reply, 401)
    assert scene.account.size() == size


@pytest.mark.parametrize("route", [route for route in GUARDED if WHO_MAY[route] != OPERATOR])
def test_another_accounts_keys_see_and_change_nothing(gate, route):
    ours, theirs = Scene(gate), Scene(gate)
    ours.account.owner.freeze()

    def our_state():
        return ours.account.owner.checkpoint(), list(ours.account.owner.decisions())

    before = our_state()
    names_our_object = (
        "_id}" in route or "{id}" in route or route in ("POST /v1/keys", "POST /v1/settlements")
    )
    for role in ("owner", "responder", "auditor", "agent"):
        reply = ours.call(route, theirs.keys[role])
        if role not in WHO_MAY[route]:
            problem(reply, 403, "wrong_role")
        elif names_our_object:
            problem(reply, 404, "not_found")
        else:
            assert reply.is_success
            ours_only = (ours.agent.id, ours.agent.key_id, ours.account.name, before[1][0].receipt)
            assert not [each for each in (*ours_only, before[0].split()[0]) if each in reply.text]
    assert our_state() == before


def test_another_accounts_credential_is_no_filter(gate, agent):
    ok(agent.ask())
    problem(gate.new_account().call("GET", f"/v1/decisions?credential={agent.id}"), 404)
