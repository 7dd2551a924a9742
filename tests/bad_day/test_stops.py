"""An authorised stop stops, whatever comes with it and whoever asked before it."""

import json
import socket
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import pytest

from tests.api.checks import ledger, ok
from tests.bad_day.helpers import (
    assert_audit_passes,
    command,
    database_of,
    entries_of_kind,
    orders,
    start_run,
)
from tests.support.gates import Account, ProcessGate

LONG_REASON = "The agent is looping. " + "x" * 979
ODD_REQUESTS = {
    "a form": {"content": "reason=loop"},
    "a monitor's JSON": {"json": {"status": "firing", "alerts": [{"labels": {"job": "bot"}}]}},
    "a long reason": {"json": {"reason": LONG_REASON}},
    "a reason that is no text": {"json": {"reason": {"code": 7}}},
    "a list": {"json": ["loop"]},
    "bytes that are no text": {"content": b'\xff\xfe{"reason'},
    "deep nesting": {"content": "[" * 50_000},
    "over 256 KiB": {"json": {"reason": "loop", "log": "x" * 300_000}},
    "a query": {"params": {"source": "monitor"}},
}
# Whether these are kept or left out, they must not fail in the database.
ODD_REASONS = {
    "a NUL": {"content": r'{"reason": "a\u0000b"}'},
    "half a surrogate pair": {"content": r'{"reason": "a\ud800b"}'},
}


# Each of these returns a stop's path, and a function that says whether it has taken effect.


def freeze_account(agent):
    return "/v1/account/freeze", lambda: agent.codes() == ["account_frozen"]


def freeze_agent(agent):
    return f"/v1/credentials/{agent.id}/freeze", lambda: agent.codes() == ["credential_frozen"]


def revoke_agent(agent):
    return f"/v1/credentials/{agent.id}/revoke", lambda: agent.codes() == ["credential_revoked"]


def revoke_key(agent):
    return f"/v1/keys/{agent.key_id}/revoke", lambda: agent.ask().status_code == 401


def pause_run(agent):
    run_id = start_run(agent)
    return f"/v1/runs/{run_id}/pause", lambda: orders(agent, run_id) == "pause"


def stop_run(agent):
    run_id = start_run(agent)
    return f"/v1/runs/{run_id}/stop", lambda: orders(agent, run_id) == "stop"


def reject(agent):
    agent.account.owner.change_policy(agent.id, approval_above="0.5")
    path = f"/v1/approvals/{agent.ask().json()['approval_id']}/reject"
    return path, lambda: agent.codes() == ["approval_rejected"]


@pytest.mark.parametrize(
    "stop", [freeze_account, freeze_agent, revoke_agent, revoke_key, pause_run, stop_run, reject]
)
def test_a_stop_stops_whatever_its_body_or_query(account, stop):
    failures = {}
    for name, request in (ODD_REQUESTS | ODD_REASONS).items():
        account.owner.unfreeze()
        path, has_stopped = stop(account.agent())
        reply = account.call("POST", path, **request)
        if reply.status_code != 200 or not has_stopped():
            failures[name] = reply.status_code
    assert failures == {}


@pytest.mark.parametrize("stop", [freeze_account, freeze_agent, revoke_agent])
def test_the_reply_to_a_stop_says_what_was_ignored(account, agent, stop):
    path, _ = stop(agent)
    for name, request in ODD_REQUESTS.items():
        ignored = ok(account.call("POST", path, **request))["ignored"]
        assert ignored and all(sentence.endswith(".") for sentence in ignored), name
    assert not ok(account.call("POST", path, json={"reason": "loop"})).get("ignored")


def test_as_much_of_a_reason_is_kept_as_can_be(account):
    def kept(**body):
        account.owner.unfreeze()
        ok(account.call("POST", "/v1/account/freeze", json=body))
        return account.owner.account().stop.reason

    cut = kept(reason=LONG_REASON)
    assert len(cut) <= 1000 and cut.startswith(LONG_REASON[:990])
    assert kept(reason="loop", status="firing") == "loop"


def test_an_odd_body_opens_nothing_else(account, agent):
    odd = ODD_REQUESTS["a monitor's JSON"]
    assert agent.call("POST", "/v1/account/freeze", **odd).status_code == 403
    assert account.gate.call("sg_owner_0", "POST", "/v1/account/freeze", **odd).status_code == 401
    assert agent.codes() == []
    ok(account.call("POST", "/v1/account/freeze", **odd))
    assert account.call("POST", "/v1/account/unfreeze", **odd).status_code == 422
    assert agent.codes() == ["account_frozen"]


def test_the_mcp_stop_tools_take_a_long_reason(connect, account, agent):
    owner = connect(account.owner_key)
    owner.call("account_controls", action="freeze", reason=LONG_REASON)
    owner.call("account_controls", action="freeze", credential_id=agent.id, reason=LONG_REASON)
    owner.call("revoke_agent", credential_id=agent.id, reason=LONG_REASON)
    assert agent.codes() == ["account_frozen", "credential_frozen", "credential_revoked"]


@pytest.mark.parametrize("serving", [True, False], ids=["serving", "stopped"])
@pytest.mark.parametrize("key_file", ["stale", "missing"])
def test_the_local_stop_works_however_keys_were_changed(own_gate, tmp_path, key_file, serving):
    own_gate.clock.set(None)  # a command on a stopped gate goes by the real one
    account = own_gate.first_account()
    (first_key,) = account.owner.keys()
    agent = account.agent("shopper")
    run_id = start_run(agent)
    owner_key = account.owner.rotate_key(first_key.key_id).key
    if key_file == "missing":
        own_gate.folder.owner_key.unlink()
    if not serving:
        own_gate.stop()

    for words in (["runs", "stop", run_id], ["freeze", "shopper"], ["freeze"]):
        ran = command(own_gate, *words)
        assert ran.code == 0, ran.err
    assert command(own_gate, "unfreeze").code != 0

    if not serving:
        own_gate.start()
    account = Account(own_gate, "default", owner_key)
    assert [(entry["kind"], entry["by"]) for entry in ledger(account)[-3:]] == [
        ("run_stopped", "operator"),
        ("credential_frozen", "operator"),
        ("account_frozen", "operator"),
    ]
    assert agent.codes() == ["account_frozen", "credential_frozen"]
    assert_audit_passes(account, tmp_path)


@contextmanager
def writes_held_up(gate):
    with database_of(gate) as database:
        on_postgres = gate.folder.given.database_url
        database.execute("SELECT 1 FROM accounts FOR UPDATE" if on_postgres else "BEGIN IMMEDIATE")
        yield


def test_an_owners_freeze_goes_before_agents_that_freeze_themselves(tmp_path, new_database):
    with ProcessGate(tmp_path / "gate", database_url=new_database()) as gate, ExitStack() as stack:
        account, address = gate.first_account(), urlsplit(gate.url)
        first, revoked, *others = agents = [account.agent() for _ in range(22)]
        account.owner.revoke(revoked.id)
        for agent in agents:
            ok(agent.call("GET", "/v1/budget"))

        def send(key, path):
            link = stack.enter_context(socket.create_connection((address.hostname, address.port)))
            head = f"POST {path} HTTP/1.1\r\nhost: gate\r\nauthorization: Bearer {key}\r\n"
            link.sendall(f"{head}connection: close\r\ncontent-length: 0\r\n\r\n".encode())
            return link

        def let_them_queue():
            for _ in range(10):  # a read is answered once what came before it has been taken in
                account.owner.account()

        with writes_held_up(gate):
            for crowd in ([first], [revoked] * 500, others):
                links = [send(each.key, f"/v1/credentials/{each.id}/freeze") for each in crowd]
                let_them_queue()
            links.append(send(account.owner_key, "/v1/account/freeze"))
            let_them_queue()
        for link in links:
            with link.makefile("rb") as reply:
                assert json.loads(reply.read().partition(b"\r\n\r\n")[2])["changed"]

        (owners,) = entries_of_kind(account, "account_frozen")
        ahead = [
            e for e in entries_of_kind(account, "credential_frozen") if e["seq"] < owners["seq"]
        ]
        assert {entry["credential_id"] for entry in ahead} <= {first.id}
