"""Comparing a gate's tables with a replay of its ledgers."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import count, islice, tee
from typing import NamedTuple

from sqlalchemy import select

from policy_service.audit.findings import Finding
from policy_service.audit.replay import Replay
from policy_service.folder import DataFolder, FolderBusy
from policy_service.gate.spending.decisions import hash_retry
from policy_service.gate.startup import prepared
from policy_service.rules.entries import Entry
from policy_service.store import accounts, differences, entries, secrets, tables
from policy_service.store.database import Database, UnusableDatabase
from policy_service.store.opening import database_of
from policy_service.store.transaction import Transaction
from policy_service.upkeep.errors import UpkeepFailed
from spendgate.models import KeySet, PublicKey
from spendgate.trust import TrustedKeys

WHOLE_GATE = "(gate)"
"""Stands for the account in faults that belong to none."""

_MOST_FAULTS = 20
_LOST_ACCOUNTS = select(tables.table_of(tables.EntryRow).c.account_id).except_(
    select(tables.table_of(tables.AccountRow).c.account_id)
)


class Checked(NamedTuple):
    account: str
    entries: int
    faults: list[str]


def check(folder: DataFolder, progress: Callable[[int, int], object]) -> list[Checked]:
    """Safe while the gate serves, since it only reads one snapshot."""
    with closing(database_of(folder, read_only=True)) as database:
        try:
            _bring_up_to_date(folder, database)
            with database.read() as tx:
                heads = accounts.heads(tx)
                trusted, gate_faults = _published_keys(tx)
                gate_faults += [
                    f"accounts: {account_id} has entries but no row"
                    for (account_id,) in tx.rows(_LOST_ACCOUNTS)
                ]
                checked = [Checked(WHOLE_GATE, 0, gate_faults)] if gate_faults else []
                done, total = count(1), sum(head.size for head in heads)
                for head in heads:
                    faults = _faults(tx, head, Replay(trusted), lambda: progress(next(done), total))
                    checked.append(Checked(head.name, head.size, faults))
                return checked
        except (database.errors, UnusableDatabase) as error:
            raise UpkeepFailed(
                f"Cannot read {database.name}: {str(error).removesuffix('.')}."
            ) from None


def _bring_up_to_date(folder: DataFolder, database: Database) -> None:
    """A file that an older version left is migrated, as by any command on a stopped gate."""
    try:
        database.require_up_to_date()
    except UnusableDatabase:
        if not database.shared:
            with suppress(FolderBusy), folder.held(), prepared(folder):
                return
        raise


def _published_keys(tx: Transaction) -> tuple[TrustedKeys, list[str]]:
    """Agents without a pin believe every published key, so each must follow from the first."""
    try:
        keys = [PublicKey.of(row.public_key, row.handover) for row in secrets.signing_keys(tx)]
    except (ValueError, TypeError):
        return TrustedKeys(), ["signing_keys: a row is malformed"]
    trusted = TrustedKeys.of(KeySet(keys=keys[:1])).following(KeySet(keys=keys[::-1]))
    strays = [key.x for key in keys if key.kid not in trusted.by_id]
    return trusted, [f"signing_keys: no key handed over to {stray}" for stray in strays]


def _faults(
    tx: Transaction, head: accounts.Head, replay: Replay, on_entry: Callable[[], object]
) -> list[str]:
    faults: list[str] = []
    ordered: dict[str, str] = {}
    destinations: set[str] = set()
    try:
        rows, again = tee(entries.every(tx, head.account_id))
        replayed = replay.entries(row.jws.encode() for row in rows)
        for (entry, hashes), row in zip(replayed, again, strict=True):
            on_entry()
            if wrong := list(_wrong_columns(row, entry, hashes, replay.state.time_s)):
                faults[_MOST_FAULTS:] = [f"entries: row {row.seq} has the wrong {', '.join(wrong)}"]
            if entry["kind"] in differences.RUN_ORDERS:
                ordered[entry["run_id"]] = differences.RUN_ORDERS[entry["kind"]]  # type: ignore[typeddict-item]
            elif "destination_id" in entry:
                destinations ^= {entry["destination_id"]}  # type: ignore[typeddict-item]
        found = differences.of_account(tx, head, replay.state, ordered, destinations)
        faults += islice(found, _MOST_FAULTS)
    except Finding as finding:
        faults.append(str(finding))
    except (ValueError, TypeError, AttributeError) as error:  # SQLite stores any type anywhere
        faults.append(f"a row is malformed: {error}")
    return faults


def _wrong_columns(
    row: entries.StoredEntry, entry: Entry, hashes: bytes, at_s: int
) -> Iterator[str]:
    """What became of an entry is known only at the ledger's end, and is compared there."""
    topic, credential_id, micros, open_until_s = entries.columns_of(entry)
    key = entry["idempotency_key"] if entry["kind"] == "decision" else None
    expected = {
        "seq": entry["seq"],
        "at_s": at_s,
        "topic": topic,
        "credential_id": credential_id,
        "retry_hash": hash_retry(credential_id, key),
        "micros": micros,
        "open_until_s": None if row.outcome.paid else open_until_s,
        "hashes": hashes,
    }
    return (name for name, value in expected.items() if getattr(row, name) != value)
