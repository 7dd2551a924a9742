"""Comparing a gate's tables with a replay of its ledgers."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import count, tee
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select

from policy_service.audit.findings import Finding
from policy_service.audit.replay import Replay
from policy_service.folder import DataFolder
from policy_service.gate.spending import hash_retry
from policy_service.rules.entries import Entry
from policy_service.store import accounts, entries, secrets, tables
from policy_service.store.database import database_of
from policy_service.store.transaction import Transaction
from policy_service.upkeep.errors import UpkeepFailed
from spendgate.models import KeySet, PublicKey
from spendgate.money import read_micros
from spendgate.trust import TrustedKeys

WHOLE_GATE = "(gate)"
"""Stands for the account in faults that belong to none."""

_MOST_FAULTS = 20
_secret = tables.table_of(tables.SecretRow).c
_SECRETS = select(_secret.key_id).where(_secret.account_id == bindparam("account"))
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
                    checked.append(Checked(head.name, head.size, faults[:_MOST_FAULTS]))
                return checked
        except database.errors as error:
            raise UpkeepFailed(f"Cannot read {database.name}: {error}.") from None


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
    try:
        for fault in _entry_faults(tx, head, replay):
            on_entry()
            if fault and len(faults) < _MOST_FAULTS:
                faults.append(fault)
        faults += accounts.differences(tx, head.account_id, replay.state)
    except Finding as finding:
        return [*faults, str(finding)]
    except (ValueError, TypeError, AttributeError) as error:  # SQLite stores any type anywhere
        return [*faults, f"a row is malformed: {error}"]
    held = Counter(key_id for (key_id,) in tx.rows(_SECRETS, account=head.account_id))
    for key_id in sorted(held.keys() | replay.state.keys.keys()):
        if held[key_id] != (issued := int(key_id in replay.state.keys)):
            faults.append(f"secrets: {key_id} has {held[key_id]}, and the ledger says {issued}")
    return faults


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
