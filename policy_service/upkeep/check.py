"""Comparing a gate's tables with a replay of its ledgers."""

from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import tee
from typing import Any, NamedTuple

from policy_service.audit.findings import Finding
from policy_service.audit.replay import Replay
from policy_service.folder import DataFolder
from policy_service.gate.spending import hash_retry
from policy_service.rules.entries import Entry
from policy_service.store import accounts, entries, secrets
from policy_service.store.database import Database
from policy_service.store.transaction import Transaction
from policy_service.upkeep.errors import UpkeepFailed
from spendgate import jws
from spendgate.money import read_micros
from spendgate.trust import TrustedKeys

_MOST_FAULTS = 20


class Checked(NamedTuple):
    account: str
    entries: int
    faults: list[str]


def check(folder: DataFolder, progress: Callable[[int, int], object]) -> list[Checked]:
    """Safe while the gate serves, since it only reads one snapshot."""
    with closing(Database(folder.database, read_only=True)) as database:
        try:
            with database.read() as tx:
                keys = [jws.parse_public_key(key.public_key) for key in secrets.signing_keys(tx)]
                heads = accounts.heads(tx)
                done, total = 0, sum(head.size for head in heads)
                checked = []
                for head in heads:
                    replay = Replay(TrustedKeys(keys))
                    faults: list[str] = []
                    try:
                        for fault in _entry_faults(tx, head, replay):
                            done += 1
                            progress(done, total)
                            if fault and len(faults) < _MOST_FAULTS:
                                faults.append(fault)
                        faults += accounts.differences(tx, head.account_id, replay.state)
                    except Finding as finding:
                        faults.append(str(finding))
                    checked.append(Checked(head.name, head.size, faults[:_MOST_FAULTS]))
                return checked
        except database.errors as error:
            raise UpkeepFailed(f"Cannot read {folder.database}: {error}.") from None


def _entry_faults(tx: Transaction, head: accounts.Head, replay: Replay) -> Iterator[str | None]:
    """For each entry, how the columns beside it disagree with it, if they do."""
    rows, again = tee(entries.every(tx, head.account_id))
    replayed = replay.entries(row.jws.encode() for row in rows)
    for (entry, hashes), row in zip(replayed, again, strict=True):
        expected = _columns(entry) | {"hashes": hashes}
        wrong = [name for name, value in expected.items() if getattr(row, name) != value]
        yield f"entries: row {row.seq} has the wrong {', '.join(wrong)}" if wrong else None


def _columns(entry: Entry) -> dict[str, Any]:
    columns = {
        "seq": entry["seq"],
        "at_s": entry["iat"],
        "topic": entry.get("decision", entry["kind"]),
        "credential_id": entry.get("credential_id"),
    }
    if entry["kind"] == "decision":
        columns["retry_hash"] = hash_retry(entry["credential_id"], entry["idempotency_key"])
        if entry["decision"] == "allow":
            columns["micros"] = read_micros(entry["amount"] or "0")
    return columns
