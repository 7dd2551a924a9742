"""Verifying an export.

1. The export is whole and every entry is well formed.
2. Every entry is signed by the key then in use, which a trusted key vouches for.
3. The entries are of one ledger, with no gap, repeat or reordering.
4. Every entry was made by a live key whose role may make it.
5. Every decision follows from the policy, caps and stops then in force.
6. The signed checkpoint covers exactly these entries.
7. The ledger extends the earlier checkpoint, if one is given.
8. Every kept receipt is in the ledger, if any are given.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from nacl.signing import VerifyKey

from ledger.merkle import HASH_BYTES
from ledger.note import BadNote, Checkpoint
from policy_service.audit.files import Export
from policy_service.audit.findings import Check, Finding
from policy_service.audit.kept import KeptReceipts
from policy_service.audit.replay import Replay
from policy_service.rules.entries import Entry
from spendgate import jws
from spendgate.trust import TrustedKeys


@dataclass(frozen=True)
class Proved:
    account: str
    checkpoint: Checkpoint
    last_entry_s: int
    allows: int
    denies: int
    kept_receipts: int
    passed: list[Check]
    unproved: list[str]
    """What a pass does not show, in words."""


def verify(
    export: Export,
    *,
    trusted: TrustedKeys,
    since: str | None = None,
    receipts: Iterable[tuple[str, str]] | None = None,
    on_entry: Callable[[Entry], object] = lambda _: None,
) -> Proved:
    """Raises a `Finding` at the first fault. What `on_entry` saw counts only once this returns."""
    replay = Replay(trusted)
    kept = KeptReceipts(receipts or ())
    since_size = _stated_size(since)
    at_since = None
    outcomes: Counter[str] = Counter()
    breaks = []
    allows_ahead = last_s = 0

    # 1 to 5
    for entry, hashes in replay.entries(export.entries()):
        if entry["kind"] == "decision":
            outcomes[entry["decision"]] += 1
            allows_ahead += entry.get("exp", entry["iat"]) < entry["iat"]
        elif entry["kind"] == "ledger_restored":
            breaks.append(
                f"What happened between the backup and the restore at entry {entry['seq']}."
            )
        elif entry["iat"] < last_s:
            breaks.append(_step_back(entry["seq"], last_s, entry["iat"]))
        last_s = entry["iat"]
        if entry["seq"] + 1 == since_size:
            at_since = replay.checkpoint()
        kept.tick_off(hashes[:HASH_BYTES])
        on_entry(entry)
    keys = [jws.parse_public_key(key) for key in replay.public_keys]

    # 6
    checkpoint = _opened(export.checkpoint(), keys[-1:], Check.CHECKPOINT)
    _check_covers(checkpoint, replay.checkpoint())
    _check_in_office(trusted, keys[-1], replay.state.iat_s)
    passed = [check for check in Check if check.number <= Check.CHECKPOINT.number]

    # 7
    if since is not None:
        earlier = _opened(since, [*keys, *trusted.by_id.values()], Check.SINCE)
        _check_extends(replay, earlier, at_since)
        passed.append(Check.SINCE)

    # 8
    if receipts is not None:
        kept.check_none_missing(replay, TrustedKeys([*keys, *trusted.by_id.values()]))
        passed.append(Check.RECEIPTS)

    unproved = [
        f"The facts behind {count:,} decisions that {why}."
        for why, count in replay.decisions.doubts.items()
    ]
    unproved += breaks
    if jws.key_id(keys[-1]) in trusted.retired:
        unproved.append("That the export is recent: it ends under a key that is now retired.")
    if allows_ahead:
        unproved.append(
            f"That {allows_ahead:,} allows kept to their caps in real time: ledger time, on which "
            "caps run, was ahead of the gate's clock."
        )
    if since_size != checkpoint.size:
        unproved.append(_open_to_rewriting(since_size, kept.count))
    unproved += [
        "That the holder of each key asked for the entries in its name: only the gate signs.",
        "That nothing followed this checkpoint, or that the gate's clock was right.",
        "That agents asked the gate before every payment, or paid no more than they asked for.",
    ]
    state = replay.state
    return Proved(
        state.name,
        checkpoint,
        state.iat_s,
        outcomes["allow"],
        outcomes["deny"],
        kept.count,
        passed,
        unproved,
    )


def _step_back(seq: int, from_s: int, to_s: int) -> str:
    before, after = (f"{datetime.fromtimestamp(s, UTC):%Y-%m-%d %H:%M:%S}" for s in (from_s, to_s))
    return (
        f"That caps held in real time around entry {seq}: the gate's clock went back there, "
        f"from {before} to {after} UTC."
    )


def _open_to_rewriting(since_size: int | None, kept_receipts: int) -> str:
    """A checkpoint holds only the entries before it, and a receipt only itself."""
    doubt = "That the signing key's holder has not rewritten history"
    if since_size is not None:
        doubt += f" from entry {since_size} on"
    if kept_receipts:
        return f"{doubt}, other than the kept receipts."
    return f"{doubt}: give --since or --receipts." if since_size is None else f"{doubt}."


def _stated_size(note: str | None) -> int | None:
    """Only says where to look. The note is believed once the ledger has shown its keys."""
    try:
        return None if note is None else Checkpoint.unverified(note).size
    except BadNote as error:
        raise Finding(Check.SINCE, f"the checkpoint is refused: {error}") from None


def _opened(note: str, keys: list[VerifyKey], check: Check) -> Checkpoint:
    try:
        return Checkpoint.open(note, keys)
    except BadNote as error:
        raise Finding(check, f"the checkpoint is refused: {error}") from None


def _check_covers(signed: Checkpoint, found: Checkpoint) -> None:
    if signed.origin != found.origin:
        raise Finding(Check.CHECKPOINT, f"it is of the ledger {signed.origin}, not {found.origin}")
    if signed.size != found.size:
        detail = f"it covers {signed.size:,} entries, and the file has {found.size:,}"
        raise Finding(Check.CHECKPOINT, detail, min(signed.size, found.size))
    if signed.root != found.root:
        raise Finding(Check.CHECKPOINT, "its root is that of other entries, so the ledger forked")


def _check_in_office(trusted: TrustedKeys, key: VerifyKey, last_entry_s: int) -> None:
    """Or a retired key's thief could sign entries with another key, and hand over to it last."""
    try:
        trusted.check_in_office(jws.key_id(key), {"iat": last_entry_s})
    except jws.BadSignature as error:
        raise Finding(Check.CHECKPOINT, f"the checkpoint is refused: {error}") from None


def _check_extends(replay: Replay, earlier: Checkpoint, found: Checkpoint | None) -> None:
    if earlier == found:
        return
    if earlier.origin not in replay.origins:
        detail = f"the earlier checkpoint is of another ledger, {earlier.origin}"
    elif earlier.origin != replay.state.origin and (not found or found.origin != earlier.origin):
        detail = f"a restore from a backup lost some of the {earlier.size:,} entries that it covers"
    elif found is None:
        detail = (
            f"it covers {earlier.size:,} entries and the export has {replay.state.size:,}, "
            "so the ledger was shortened or the export is the older of the two"
        )
    else:
        detail = f"the first {earlier.size:,} entries are not those that it covers: a fork"
    raise Finding(Check.SINCE, detail)
