import json

import jwt
import pytest

from policy_service.folder import CannotStart, DataFolder, Given
from tests.api.checks import checked_entries, ok
from tests.cli.running import invoke
from tests.replicas.fleet import ask, serving_together
from tests.support.gates import ProcessGate, ThreadGate
from tests.upkeep.folders import upkeep


def new_key():
    return invoke("make-signing-key").out.strip()


def thread_gate(path, *given):
    gate = ThreadGate(path)
    gate.folder = DataFolder(path, Given(*given))
    return gate


def assert_signed_by(public_key, reply):
    key = jwt.PyJWK({"kty": "OKP", "crv": "Ed25519", "x": public_key})
    assert jwt.decode(ok(reply)["receipt"], key, ["EdDSA"], leeway=5)["decision"] == "allow"


def test_replicas_that_share_a_folder_follow_a_rotation(replicas):
    account = replicas[0].new_account()
    agent = account.agent(daily_max_minor=1000)
    old = account.owner.key_set().keys[0].x
    for gate in replicas:
        assert_signed_by(old, ask(gate, agent))
    new = upkeep(replicas[0], "rotate-signing-key", "--json").json()["keys"][0]["x"]
    assert new != old
    for gate in replicas:
        assert_signed_by(new, ask(gate, agent))
    checked_entries(account)


def test_keys_from_variables_sign_rotate_and_are_never_written(postgres, tmp_path):
    url, old, new = postgres.new_database(), new_key(), new_key()
    keys = {"SPENDGATE_SIGNING_KEY": old, "SPENDGATE_NEXT_SIGNING_KEY": new}
    gates = [ProcessGate(tmp_path / name, database_url=url, **keys) for name in "ab"]
    with serving_together(gates):
        assert sum(gate.folder.owner_key.exists() for gate in gates) == 1
        agent = gates[0].new_account().agent()
        assert_signed_by(json.loads(old)["x"], ask(gates[1], agent))
        assert upkeep(gates[0], "rotate-signing-key").code == 0
        for gate in gates:
            assert_signed_by(json.loads(new)["x"], ask(gate, agent))
        again = upkeep(gates[1], "rotate-signing-key")
        assert again.code == 3 and "in use already" in again.err
        stored = "".join(path.read_text() for path in tmp_path.glob("[ab]/*"))
        assert json.loads(old)["d"] not in stored and json.loads(new)["d"] not in stored

    with pytest.raises(CannotStart, match="SPENDGATE_SIGNING_KEY is not the key of this gate"):
        thread_gate(tmp_path / "a", url, old).start()
    with thread_gate(tmp_path / "a", url, new) as gate:
        assert_signed_by(json.loads(new)["x"], ask(gate, agent))
        refused = upkeep(gate, "rotate-signing-key")
        assert refused.code == 3 and "SPENDGATE_NEXT_SIGNING_KEY" in refused.err


def test_a_replica_without_the_new_key_fails_closed_until_it_has_it(postgres, tmp_path):
    url = postgres.new_database()
    with ThreadGate(tmp_path / "a", database_url=url) as first:
        second = ThreadGate(tmp_path / "b", database_url=url)
        with pytest.raises(CannotStart, match=r"signing\.key is missing"):
            second.start()
        second.folder.signing_key.write_bytes(first.folder.signing_key.read_bytes())
        with second:
            agent = first.new_account().agent()
            assert upkeep(first, "rotate-signing-key").code == 0
            assert ask(second, agent).status_code == 503
            assert second.http.get("/readyz").status_code == 503
            second.folder.signing_key.write_bytes(first.folder.signing_key.read_bytes())
            ok(ask(second, agent))


@pytest.mark.parametrize("text", ["hunter2", '{"d": "hunter2"}', '{"d": 2}', '["hunter2"]'])
def test_a_malformed_key_is_named_and_not_shown(tmp_path, text):
    with pytest.raises(CannotStart, match="SPENDGATE_SIGNING_KEY is not an Ed25519") as refusal:
        thread_gate(tmp_path, None, text).start()
    assert "hunter2" not in str(refusal.value)


def test_a_next_key_needs_a_current_one(tmp_path):
    with pytest.raises(CannotStart, match="needs SPENDGATE_SIGNING_KEY"):
        thread_gate(tmp_path, None, None, new_key()).start()
