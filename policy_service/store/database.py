"""What the gate needs of a database. `sqlite.py` and `postgres.py` provide it."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from pathlib import Path

from sqlalchemy import Connection, inspect

from policy_service.folder import CannotStart
from policy_service.store.accounts import Head
from policy_service.store.transaction import Transaction

READ_CONNECTIONS = 6
REVISION = "0002"
"""The last migration."""

_REVISION_SQL = "SELECT version_num FROM alembic_version"
_MIGRATIONS = Path(__file__).with_name("migrations")


class UnusableDatabase(CannotStart):
    """The message says what is wrong and how to mend it."""


class StillLocked(Exception):
    """Somebody who cannot be made to let go holds the account. The database itself is well."""


class Database(ABC):
    errors: type[Exception]
    """What its driver raises."""
    outages: type[Exception]
    """Of those, the errors that are the database's fault and not a statement's."""
    shared: bool
    """Whether other processes write to it too."""
    log_bytes = 0
    """How far its write-ahead log usually grows, if that is on this machine's disk."""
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

    def check_writable(self, tx: Transaction) -> None:  # noqa: B027 - a file has nothing to check
        """Raises `UnusableDatabase` if a commit would be refused, or would not last."""

    def require_up_to_date(self) -> None:
        """For those who read it without migrating it."""
        with self.read() as tx:
            if tx.cursor.execute(_REVISION_SQL).fetchall() != [(REVISION,)]:
                raise UnusableDatabase(
                    "Another version of Spendgate wrote it last. Use that version, or upgrade the "
                    "gate first by starting `spendgate serve`."
                )

    def scrub(self) -> bool:
        """Try to remove the copies of erased text, without waiting. Says whether all are gone."""
        return True

    @abstractmethod
    def close(self) -> None: ...


def is_up_to_date(connection: Connection) -> bool:
    return inspect(connection).has_table("alembic_version") and (
        connection.exec_driver_sql(_REVISION_SQL).scalar() == REVISION
    )


def upgrade(connection: Connection) -> None:
    if is_up_to_date(connection):
        return
    # Most starts have nothing to migrate, and need not wait for these.
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config()
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    config.attributes["connection"] = connection
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise UnusableDatabase(
            f"A newer Spendgate wrote this database ({error}). Upgrade to open it."
        ) from None
