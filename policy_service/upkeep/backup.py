"""A backup is one SQLite file: a snapshot of the database, with the signing key in a table."""

import asyncio
import secrets
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from policy_service.folder import FIRST_ACCOUNT, DataFolder, sync_folder, write_secret
from policy_service.gate.admin.signing_keys import change_signing_key, restore_ledger
from policy_service.gate.engine.signer import Keyring
from policy_service.gate.startup import naming_faults, open_gate
from policy_service.settings import Settings
from policy_service.store.copying import copy_rows
from policy_service.store.opening import postgres_at
from policy_service.store.sqlite import BACKUP_TABLE, Sqlite, read_only_uri, require_usable_version
from policy_service.upkeep.errors import UpkeepFailed
from spendgate.models import IssuedKey

_SIGNERS = """
    SELECT public_key FROM accounts
    UNION SELECT public_key FROM signing_keys WHERE number = (SELECT max(number) FROM signing_keys)
"""


def back_up(folder: DataFolder, out: Path) -> dict[str, int]:
    """Safe while the gate serves, since it only reads. Returns each account's ledger size."""
    if out.exists():
        raise UpkeepFailed(f"{out} exists. Name a new file, so that no backup is lost.")
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}.") as scratch:
        partial = Path(scratch) / "backup"
        partial.touch(mode=0o600)
        try:
            _snapshot(folder, partial)
            with closing(sqlite3.connect(partial)) as copy:
                signers = copy.execute(_SIGNERS).fetchall()
                keyring = Keyring(folder)
                if keyring.has_next_file or len(signers) > 1:
                    raise UpkeepFailed("The signing key is being rotated. Try again in a moment.")
                signing_key = keyring.signer(signers[0][0]).private_jwk()
                copy.execute("PRAGMA journal_mode = DELETE")
                with copy:
                    copy.execute(f"CREATE TABLE {BACKUP_TABLE} (signing_key TEXT NOT NULL)")
                    copy.execute(f"INSERT INTO {BACKUP_TABLE} VALUES (?)", [signing_key])
                sizes = dict(copy.execute("SELECT name, size FROM accounts ORDER BY name"))
        except sqlite3.Error as error:
            raise UpkeepFailed(f"Cannot back up the gate in {folder.path}: {error}.") from None
        partial.replace(out)
        sync_folder(out.parent)
    return sizes


def _snapshot(folder: DataFolder, out: Path) -> None:
    if url := folder.postgres_url():
        with (
            closing(postgres_at(url)) as server,
            closing(Sqlite(out)) as file,
            naming_faults(server),
        ):
            server.require_up_to_date()
            file.migrate()
            with server.read() as rows, file.write() as copied:
                copy_rows(rows, copied, lambda _: None)
        return
    with (
        closing(sqlite3.connect(read_only_uri(folder.database), uri=True)) as source,
        closing(sqlite3.connect(out)) as copy,
    ):
        source.backup(copy)


def restore(backup: Path, folder: DataFolder) -> dict[str, list[IssuedKey]]:
    """Make a gate from a backup, in a folder that has none. Returns each account's new keys."""
    if folder.postgres_url():
        raise UpkeepFailed(
            "A backup is restored into SQLite, in a new --data-dir. `spendgate migrate-to` then "
            "moves it to an empty PostgreSQL database."
        )
    require_usable_version()
    with folder.held():
        if taken := [path.name for path in _files(folder) if path.exists()]:
            raise UpkeepFailed(
                f"{folder.path} holds {', '.join(taken)}. Restore into a new --data-dir, or move "
                "the old folder away."
            )
        # Built aside, so that a crash never leaves a folder that serves with the old keys.
        with tempfile.TemporaryDirectory(dir=folder.path, prefix=".restoring.") as scratch:
            staged = DataFolder(Path(scratch))
            _unpack(backup, staged)
            issued = asyncio.run(_begin_again(staged))
            owner = next(key for key in issued[FIRST_ACCOUNT] if key.role == "owner")
            write_secret(staged.owner_key, owner.key)
            for source, target in zip(_files(staged), _files(folder), strict=True):
                if source.exists():
                    source.replace(target)
            sync_folder(folder.path)
        return issued


def _files(folder: DataFolder) -> list[Path]:
    keys = [folder.signing_key, folder.next_signing_key, folder.owner_key]
    return [*keys, folder.database_log, folder.database]


def _unpack(backup: Path, staged: DataFolder) -> None:
    staged.database.touch(mode=0o600)
    shutil.copyfile(backup, staged.database)
    try:
        with closing(sqlite3.connect(staged.database)) as copy, copy:
            (verdict,) = copy.execute("PRAGMA integrity_check(1)").fetchone()
            if verdict != "ok":
                raise sqlite3.DatabaseError(verdict)
            (signing_key,) = copy.execute(f"SELECT signing_key FROM {BACKUP_TABLE}").fetchone()
            copy.execute("PRAGMA secure_delete = ON")
            copy.execute(f"DROP TABLE {BACKUP_TABLE}")
    except sqlite3.Error as error:
        raise UpkeepFailed(
            f"{backup} is damaged, or `spendgate backup` did not make it ({error})."
        ) from None
    write_secret(staged.signing_key, signing_key)


async def _begin_again(staged: DataFolder) -> dict[str, list[IssuedKey]]:
    # Any entry before the restore's own would give the old origin a second history.
    settings = Settings(sends_alerts=False, keeps_house=False)
    async with open_gate(staged, secrets.token_hex(), settings=settings) as gate:
        return await change_signing_key(gate, restore_ledger)
