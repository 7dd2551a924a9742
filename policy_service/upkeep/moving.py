"""Moving a gate from SQLite to PostgreSQL. At no moment could both of them serve."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import partial

from ledger.merkle import Frontier
from ledger.note import Checkpoint
from policy_service.folder import DataFolder, sync_folder, write_secret
from policy_service.gate.startup import naming_faults
from policy_service.store import accounts, entries, secrets
from policy_service.store.copying import copy_rows
from policy_service.store.database import Database
from policy_service.store.opening import postgres_at
from policy_service.store.sqlite import MOVED_TABLE, Sqlite
from policy_service.store.transaction import Transaction
from policy_service.upkeep.errors import UpkeepFailed


def move_to_postgres(
    folder: DataFolder, url: str, progress: Callable[[int, int], object]
) -> dict[str, Checkpoint]:
    """Returns each account's ledger, the same in both. If cut short, it can be run again."""
    if not folder.database.exists():
        raise UpkeepFailed(f"{folder.path} holds no gate on SQLite.")
    folder.open()
    try:
        with closing(Sqlite(folder.database)) as source, closing(postgres_at(url)) as target:
            with naming_faults(source):
                moved_to = _moved_to(source)
                if moved_to is None:
                    source.migrate()
            if moved_to not in (None, target.name):
                raise UpkeepFailed(f"This gate was being moved to {moved_to}. Finish that move.")
            with naming_faults(target):
                ledgers = _copy(source, target, progress, resuming=moved_to is not None)
        write_secret(folder.database_place, target.name)
        folder.database.replace(folder.database.with_name(f"{folder.database.name}.moved"))
        sync_folder(folder.path)
        return ledgers
    except sqlite3.Error as error:
        raise UpkeepFailed(f"Cannot use {folder.database}: {error}.") from None
    finally:
        folder.close()


def _copy(
    source: Sqlite, target: Database, progress: Callable[[int, int], object], *, resuming: bool
) -> dict[str, Checkpoint]:
    target.migrate()
    with source.read() as old, target.write() as new:
        target.lock(new, None)
        ledgers = _ledgers(old)
        done, total = 0, sum(ledger.size for ledger in ledgers.values())

        def on_entries(more: int) -> None:
            nonlocal done
            progress(done := done + more, total)

        if not secrets.signing_keys(new):
            copy_rows(old, new, on_entries)
            if _ledgers(new) != ledgers:
                raise UpkeepFailed("The copy's ledgers differ from the original's; it was undone.")
        elif not resuming or not _origins(ledgers) <= _origins(_ledgers(new)):
            raise UpkeepFailed(f"The database {target.name} holds a gate. Name an empty one.")
        if not resuming:
            # Before the copy commits: a crash in between leaves neither able to serve.
            with source.write() as mark:
                mark.cursor.execute(f"CREATE TABLE {MOVED_TABLE} (place TEXT NOT NULL)")
                mark.cursor.execute(f"INSERT INTO {MOVED_TABLE} VALUES (?)", [target.name])
    return ledgers


def _moved_to(source: Sqlite) -> str | None:
    with source.read() as tx:
        if tx.cursor.execute(
            "SELECT 1 FROM sqlite_master WHERE name = ?", [MOVED_TABLE]
        ).fetchall():
            return str(tx.cursor.execute(f"SELECT place FROM {MOVED_TABLE}").fetchall()[0][0])
    return None


def _ledgers(tx: Transaction) -> dict[str, Checkpoint]:
    found = {}
    for head in accounts.heads(tx):
        root = Frontier.load(head.size, partial(entries.hashes, tx, head.account_id)).root()
        found[head.name] = Checkpoint(head.origin, head.size, root)
    return found


def _origins(ledgers: dict[str, Checkpoint]) -> set[str]:
    return {ledger.origin for ledger in ledgers.values()}
