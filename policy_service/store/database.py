"""Opening the database, and its two kinds of access: one writer, and any number of readers."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Engine, create_engine, event

from policy_service.store.transaction import Transaction

READ_CONNECTIONS = 5

_MIGRATIONS = Path(__file__).with_name("migrations")

_WRITER_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "fullfsync = ON",  # macOS does not reach the disk without it
    "secure_delete = ON",  # erased text must not linger in free pages
    "cache_size = -32768",  # KiB
    "wal_autocheckpoint = 8192",  # pages; a hot page is copied back once for many commits
    # A killed process may have written a commit that it never synced. Sync it before answering.
    "wal_checkpoint(PASSIVE)",
)


class UnusableDatabase(Exception):
    """The message says what is wrong and how to mend it."""


class Database:
    """A SQLite file.

    Only one connection ever writes or checkpoints, since SQLite before 3.51.3 can lose commits
    when two do.
    """

    def __init__(self, path: Path) -> None:
        path.touch(mode=0o600)  # SQLite gives its side files the same mode
        url = URL.create("sqlite", database=str(path))
        self.writer = _sqlite_engine(url, _WRITER_PRAGMAS, "BEGIN IMMEDIATE", connections=1)
        self._readers = _sqlite_engine(
            url, ("query_only = ON",), "BEGIN", connections=READ_CONNECTIONS
        )
        self.errors: type[Exception] = self.writer.dialect.loaded_dbapi.Error

    def migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
        with self.writer.begin() as connection:
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise UnusableDatabase(
                    f"A newer Spendgate wrote this database ({error}). Upgrade to open it."
                ) from None

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """A transaction that is durable once the block has ended without an error."""
        with _transaction(self.writer, "BEGIN IMMEDIATE") as transaction:
            yield transaction

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """One consistent view of all that is committed."""
        with _transaction(self._readers, "BEGIN") as transaction:
            yield transaction

    def close(self) -> None:
        self._readers.dispose()
        self.writer.dispose()  # last, because the last connection to close checkpoints


@contextmanager
def _transaction(engine: Engine, begin: str) -> Iterator[Transaction]:
    connection = engine.raw_connection()
    try:
        cursor = connection.cursor()
        cursor.execute(begin)
        yield Transaction(cursor, engine.dialect)
        connection.commit()
    finally:
        connection.close()  # back to the pool, which rolls back what is still open


def _sqlite_engine(url: URL, pragmas: tuple[str, ...], begin: str, *, connections: int) -> Engine:
    # The driver would begin a transaction only at the first write, after the reads that it guards.
    engine = create_engine(
        url, pool_size=connections, max_overflow=0, connect_args={"isolation_level": None}
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}").fetchall()

    @event.listens_for(engine, "begin")
    def begin_explicitly(connection: Any) -> None:
        connection.exec_driver_sql(begin)

    return engine
