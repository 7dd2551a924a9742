import json

import pytest

from policy_service.gate.engine.signer import Keyring
from spendgate import jws
from spendgate.models import KeySet, PublicKey
from spendgate.trust import HANDOVER_GRACE_S, TrustedKeys
from tests.audit.ledgers import Ledger, save_keys, signer_of, stranger
from tests.cli.running import invoke
from tests.support.gates import PURCHASE
from tests.upkeep.folders import execute, leave_unsigned_denials, upkeep

ROTATED = {"kind": "signing_key_rotated", "by": "operator"}


def rotate(gate):
    upkeep(gate, "rotate-signing-key", "--yes", "--json").json()


def only(signer):
    return TrustedKeys([signer.key.verify_key])


def test_agents_carry_on_and_any_key_verifies_every_ledger(own_gate):
    account, idle = own_gate.first_account(), own_gate.new_account()
    agent, signers = account.agent(), [signer_of(own_gate)]
    pin = signers[0].public_key
    running = [agent.sdk(), agent.sdk(public_key=pin)]
    receipts = [sdk.authorize_spend(**PURCHASE) for sdk in running]
    since = account.owner.checkpoint()
    for _ in range(2):
        rotate(own_gate)
        signers.append(signer_of(own_gate))
    receipts += [sdk.authorize_spend(**PURCHASE) for sdk in [*running, agent.sdk(public_key=pin)]]

    assert [key.x for key in account.owner.key_set().keys] == [s.public_key for s in signers[::-1]]
    assert not own_gate.folder.next_signing_key.exists()
    ledger, kept = Ledger.of(account), [("journal", each.jws) for each in receipts]
    for trusted in [ledger.trusted, *map(only, signers)]:
        assert ledger.but(trusted=trusted).verify(since=since, receipts=kept).allows == 5
    assert Ledger.of(idle).but(trusted=only(signers[-1])).verify().account == idle.name
    assert upkeep(own_gate, "check").code == 0


def test_an_old_receipt_verifies_and_a_new_proof_dates_it(own_gate, tmp_path):
    account, pin = own_gate.first_account(), signer_of(own_gate).public_key
    sdk = account.agent().sdk()

    def proof_of(receipt, name):
        (tmp_path / name).write_text(upkeep(own_gate, "receipt", "proof", receipt.receipt_id).out)
        return "--proof", tmp_path / name

    def doubts(receipt, *options):
        return invoke("receipt", "verify", receipt.jws, "--json", *options).json()["not_proved"]

    old = sdk.authorize_spend(**PURCHASE)
    old_proof = proof_of(old, "old")
    rotate(own_gate)
    new, keys = sdk.authorize_spend(**PURCHASE), ("--keys", save_keys(account, tmp_path / "keys"))
    assert "retired" in doubts(old, *keys)[-1]
    assert "retired" in doubts(old, *keys, *old_proof)[-1]
    assert doubts(old, *keys, *proof_of(old, "fresh")) == []
    assert doubts(new, f"--public-key={pin}", *proof_of(new, "new")) == []


def test_a_retired_key_cannot_sign_later_entries(own_gate):
    account = own_gate.first_account()
    account.agent().ask()
    before = Ledger.of(account)
    rotate(own_gate)
    after, thief, allow = Ledger.of(account), stranger(), before.claims(-1)
    stolen, late_s = before.but(trusted=after.trusted), allow["iat"] + 10 * HANDOVER_GRACE_S
    late = allow | {"iat": late_s, "exp": late_s + 60}

    assert "now retired" in " ".join(stolen.verify().unproved)
    assert after.but(signer=before.signer).then(late).fault()[:2] == (2, len(after))
    assert stolen.then(late).fault()[:2] == (2, len(before))
    assert stolen.then(ROTATED | {"public_key": thief.public_key}).fault()[:2] == (2, len(before))
    back = after.then(ROTATED | {"iat": late_s, "public_key": before.signer.public_key})
    assert back.fault()[:2] == (2, len(after))
    with pytest.raises(jws.BadSignature, match="retired"):
        after.trusted.verify(before.signer.sign(late).decode())

    # The thief's own key signs every entry, and the retired one only the checkpoint.
    opened = thief.sign(before.claims(0) | {"public_key": thief.public_key}).decode()
    forged = stolen.but(entries=[opened], signer=thief).then(
        *map(before.claims, range(1, len(before))),
        late,
        ROTATED | {"iat": late_s, "public_key": before.signer.public_key},
    )
    check, _, detail = stolen.sealed(forged.entries).fault()
    assert (check, "retired" in detail) == (6, True)


def test_a_pin_follows_only_the_first_true_handover():
    first, second, thief = stranger(), stranger(), stranger()

    def handover(signer, public_key):
        return KeySet(keys=[PublicKey.of(second.public_key, signer.hand_over(public_key, 1))])

    assert len(only(first).following(handover(thief, thief.public_key)).by_id) == 1
    assert len(only(first).following(handover(first, "not a key")).by_id) == 1
    known = only(first).following(handover(first, second.public_key))
    known = known.following(handover(first, thief.public_key))
    assert list(known.by_id.values()) == [first.key.verify_key, second.key.verify_key]


@pytest.mark.parametrize("published", [False, True])
def test_a_rotation_cut_short_is_finished_at_the_next_start(own_gate, published):
    own_gate.first_account().agent().ask()
    own_gate.stop()
    database, old = own_gate.folder.database, signer_of(own_gate)
    new = Keyring(own_gate.folder).begin_rotation()
    if published:
        handover = old.hand_over(new.public_key, int(own_gate.clock()))
        execute(database, "INSERT INTO signing_keys VALUES (2, ?, ?)", new.public_key, handover)
    leave_unsigned_denials(database)
    refused = upkeep(own_gate, "backup", "--out", database.with_name("backup"))
    assert (refused.code, "being rotated" in refused.err) == (3, True)
    own_gate.clock.advance(10 * HANDOVER_GRACE_S)
    own_gate.start()

    assert json.loads(own_gate.folder.signing_key.read_text())["x"] == new.public_key
    ledger = Ledger.of(own_gate.first_account())
    assert ledger.last(**ROTATED)["public_key"] == new.public_key
    assert ledger.verify().allows == 1


def test_a_rotation_after_a_step_back_and_its_correction_frees_nothing(own_gate):
    agent = own_gate.first_account().agent(daily_max_minor=100)
    assert agent.codes() == []
    own_gate.clock.advance(-3 * 86400)
    assert agent.codes() == ["daily_cap_exceeded"]
    own_gate.clock.advance(3 * 86400)
    own_gate.call(
        own_gate.operator_key, "POST", "/v1/operator/signing_key/rotate"
    ).raise_for_status()
    assert agent.codes() == ["daily_cap_exceeded"]
