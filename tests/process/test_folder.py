"""What the gate keeps on disk, and when it refuses to start."""

import json
import os
import signal
import stat
import subprocess

import jwt
import pytest
from nacl.signing import SigningKey

from policy_service.folder import CannotStart
from policy_service.gate.engine.signer import write_signing_key
from tests.api.checks import claims_of, ledger, ok
from tests.support.gates import SPENDGATE, ProcessGate, clean_environment


def refusal_to_serve(folder):
    command = [SPENDGATE, "serve", "--data-dir", str(folder.path), "--port", "0"]
    environment = clean_environment(COLUMNS=1000)
    ended = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert ended.returncode != 0
    return ended.stderr


def stored_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.path.iterdir())


def test_a_second_gate_on_the_folder_refuses_to_start_and_disturbs_nothing(gate, agent):
    serving = gate.folder.serving()
    assert "Another gate is serving" in refusal_to_serve(gate.folder)
    assert gate.folder.serving() == serving
    assert agent.codes() == []


def test_the_key_files_have_their_stated_form(gate):
    private = json.loads(gate.folder.signing_key.read_text())
    [public] = ok(gate.http.get("/.well-known/jwks.json"))["keys"]
    token = jwt.encode({"a": 1}, jwt.PyJWK(private).key, "EdDSA")
    assert jwt.decode(token, jwt.PyJWK(public), ["EdDSA"]) == {"a": 1}
    assert "d" not in public
    [owner_key] = gate.folder.owner_key.read_text().splitlines()
    assert ok(gate.call(owner_key, "GET", "/v1/account"))["name"] == "default"


def test_no_key_or_query_is_stored_and_no_private_text_is_in_the_ledger(gate, account, agent):
    rotated = account.owner.rotate_key(account.owner.issue_key("auditor", label="a-label").key_id)
    for host in ("api.example.com", "other.example"):
        agent.ask(url=f"https://{host}/a-path?token=a-query#a-fragment", memo="a-memo")
    agent.ask(url="https://user:a-password@api.example.com/")
    account.owner.freeze(reason="a-reason")
    stored, entries = stored_bytes(gate.folder), str(ledger(account))
    for text in ("a-path", "a-memo", "a-reason", "a-label"):
        assert text.encode() in stored and text not in entries
    secrets = [key.rpartition("_")[2] for key in (account.owner_key, agent.key, rotated.key)]
    for text in ("a-query", "a-fragment", "a-password", *secrets):
        assert text.encode() not in stored and text not in entries


def test_files_are_private_and_sigterm_leaves_one_database_without_erased_text(tmp_path):
    gate = ProcessGate(tmp_path / "gate")
    umask = os.umask(0)
    try:
        gate.start()
    finally:
        os.umask(umask)
    with gate.closing:
        account = gate.first_account()
        agent = account.agent()
        erased, _ = (ok(agent.ask(memo=memo)) for memo in ("erased-memo", "kept-memo"))
        account.owner.erase_text(claims_of(erased["receipt"])["seq"])
        assert stat.S_IMODE(gate.folder.path.stat().st_mode) == 0o700
        assert {stat.S_IMODE(each.stat().st_mode) for each in gate.folder.path.iterdir()} == {0o600}
        gate.process.terminate()
        assert gate.process.wait(30) in (0, -signal.SIGTERM)
    left = {each.name for each in gate.folder.path.iterdir() if each.suffix != ".lock"}
    assert left == {"spendgate.db", "signing.key", "owner.key", "reserve"}
    assert b"kept-memo" in stored_bytes(gate.folder)
    assert b"erased-memo" not in stored_bytes(gate.folder)


def test_a_missing_or_different_signing_key_is_refused_and_never_replaced(own_gate):
    agent = own_gate.new_account().agent()
    own_gate.stop()
    path = own_gate.folder.signing_key
    right = path.read_bytes()

    path.unlink()
    assert "signing.key is missing" in refusal_to_serve(own_gate.folder)
    assert not path.exists()

    write_signing_key(path, SigningKey.generate())
    for wrong in (path.read_bytes(), b"", b"[]", b'{"d": 7}', b"\xff", right[:-10]):
        path.write_bytes(wrong)
        with pytest.raises(CannotStart, match=r"signing\.key is not"):
            own_gate.start()
        assert path.read_bytes() == wrong

    path.write_bytes(right)
    own_gate.start()
    assert agent.codes() == []


def test_a_missing_database_does_not_cost_the_owner_key(own_gate):
    own_gate.stop()
    owner_key = own_gate.folder.owner_key.read_text()
    own_gate.folder.database.rename(own_gate.folder.path / "moved.db")
    with pytest.raises(CannotStart):
        own_gate.start()
    assert own_gate.folder.owner_key.read_text() == owner_key


def test_erased_text_leaves_the_disk_while_the_gate_runs(own_gate):
    account = own_gate.new_account()
    allow = ok(account.agent().ask(memo="erased-memo"))
    account.owner.erase_text(claims_of(allow["receipt"])["seq"])
    assert b"erased-memo" not in stored_bytes(own_gate.folder)
