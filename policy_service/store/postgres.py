"""PostgreSQL, shared by any number of replicas.

Nothing here outlives a transaction (no session locks, settings or prepared statements), so it works
behind PgBouncer in transaction mode.
"""

import logging
import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy import NullPool, create_engine
from sqlalchemy.dialects.postgresql.psycopg import dialect

from policy_service.store import accounts
from policy_service.store.database import Database, StillLocked, UnusableDatabase, upgrade
from policy_service.store.transaction import Transaction

logger = logging.getLogger(__name__)

PATIENCE_S = 2
"""How long a replica may keep another waiting for an account."""

_DIALECT = dialect(paramstyle="numeric_dollar")  # type: ignore[no-untyped-call]
_GATE_LOCK = "SELECT pg_advisory_xact_lock(hashtextextended('spendgate ' || current_schema(), 0))"
_MOST_WAITS = 5

# Without these, a server that vanishes holds its threads for a quarter of an hour.
_DEFAULTS = {
    "application_name": "spendgate",
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "10000",
}
# READ COMMITTED, since a snapshot from before the wait for a lock would be stale after it.
_BEGIN_WRITE = f"""
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL lock_timeout = '{PATIENCE_S}s';
    SET LOCAL idle_in_transaction_session_timeout = '{5 * PATIENCE_S}s';
    SELECT set_config('synchronous_commit', 'on', true)
    WHERE current_setting('synchronous_commit') IN ('off', 'local', 'remote_write')
"""
_BEGIN_READ = """
    BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
    SET LOCAL jit = off;
    SET LOCAL idle_in_transaction_session_timeout = '5min'
"""
# To its replica this is a crash, which is safe. Not one that waits for a standby, though: ending it
# would show others a commit that the standby does not have.
_EVICT = f"""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE backend_xid = (SELECT xmax FROM accounts WHERE account_id = $1)
      AND state_change NOT BETWEEN clock_timestamp() - interval '{PATIENCE_S * 0.75}s'
                               AND clock_timestamp()
      AND wait_event = ANY ('{{ClientRead, ClientWrite}}') AND application_name = $2
"""
_FITNESS = """
    SELECT current_setting('server_encoding'), current_setting('fsync'),
           pg_is_in_recovery() OR current_setting('default_transaction_read_only') = 'on'
"""


class Postgres(Database):
    errors, outages = psycopg.Error, psycopg.OperationalError
    shared = True

    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict(re.sub(r"^(postgres\w*)\+\w+:", r"\1:", url.strip()))
        except psycopg.Error:  # its message may quote the password
            raise UnusableDatabase(
                "The database's URL must be like postgresql://user:password@host:5432/name, with "
                "any special characters percent-encoded."
            ) from None
        try:
            Path("~/.postgresql/postgresql.crt").expanduser().stat()
        except PermissionError:
            # libpq would give up on TLS, though it accepts a client certificate that is absent.
            # The variable ranks below the URL and a service file, so a named one is still used.
            os.environ.setdefault("PGSSLCERT", f"{os.devnull}/absent")
        except (OSError, RuntimeError):  # there is no such file, or no home
            pass
        self._options: dict[str, Any] = _DEFAULTS | given
        public = {name: value for name, value in given.items() if "password" not in name}
        self.name = make_conninfo("", **public)
        self._idle: deque[psycopg.Connection[Any]] = deque()  # threads bound its length

    def migrate(self) -> None:
        with self.read() as tx:
            self.check_writable(tx)
        engine = create_engine("postgresql+psycopg://", creator=self._connect, poolclass=NullPool)
        with engine.execution_options(isolation_level="READ COMMITTED").begin() as connection:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '30s'")
            connection.exec_driver_sql(
                _GATE_LOCK
            )  # so that replicas which start together take turns
            upgrade(connection)

    def _connect(self) -> psycopg.Connection[Any]:
        return psycopg.connect(prepare_threshold=None, client_encoding="utf8", **self._options)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        with self._transaction(_BEGIN_WRITE) as tx:
            yield tx
            tx.flush()

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self._transaction(_BEGIN_READ) as tx:
            yield tx

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Transaction]:
        cursor = self._begin(begin)
        connection = cursor.connection
        try:
            yield Transaction(cursor, _DIALECT)
            # After an error that somebody swallowed, COMMIT succeeds and answers ROLLBACK.
            if cursor.execute("COMMIT").statusmessage != "COMMIT":
                raise psycopg.InternalError("the transaction was rolled back")
        except psycopg.Error:
            connection.close()
            raise
        except BaseException:
            with suppress(psycopg.Error):
                cursor.execute("ROLLBACK")
            raise
        finally:
            if not connection.closed:
                self._idle.append(connection)

    def _begin(self, begin: Any) -> psycopg.RawCursor[Any]:
        """Idle connections die when the server restarts, and that must not fail a stop."""
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                break
            try:
                return psycopg.RawCursor(connection).execute(begin)
            except psycopg.Error:
                connection.close()
        connection = self._connect()
        connection.autocommit = True
        try:
            return psycopg.RawCursor(connection).execute(begin)
        except psycopg.Error:
            connection.close()
            raise

    def lock(self, tx: Transaction, account_id: int | None) -> accounts.Head | None:
        """It must come first in its transaction, which it may begin again."""
        head = None if account_id is None else self._wait_for(tx, account_id)
        if head is None:
            tx.cursor.execute("SET LOCAL lock_timeout = '60s'; " + _GATE_LOCK)
        return head

    def _wait_for(self, tx: Transaction, account_id: int) -> accounts.Head | None:
        for _ in range(_MOST_WAITS):
            try:
                return accounts.locked_head(tx, account_id)
            except psycopg.errors.LockNotAvailable:
                tx.cursor.execute("ROLLBACK")
                with suppress(
                    psycopg.errors.InsufficientPrivilege
                ):  # then its own time-out ends it
                    if tx.cursor.execute(
                        _EVICT, [account_id, self._options["application_name"]]
                    ).rowcount:
                        logger.warning("Ended the transaction of a replica that hung on a lock")
                tx.cursor.execute(_BEGIN_WRITE)
        raise StillLocked

    def now_s(self, tx: Transaction) -> float:
        return float(
            tx.cursor.execute("SELECT extract(epoch FROM clock_timestamp())").fetchone()[0]
        )

    def check_writable(self, tx: Transaction) -> None:
        encoding, fsync, read_only = tx.cursor.execute(_FITNESS).fetchone()
        if encoding != "UTF8":
            raise UnusableDatabase(f"Its encoding is {encoding}. Make one with ENCODING 'UTF8'.")
        if fsync != "on":
            raise UnusableDatabase("Its server has fsync off, so a crash could lose receipts.")
        if read_only:
            raise UnusableDatabase("It is read-only, or a standby. Name the primary.")

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
