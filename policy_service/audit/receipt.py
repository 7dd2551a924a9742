"""Checking one receipt, and its place in the ledger."""

from base64 import b64decode

from ledger.merkle import leaf_hash
from ledger.note import BadNote, Checkpoint
from ledger.proofs import check_inclusion
from policy_service.audit.findings import Check, Finding
from policy_service.audit.replay import parse_entry
from policy_service.rules.entries import Decision
from spendgate import jws
from spendgate.models import InclusionProof
from spendgate.trust import TrustedKeys


def verify_receipt(token: str, trusted: TrustedKeys) -> Decision:
    """An expired allow and a deny are genuine receipts too."""
    try:
        key_id = jws.verify(token, trusted.by_id).key_id
        entry = parse_entry(token.encode())
        trusted.check_in_office(key_id, entry)
    except jws.BadSignature as error:
        raise Finding(Check.SIGNATURES, str(error)) from None
    if entry["kind"] != "decision":
        raise Finding(Check.FORM, f"it is an entry of the kind {entry['kind']}, not a receipt")
    return entry


def verify_place(
    token: str, receipt: Decision, proof: InclusionProof, trusted: TrustedKeys
) -> Checkpoint:
    try:
        checkpoint = Checkpoint.open(proof.checkpoint or "", trusted.by_id.values())
    except BadNote as error:
        raise Finding(Check.CHECKPOINT, f"the proof's checkpoint is refused: {error}") from None
    try:
        hashes = [b64decode(each, validate=True) for each in proof.hashes]
        leaf = leaf_hash(token.encode())
        check_inclusion(leaf, receipt["seq"], checkpoint.size, checkpoint.root, hashes)
    except ValueError as error:
        detail = f"the proof does not place it in {checkpoint.origin}: {error}"
        raise Finding(Check.RECEIPTS, detail, receipt["seq"]) from None
    return checkpoint


def rests_on_retired_key(token: str, proof: InclusionProof | None, trusted: TrustedKeys) -> bool:
    """Whether a thief of a retired key could have made all this, with an earlier date."""
    if jws.verify(token, trusted.by_id).key_id not in trusted.retired:
        return False
    in_office = [key for key_id, key in trusted.by_id.items() if key_id not in trusted.retired]
    try:
        Checkpoint.open((proof and proof.checkpoint) or "", in_office)
    except BadNote:
        return True
    return False
