"""Following a live gate from a checkpoint that the auditor keeps."""

import time
from base64 import b64decode
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from nacl.signing import VerifyKey

from ledger.merkle import leaf_hash
from ledger.note import BadNote, Checkpoint
from ledger.proofs import frontier_before
from policy_service.audit.files import as_note, read_keys, read_small
from policy_service.folder import replacing
from spendgate import InvalidInput, Owner, RequestRefused, jws
from spendgate.models import KeySet, PublicKey
from spendgate.trust import HANDOVER_GRACE_S, TrustedKeys


class Alarm(Exception):
    """The gate has contradicted what it said before, or the auditor's clock."""


class Pins:
    """A folder of what the auditor has seen. `audit verify` takes its files as they are."""

    def __init__(self, path: Path, clock: Callable[[], float] = time.time) -> None:
        self.path = path
        self.keys = path / "jwks.json"
        self.checkpoint = path / "checkpoint.txt"
        self.evidence = path / "contradicting-checkpoint.txt"
        self._seen_at = path / "seen-at.txt"
        self._least_offset = path / "least-clock-offset.txt"
        self._clock = clock

    def begin(self, gate: Owner, trusted: TrustedKeys | None) -> Checkpoint:
        """Without `trusted`, the keys that the gate shows now are believed."""
        if self.checkpoint.exists():
            raise InvalidInput((str(self.path), "holds pins already; name a new folder"))
        asked_s = self._clock()
        note, published = gate.checkpoint(), gate.key_set()
        keys = trusted.following(published) if trusted else TrustedKeys.of(published)
        checkpoint = self._opened(note, keys)
        self.path.mkdir(parents=True, exist_ok=True)
        self._keep([key for key in published.keys if key.kid in keys.by_id], note, asked_s)
        return checkpoint

    def advance(self, gate: Owner, max_skew_s: int) -> tuple[Checkpoint, int]:
        """Check the gate against the pins, then move them on. Also returns the entries gained."""
        trusted, old, seen_at_s, least_offset_s = self._read()
        asked_s = self._clock()
        note, published = gate.checkpoint(), gate.key_set()
        keys = trusted.following(published)
        try:
            new = self._opened(note, keys)
            dates_s = range(seen_at_s - max_skew_s, int(self._clock()) + max_skew_s + 1)
            offsets_s = _check_extends(gate, old, new, dates_s)
            least_offset_s = _check_offsets(offsets_s, least_offset_s, max_skew_s)
        except Alarm:
            _write(self.evidence, note)
            raise
        gained = [key for key in published.keys if key.kid in keys.by_id.keys() - trusted.by_id]
        known = KeySet.model_validate_json(read_small(self.keys).decode("utf-8-sig")).keys
        self._keep(gained + known, note, asked_s)
        if least_offset_s is not None:
            _write(self._least_offset, f"{least_offset_s}\n")
        return new, new.size - old.size

    def _read(self) -> tuple[TrustedKeys, Checkpoint, int, int | None]:
        if not self.checkpoint.exists():
            raise InvalidInput((str(self.path), "holds no pins; run `spendgate audit init` first"))
        trusted = read_keys(self.keys)
        try:
            old = Checkpoint.open(as_note(read_small(self.checkpoint)), trusted.by_id.values())
            least_s = int(read_small(self._least_offset)) if self._least_offset.exists() else None
            return trusted, old, int(read_small(self._seen_at)), least_s
        except ValueError as error:
            raise InvalidInput((str(self.path), f"holds damaged pins: {error}")) from None

    def _opened(self, note: str, keys: TrustedKeys) -> Checkpoint:
        try:
            return Checkpoint.open(note, _in_office(keys, self._clock()))
        except BadNote as error:
            raise Alarm(f"The gate's checkpoint is refused: {error}.") from None

    def _keep(self, keys: list[PublicKey], note: str, seen_at_s: float) -> None:
        # In this order, a crash between files leaves pins that still agree with an honest gate.
        _write(self.keys, KeySet(keys=keys).model_dump_json(indent=2) + "\n")
        if not self._seen_at.exists():
            _write(self._seen_at, f"{int(seen_at_s)}\n")
        _write(self.checkpoint, note)
        _write(self._seen_at, f"{int(seen_at_s)}\n")


def _write(path: Path, text: str) -> None:
    if not path.exists() or path.read_bytes() != text.encode():
        with replacing(path) as file:
            file.write(text.encode())


def _in_office(keys: TrustedKeys, now_s: float) -> list[VerifyKey]:
    return [
        key
        for key_id, key in keys.by_id.items()
        if key_id not in keys.retired or now_s <= keys.retired[key_id].at_s + HANDOVER_GRACE_S
    ]


def _check_extends(gate: Owner, old: Checkpoint, new: Checkpoint, dates_s: range) -> list[int]:
    """Returns the offset of each adjustment of the clock among the new entries."""
    offsets_s: list[int] = []
    if new.origin != old.origin:
        raise Alarm(
            f"The ledger is now {new.origin}, not {old.origin}: the gate was restored from a "
            "backup, or this key is for another account."
        )
    if new.size < old.size:
        raise Alarm(f"The ledger was shortened, from {old.size:,} entries to {new.size:,}.")
    fork = Alarm(
        f"The ledger has forked: its first {old.size:,} entries are not those seen before."
    )
    if new.size == old.size:
        if new.root != old.root:
            raise fork
        return offsets_s
    try:
        proof = [b64decode(each) for each in gate.inclusion_proof(old.size, new.size).hashes]
        tree = frontier_before(old.size, new.size, proof)
        if tree.root() != old.root:
            raise fork
        # Growing the old tree to the signed root shows that these are the very entries.
        for token in islice(gate.entries(old.size), new.size - old.size):
            claims = jws.unverified_claims(token)
            _check_date(tree.size, int(claims["iat"]), dates_s)
            if claims["kind"] == "clock_adjusted":
                offsets_s.append(int(claims["offset_s"]))
            tree.append(leaf_hash(token.encode()))
    except (ValueError, LookupError, TypeError, RequestRefused) as error:
        raise Alarm(f"The gate cannot prove its own checkpoint: {error}") from None
    if tree.root() != new.root:
        raise Alarm("The gate's new entries are not those that its checkpoint covers.")
    return offsets_s


def _check_offsets(offsets_s: list[int], least_s: int | None, max_skew_s: int) -> int | None:
    """Returns the least offset so far.

    A clock that goes to and fro within the skew dates no entry wrongly. Yet each step back leaves
    ledger time further ahead, and so frees the caps early.
    """
    for offset_s in offsets_s:
        least_s = offset_s if least_s is None else min(least_s, offset_s)
        if offset_s - least_s > 2 * max_skew_s:
            raise Alarm(
                "The gate's clock was set back again and again, so ledger time has gained "
                f"{offset_s - least_s:,} s on it."
            )
    return least_s


def _check_date(seq: int, at_s: int, dates_s: range) -> None:
    if at_s < dates_s.start:
        raise Alarm(f"Entry {seq} is dated {dates_s.start - at_s:,} s too early for this clock.")
    if at_s >= dates_s.stop:
        raise Alarm(f"Entry {seq} is dated {at_s - dates_s[-1]:,} s too late for this clock.")
