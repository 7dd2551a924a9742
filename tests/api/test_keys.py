import pytest

from tests.api.checks import blamed, budget, ledger, ok, problem


@pytest.mark.parametrize("role", ["owner", "responder", "auditor", "agent"])
def test_a_key_is_shown_once_and_dies_when_rotated_or_revoked(gate, account, agent, role):
    def status(issued):
        path = "/v1/budget" if role == "agent" else "/v1/account"
        return gate.call(issued["key"], "GET", path).status_code

    wanted = {
        "role": role,
        "label": "phone",
        "credential_id": agent.id if role == "agent" else None,
    }
    old = ok(account.call("POST", "/v1/keys", json=wanted), 201)
    assert status(old) == 200
    new = ok(account.call("POST", f"/v1/keys/{old['key_id']}/rotate"), 201)
    assert wanted.items() <= new.items()
    assert (status(old), status(new)) == (401, 200)
    problem(account.call("POST", f"/v1/keys/{old['key_id']}/rotate"), 409, "key_revoked")

    revoked = ok(account.call("POST", f"/v1/keys/{new['key_id']}/revoke"))
    assert status(new) == 401
    size = account.size()
    assert ok(account.call("POST", f"/v1/keys/{new['key_id']}/revoke")) == revoked
    assert account.size() == size

    listing = account.call("GET", "/v1/keys")
    assert [bool(each["revoked_at"]) for each in ok(listing)["items"]] == [False, False, True, True]
    assert "sg_" not in listing.text


def test_an_agents_keys_share_its_policy_and_totals(account, agent):
    ok(agent.ask(idempotency_key="k"))
    rotated = account.owner.rotate_key(agent.key_id)
    problem(agent.ask(idempotency_key="k"), 401)
    agent.key = rotated.key
    assert ok(agent.ask())["remaining"] == "3.00"
    agent.key = account.owner.issue_key("agent", credential="shopper").key
    assert ok(agent.ask())["remaining"] == "2.00"
    assert budget(agent)["policy_version"] == 1


def test_only_an_agents_key_has_a_credential_and_no_key_is_an_operators(account, agent):
    for wanted, field in [
        ({"role": "agent"}, "credential_id"),
        ({"role": "owner", "credential_id": agent.id}, "credential_id"),
        ({"role": "operator"}, "role"),
        ({"role": "gate"}, "role"),
    ]:
        assert blamed(account.call("POST", "/v1/keys", json=wanted)) == [field]


def test_the_last_owner_key_cannot_be_revoked(gate, account):
    [first] = account.owner.keys()
    problem(account.call("POST", f"/v1/keys/{first.key_id}/revoke"), 409, "last_owner_key")
    second = account.owner.issue_key("owner")
    ok(account.call("POST", f"/v1/keys/{first.key_id}/revoke"))
    problem(gate.call(second.key, "POST", f"/v1/keys/{second.key_id}/revoke"), 409)


def test_the_operator_makes_and_lists_accounts(gate, account):
    path = "/v1/operator/accounts"
    problem(gate.call(gate.operator_key, "POST", path, json={"name": account.name}), 409)
    assert blamed(gate.call(gate.operator_key, "POST", path, json={"name": "a/b"})) == ["name"]
    listed = {each["name"]: each for each in ok(gate.call(gate.operator_key, "GET", path))["items"]}
    assert listed[account.name]["origin"] == account.owner.account().origin
    assert listed[account.name]["ledger_size"] == account.size()
    assert len({each["origin"] for each in listed.values()}) == len(listed) > 1


def test_replacing_a_lost_owner_key_ends_every_owner_key_and_nothing_else(gate, account, agent):
    lost = [account.owner_key, account.owner.issue_key("owner").key]
    auditor = account.owner.issue_key("auditor").key
    path = "/v1/operator/accounts/{}/owner_key"
    problem(gate.call(gate.operator_key, "POST", path.format("nobody")), 404)
    new = ok(gate.call(gate.operator_key, "POST", path.format(account.name)), 201)["key"]
    keys = [*lost, new, auditor, gate.first_account().owner_key]
    statuses = [gate.call(key, "GET", "/v1/account").status_code for key in keys]
    assert statuses == [401, 401, 200, 200, 200]
    assert agent.codes() == []


def test_every_entry_says_which_key_made_it(gate, account):
    owner = next(account.owner.keys()).key_id
    agent = account.agent("shopper")
    responder = account.owner.issue_key("responder")
    seq = account.owner.decision(ok(agent.ask())["receipt_id"]).seq
    ok(gate.call(responder.key, "POST", "/v1/account/freeze"))
    account.owner.unfreeze()
    ok(gate.call(agent.key, "POST", "/v1/credentials/shopper/freeze"))
    account.owner.unfreeze("shopper")
    account.owner.revoke("shopper")
    account.owner.erase_text(seq)
    account.owner.revoke_key(responder.key_id)
    assert [(each["kind"], each["by"]) for each in ledger(account)] == [
        ("ledger_opened", "operator"),
        ("key_issued", "operator"),
        ("credential_issued", owner),
        ("key_issued", owner),
        ("policy_set", owner),
        ("key_issued", owner),
        ("decision", agent.key_id),
        ("account_frozen", responder.key_id),
        ("account_unfrozen", owner),
        ("credential_frozen", agent.key_id),
        ("credential_unfrozen", owner),
        ("credential_revoked", owner),
        ("text_erased", owner),
        ("key_revoked", owner),
    ]
