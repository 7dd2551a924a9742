import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from policy_service.folder import CannotStart
from spendgate import Gate, SpendDenied, jws
from tests.audit.ledgers import Ledger, signer_of
from tests.support.gates import PURCHASE, Account, ThreadGate
from tests.upkeep.folders import execute, leave_unsigned_denials, upkeep


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup"


@pytest.fixture
def restored(tmp_path):
    return ThreadGate(tmp_path / "restored")


def test_a_backup_under_load_is_whole(own_gate, backup, restored):
    agent, done = own_gate.first_account().agent(daily_max_minor=10**9), Event()

    def spend():
        while not done.is_set():
            assert agent.codes() == []

    assert agent.codes() == []
    with ThreadPoolExecutor(2) as pool:
        spenders = [pool.submit(spend) for _ in range(2)]
        try:
            ran, checked = upkeep(own_gate, "backup", "--out", backup), upkeep(own_gate, "check")
        finally:
            done.set()
    assert [each.exception() for each in spenders] == [None, None]
    assert (ran.code, checked.code, backup.stat().st_mode & 0o777) == (0, 0, 0o600)
    assert upkeep(restored, "restore", backup).code == 0
    assert upkeep(restored, "check").code == 0


def test_a_restore_trusts_as_little_as_it_can(own_gate, backup, restored):
    account, other = own_gate.first_account(), own_gate.new_account()
    agent = account.agent("shopper")
    old_keys = [account.owner.issue_key(role).key for role in ("auditor", "responder")]
    revoked = account.owner.issue_key("owner")
    account.owner.revoke_key(revoked.key_id)
    early = agent.ask().json()
    before = Ledger.of(account)
    assert upkeep(own_gate, "backup", "--out", backup).code == 0
    lost, later_checkpoint = agent.ask().json()["receipt"], account.owner.checkpoint()

    issued = upkeep(restored, "restore", backup, "--json").json()["keys"]
    assert [key["role"] for key in issued["default"]] == ["owner", "auditor", "responder"]
    old_secret = jws.encode(bytes(before.signer.key))
    assert not any(old_secret in path.read_bytes() for path in restored.folder.path.iterdir())
    with restored, Gate(restored.url, agent.key, public_key=before.signer.public_key) as sdk:
        for key in [account.owner_key, other.owner_key, revoked.key, *old_keys]:
            assert restored.call(key, "GET", "/v1/ledger/checkpoint").status_code == 401
        assert signer_of(restored).public_key != before.signer.public_key
        with pytest.raises(SpendDenied, match="frozen"):
            sdk.authorize_spend(**PURCHASE)
        again = restored.first_account()
        again.owner.unfreeze("shopper")
        assert sdk.authorize_spend(**PURCHASE).remaining == 3
        after = Ledger.of(again).but(trusted=before.trusted)
        assert Ledger.of(Account(restored, other.name, issued[other.name][0]["key"])).verify()
        assert upkeep(restored, "receipt", "proof", early["receipt_id"]).code == 0

    first = after.claims(len(before))
    assert (first["kind"], first["checkpoint"]) == ("ledger_restored", before.checkpoint)
    assert first["iss"] != before.claims(0)["iss"]
    proved = after.verify(since=before.checkpoint, receipts=[("journal", early["receipt"])])
    assert f"the restore at entry {len(before)}" in proved.unproved[0]
    check, _, detail = after.fault(since=later_checkpoint)
    assert (check, "restore" in detail) == (7, True)
    check, _, detail = after.fault(receipts=[("journal", lost)])
    assert (check, "restore" in detail) == (8, True)


def test_a_restore_adds_nothing_to_the_old_origin(own_gate, backup, restored):
    account = own_gate.first_account()
    account.agent()
    before = Ledger.of(account)
    own_gate.stop()
    leave_unsigned_denials(own_gate.folder.database)
    assert upkeep(own_gate, "backup", "--out", backup).code == 0
    assert upkeep(restored, "restore", backup).code == 0
    with restored:
        after = Ledger.of(restored.first_account())
    assert after.last(kind="ledger_restored")["checkpoint"] == before.checkpoint
    counted = "SELECT count(*) FROM entries WHERE topic = 'denials_counted'"
    assert execute(restored.folder.database, counted) == [(1,)]


def test_mistakes_are_refused_and_lose_nothing(own_gate, backup, restored, tmp_path):
    def refused(gate, *args):
        ran = upkeep(gate, *args)
        assert ran.code == 3
        return ran.err

    assert upkeep(own_gate, "backup", "--out", backup).code == 0
    saved, key = backup.read_bytes(), own_gate.folder.signing_key.read_bytes()
    assert "exists" in refused(own_gate, "backup", "--out", backup)
    assert "serving" in refused(own_gate, "restore", backup)
    assert own_gate.folder.serving() is not None
    own_gate.stop()
    assert "holds signing.key" in refused(own_gate, "restore", backup)
    for content in (saved[: len(saved) // 2], b"", b"text", own_gate.folder.database.read_bytes()):
        (tmp_path / "bad").write_bytes(content)
        assert "is damaged" in refused(restored, "restore", tmp_path / "bad")
        assert not restored.folder.database.exists()
    assert (backup.read_bytes(), own_gate.folder.signing_key.read_bytes()) == (saved, key)

    shutil.copyfile(backup, own_gate.folder.database)
    with pytest.raises(CannotStart, match="spendgate restore"):
        own_gate.start()
