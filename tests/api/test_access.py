"""Every route, with every kind of key."""

import pytest

from tests.api.checks import ok, problem
from tests.api.routes import OPERATIONS, Scene

ANYONE = None
OWNER, AGENT, OPERATOR = {"owner"}, {"agent"}, {"operator"}
READERS = {"owner", "responder", "auditor"}

WHO_MAY = {
    "POST /v1/authorize_spend": AGENT,
    "POST /v1/check_spend": AGENT,
    "GET /v1/budget": AGENT,
    "GET /metrics": READERS,
    "POST /v1/console/links": READERS,
    "POST /v1/runs": AGENT,
    "POST /v1/runs/{run_id}/report": AGENT,
    "GET /v1/runs/{run_id}/orders": AGENT,
    "POST /v1/runs/{run_id}/leases": AGENT,
    "POST /v1/runs/{run_id}/leases/{lease_id}/close": AGENT,
    "GET /v1/runs": READERS,
    "GET /v1/runs/{run_id}": READERS,
    "POST /v1/runs/{run_id}/pause": {"owner", "responder"},
    "POST /v1/runs/{run_id}/resume": OWNER,
    "POST /v1/runs/{run_id}/stop": {"owner", "responder"},
    "POST /v1/credentials/{id}/policy/backtest": READERS,
    "PUT /v1/account/policy": OWNER,
    "PATCH /v1/account/policy": OWNER,
    "GET /v1/account/policy": READERS,
    "GET /v1/account/policy/versions": READERS,
    "GET /v1/account/policy/versions/{version}": READERS,
    "POST /v1/account/policy/backtest": READERS,
    "GET /v1/approvals": READERS,
    "GET /v1/approvals/{approval_id}": READERS | AGENT,
    "POST /v1/approvals/{approval_id}/approve": OWNER,
    "POST /v1/approvals/{approval_id}/reject": OWNER,
    "POST /v1/decisions/{receipt_id}/release": OWNER,
    "POST /v1/alerts/destinations": OWNER,
    "GET /v1/alerts/destinations": {"owner", "responder"},
    "DELETE /v1/alerts/destinations/{destination_id}": OWNER,
    "POST /v1/alerts/destinations/{destination_id}/test": OWNER,
    "GET /v1/alerts/deliveries": {"owner", "responder"},
    "POST /v1/credentials": OWNER,
    "GET /v1/credentials": READERS,
    "GET /v1/credentials/{id}": READERS,
    "PUT /v1/credentials/{id}/policy": OWNER,
    "PATCH /v1/credentials/{id}/policy": OWNER,
    "GET /v1/credentials/{id}/policy": READERS,
    "GET /v1/credentials/{id}/policy/versions": READERS,
    "GET /v1/credentials/{id}/policy/versions/{version}": READERS,
    "POST /v1/credentials/{id}/freeze": {"owner", "responder", "agent"},
    "POST /v1/credentials/{id}/unfreeze": OWNER,
    "POST /v1/credentials/{id}/revoke": OWNER,
    "GET /v1/account": READERS,
    "POST /v1/account/freeze": {"owner", "responder"},
    "POST /v1/account/unfreeze": OWNER,
    "POST /v1/keys": OWNER,
    "GET /v1/keys": READERS,
    "POST /v1/keys/{key_id}/rotate": OWNER,
    "POST /v1/keys/{key_id}/revoke": OWNER,
    "GET /v1/decisions": READERS,
    "GET /v1/decisions/{receipt_id}": READERS,
    "GET /v1/ledger/entries": READERS,
    "DELETE /v1/ledger/entries/{seq}/text": OWNER,
    "GET /v1/ledger/checkpoint": READERS,
    "POST /v1/settlements": {"agent"},
    "GET /v1/collectable": READERS | {"agent"},
    "GET /v1/assets": READERS | {"agent"},
    "PUT /v1/assets": OWNER,
    "POST /v1/assets/remove": OWNER,
    "GET /v1/ledger/proofs/inclusion": READERS,
    "GET /v1/ledger/proofs/consistency": READERS,
    "POST /v1/operator/signing_key/rotate": OPERATOR,
    "GET /v1/operator/accounts": OPERATOR,
    "POST /v1/operator/accounts": OPERATOR,
    "POST /v1/operator/accounts/{name}/owner_key": OPERATOR,
    "GET /.well-known/jwks.json": ANYONE,
    "GET /healthz": ANYONE,
    "GET /readyz": ANYONE,
}
GUARDED = [route for route, roles in WHO_MAY.items() if roles is not ANYONE]


def test_the_table_has_every_route_and_agrees_with_the_document():
    documented = {
        route: set(operation["x-roles"]) if "security" in operation else ANYONE
        for route, operation in OPERATIONS.items()
    }
    assert documented == WHO_MAY


@pytest.mark.parametrize("route", WHO_MAY)
def test_a_route_admits_its_roles_and_no_others(request, new_database, route):
    scene = Scene(request.getfixturevalue("own_gate" if "signing_key" in route else "gate"))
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
