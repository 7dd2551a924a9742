"""SQLite: one writer, and any number of readers."""

import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, PoolProxiedConnection, create_engine, event, inspect
from sqlalchemy.dialects.sqlite import dialect

from policy_service.store import accounts
from policy_service.store.database import READ_CONNECTIONS, Database, UnusableDatabase, upgrade
from policy_service.store.transaction import Transaction

BACKUP_TABLE = "backup"
MOVED_TABLE = "moved"

_DIALECT = dialect()
_NOT_FOR_SERVING = {
    BACKUP_TABLE: "Its database is a backup, which has forgotten later spend and stops. "
    "Use `spendgate restore`.",
    MOVED_TABLE: "Its database was moved to PostgreSQL, and must not get a second history. "
    "If `spendgate migrate-to` was cut short, run it again.",
}

_LEAST_VERSION = (3, 35)
_PAGE_BYTES = 8192  # a smaller page would hold only three decisions, and be a quarter empty
_MOST_LOG_PAGES = 1024  # every request waits while the log is copied back
_BUSY_WAIT_MS = 5000
_WRITER_PRAGMAS = (
    f"page_size = {_PAGE_BYTES}",  # it applies to a new file only
    "journal_mode = WAL",
    "synchronous = FULL",
    "fullfsync = ON",  # macOS does not reach the disk without it
    "secure_delete = ON",  # erased text must not linger in free pages
    "temp_store = MEMORY",  # or each many-row statement journals its pages to a file
    "cache_size = -32768",  # KiB
    # A killed process may have written a commit that it never synced. Sync it before answering.
    "wal_checkpoint(PASSIVE)",
)


class Sqlite(Database):
    """A SQLite file.

    Only one connection ever writes or checkpoints, since SQLite before 3.51.3 can lose commits
    when two do. So a write holds every lock there is.
    """

    errors, outages = sqlite3.Error, sqlite3.OperationalError
    shared = False

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        require_usable_version()
        if read_only:
            url = URL.create("sqlite", database=read_only_uri(path), query={"uri": "true"})
        else:
            path.touch(mode=0o600)  # SQLite gives its side files the same mode
            url = URL.create("sqlite", database=str(path))
        # The log must not fill a small disk.
        log_pages = min(_MOST_LOG_PAGES, shutil.disk_usage(path.parent).total // _PAGE_BYTES // 16)
        pragmas = (*_WRITER_PRAGMAS, f"wal_autocheckpoint = {log_pages or _MOST_LOG_PAGES}")
        self.writer = _sqlite_engine(url, pragmas, "BEGIN IMMEDIATE", connections=1)
        self._readers = _sqlite_engine(
            url, ("query_only = ON",), "BEGIN", connections=READ_CONNECTIONS
        )
        self._kept_writer: PoolProxiedConnection | None = None
        self.name, self.log_bytes = str(path), log_pages * (_PAGE_BYTES + 24)
        self._log_holds_erased_text = True  # a crash may have come before the last scrub

    def migrate(self) -> None:
        with self.writer.begin() as connection:
            for table, why in _NOT_FOR_SERVING.items():
                if inspect(connection).has_table(table):
                    raise UnusableDatabase(why)
            upgrade(connection)

    @contextmanager
    def _writing(self) -> Iterator[Any]:
        # Kept between transactions: a trip through the pool is a tenth of a lone decision's time.
        connection = self._kept_writer or self.writer.raw_connection()
        self._kept_writer = None
        try:
            yield connection.cursor()
        except BaseException:
            connection.close()  # back to the pool, which rolls back what is still open
            raise
        self._kept_writer = connection

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        with self._writing() as cursor:
            cursor.execute("BEGIN IMMEDIATE")
            transaction = Transaction(cursor, _DIALECT)
            yield transaction
            transaction.flush()
            self._log_holds_erased_text |= transaction.erased_text
            cursor.execute("COMMIT")

    def scrub(self) -> bool:
        if self._log_holds_erased_text:
            with suppress(sqlite3.OperationalError), self._writing() as cursor:
                # A long read keeps the log from being emptied, and a stop must not wait for it.
                cursor.execute("PRAGMA busy_timeout = 0")
                try:
                    busy = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]
                finally:
                    cursor.execute(f"PRAGMA busy_timeout = {_BUSY_WAIT_MS}")
                self._log_holds_erased_text = bool(busy)
        return not self._log_holds_erased_text

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with closing(self._readers.raw_connection()) as connection:
            cursor = connection.cursor()
            cursor.execute("BEGIN")
            yield Transaction(cursor, _DIALECT)

    def lock(self, tx: Transaction, account_id: int | None) -> accounts.Head | None:
        return None if account_id is None else accounts.locked_head(tx, account_id)

    def now_s(self, tx: Transaction) -> float:
        return time.time()

    def close(self) -> None:
        self._readers.dispose()
        if self._kept_writer is not None:
            self._kept_writer.close()
        self.writer.dispose()  # last, because the last connection to close checkpoints


def require_usable_version() -> None:
    if sqlite3.sqlite_version_info < _LEAST_VERSION:
        found = ".".join(map(str, sqlite3.sqlite_version_info))
        raise UnusableDatabase(
            f"This Python has SQLite {found}, and Spendgate needs 3.35 or later. Use a newer "
            "Python or system library, or PostgreSQL."
        )


def read_only_uri(path: Path) -> str:
    """Such a connection never checkpoints, so it is safe beside a serving gate."""
    return f"{path.absolute().as_uri()}?mode=ro"


def _sqlite_engine(url: URL, pragmas: tuple[str, ...], begin: str, *, connections: int) -> Engine:
    # The driver would begin a transaction only at the first write, after the reads that it guards.
    engine = create_engine(
        url,
        pool_size=connections,
        max_overflow=0,
        connect_args={"isolation_level": None, "cached_statements": 512},
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}").fetchall()

    @event.listens_for(engine, "begin")
    def begin_explicitly(connection: Any) -> None:
        connection.exec_driver_sql(begin)

    return engine
