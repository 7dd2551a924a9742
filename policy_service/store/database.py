"""What the gate needs of a database. `sqlite.py` and `postgres.py` provide it."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection

from policy_service.folder import CannotStart, DataFolder
from policy_service.store.accounts import Head
from policy_service.store.transaction import Transaction

READ_CONNECTIONS = 5

_MIGRATIONS = Path(__file__).with_name("migrations")


class UnusableDatabase(CannotStart):
    """The message says what is wrong and how to mend it."""


class StillLocked(Exception):
    """Somebody who cannot be made to let go holds the account. The database itself is well."""


class Database(ABC):
    errors: type[Exception]
    """What its driver raises."""
    shared: bool
    """Whether other processes write to it too."""
    name: str
    """For messages. It holds no password."""

    @abstractmethod
    def migrate(self) -> None: ...

    @abstractmethod
    def write(self) -> AbstractContextManager[Transaction]:
        """A transaction that is durable once the block has ended without an error."""

    @abstractmethod
    def read(self) -> AbstractContextManager[Transaction]:
        """One consistent view of all that is committed."""

    @abstractmethod
    def lock(self, tx: Transaction, account_id: int | None) -> Head | None:
        """Wait for an account's lock. With no such account, take the whole gate's instead."""

    @abstractmethod
    def now_s(self, tx: Transaction) -> float:
        """The clock that every process on this database shares."""

    @abstractmethod
    def check_writable(self, tx: Transaction) -> None:
        """Raises `UnusableDatabase` if a commit would be refused, or would not last."""

    @abstractmethod
    def close(self) -> None: ...


def database_of(folder: DataFolder, *, read_only: bool = False) -> Database:
    if url := folder.postgres_url():
        return postgres_at(url)
    from policy_service.store.sqlite import Sqlite

    return Sqlite(folder.database, read_only=read_only)


def postgres_at(url: str) -> Database:
    try:
        from policy_service.store.postgres import Postgres
    except ImportError as error:
        raise UnusableDatabase(
            f"PostgreSQL needs the extra: install 'spendgate[postgres]' ({error})."
        ) from None
    return Postgres(url)


def upgrade(connection: Connection) -> None:
    config = Config()
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    config.attributes["connection"] = connection
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise UnusableDatabase(
            f"A newer Spendgate wrote this database ({error}). Upgrade to open it."
        ) from None
