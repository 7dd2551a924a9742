"""Exports that were changed after the gate signed them."""

import json

import pytest

from policy_service.audit import signatures
from spendgate import jws
from spendgate.trust import TrustedKeys
from tests.audit.ledgers import Ledger, stranger


def changed(token, **changes):
    header, _, signature = token.split(".")
    payload = jws.encode(json.dumps(jws.unverified_claims(token) | changes).encode()).decode()
    return f"{header}.{payload}.{signature}"


def spliced(ledger, start, end, *entries):
    return ledger.but(entries=[*ledger.entries[:start], *entries, *ledger.entries[end:]])


def kept(*tokens):
    return [(f"line {number}", token) for number, token in enumerate(tokens, 1)]


def test_an_honest_ledger_passes(honest):
    proved = honest.verify()
    assert [check.number for check in proved.passed] == [1, 2, 3, 4, 5, 6]
    assert (proved.allows, proved.denies, proved.checkpoint.size) == (5, 1, len(honest))


def test_a_change_to_any_entry_is_caught_there(honest):
    for seq, token in enumerate(honest.entries):
        forged = changed(token, iat=honest.claims(seq)["iat"] + 1)
        assert spliced(honest, seq, seq + 1, forged).fault()[:2] == (2, seq)


def test_any_dropped_repeated_or_swapped_entry_is_caught_there(honest):
    for seq, token in enumerate(honest.entries[:-1]):
        assert spliced(honest, seq, seq + 1).fault()[:2] == (3, seq)
        assert spliced(honest, seq, seq, token).fault()[:2] == (3, seq + 1)
        assert spliced(honest, seq, seq + 2, honest.entries[seq + 1], token).fault()[:2] == (3, seq)


def test_a_cut_tail_does_not_match_the_checkpoint(honest):
    assert honest.but(entries=honest.entries[:-2]).fault()[:2] == (6, len(honest) - 2)
    assert honest.but(checkpoint="").fault()[:2] == (1, None)
    assert honest.but(entries=[], checkpoint="").fault()[0] == 1


def test_nothing_may_hide_after_the_checkpoint(honest):
    assert honest.but(checkpoint=honest.checkpoint + honest.entries[-1]).fault()[0] == 6
    padded = honest.checkpoint + " " * 2**20 + honest.entries[-1]
    assert honest.but(checkpoint=padded).fault()[0] == 1


def test_a_tail_cut_by_the_operator_needs_something_kept(honest):
    cut = honest.sealed(honest.entries[:-1])
    assert cut.verify().allows == 4
    check, _, detail = cut.fault(since=honest.checkpoint)
    assert (check, "shortened" in detail) == (7, True)
    assert cut.fault(receipts=kept(honest.entries[-1]))[:2] == (8, len(cut))


def test_a_fork_is_caught_by_a_checkpoint_or_a_receipt(honest):
    fork = honest.sealed(honest.entries[:-1]).then(honest.claims(-1) | {"amount": "0.01"})
    assert fork.verify().allows == 5
    assert fork.but(checkpoint=honest.checkpoint).fault()[0] == 6
    check, _, detail = fork.fault(since=honest.checkpoint)
    assert (check, "fork" in detail) == (7, True)
    check, seq, detail = fork.fault(receipts=kept(*honest.entries[-2:]))
    assert (check, seq) == (8, len(honest) - 1)
    assert "line 2" in detail
    assert "rewritten" in detail


def test_every_earlier_checkpoint_is_extended(honest):
    for size in range(1, len(honest) + 1):
        since = honest.sealed(honest.entries[:size]).checkpoint
        assert honest.verify(since=since).passed[-1].number == 7


def test_it_says_how_much_history_could_have_been_rewritten(honest):
    def doubt(**options):
        return "".join(each for each in honest.verify(**options).unproved if "rewritten" in each)

    assert doubt().endswith("give --since or --receipts.")
    assert doubt(receipts=[]) == doubt()
    assert doubt(receipts=kept(honest.entries[-1])).endswith("other than the kept receipts.")
    assert doubt(since=honest.sealed(honest.entries[:3]).checkpoint).endswith("from entry 3 on.")
    assert doubt(since=honest.checkpoint) == ""


def test_nothing_of_another_account_passes(honest, agent):
    receipt = agent.ask().json()["receipt"]
    other = Ledger.of(agent.account)
    assert spliced(honest, 2, 3, other.entries[2]).fault()[:2] == (3, 2)
    assert honest.but(checkpoint=other.checkpoint).fault()[0] == 6
    assert honest.fault(since=other.checkpoint)[0] == 7
    assert honest.fault(receipts=kept(receipt))[0] == 8


def test_only_the_auditors_keys_are_trusted(honest):
    other = stranger()
    assert honest.but(trusted=TrustedKeys([other.key.verify_key])).fault()[:2] == (2, 0)
    outsider = honest.but(signer=other)
    assert outsider.then(honest.claims(-1)).fault()[:2] == (2, len(honest))
    assert outsider.sealed(honest.entries).fault()[0] == 6
    assert honest.fault(since=outsider.sealed(honest.entries).checkpoint)[0] == 7


def test_naming_a_trusted_key_as_successor_earns_no_trust(honest):
    other = stranger()
    opened = other.sign(honest.claims(0) | {"public_key": other.public_key}).decode()
    handover = {"kind": "signing_key_rotated", "by": "operator"}
    forged = honest.but(entries=[opened], signer=other)
    assert forged.then(handover | {"public_key": honest.signer.public_key}).fault()[0] == 6


@pytest.mark.parametrize("forged_seq", [100, 3900])
def test_the_first_forgery_in_a_large_export_is_named(honest, forged_seq):
    large = honest.then(*[honest.last(decision="deny") | {"amount": "1.50"}] * 4000)
    assert len(large.bytes()) > 2 * signatures._RUN_BYTES
    for seq, changes in [(forged_seq, {"amount": "1.75"}), (3950, {"seq": 0})]:
        large = spliced(large, seq, seq + 1, changed(large.entries[seq], **changes))
    assert large.fault()[:2] == (2, forged_seq)
