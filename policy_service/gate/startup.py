"""Opening a data folder as a gate, and setting it up the first time."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager

from sqlalchemy.exc import DBAPIError

from policy_service.folder import FIRST_ACCOUNT, CannotStart, DataFolder, write_secret
from policy_service.gate import operator
from policy_service.gate.access import new_secret
from policy_service.gate.account import AccountWriter, Host
from policy_service.gate.callers import THE_OPERATOR
from policy_service.gate.refusals import Unavailable
from policy_service.gate.service import GateService
from policy_service.gate.signer import Keyring
from policy_service.settings import BRIEFLY, Settings
from policy_service.store import accounts, secrets
from policy_service.store.database import Database, UnusableDatabase, database_of
from policy_service.store.transaction import Transaction

Clock = Callable[[], float] | None


@asynccontextmanager
async def open_gate(
    folder: DataFolder, operator_key: str, clock: Clock = None, settings: Settings = BRIEFLY
) -> AsyncIterator[GateService]:
    with prepared(folder, clock) as (database, keyring):
        gate = GateService(database, keyring, operator_key, settings, clock)
        async with gate.running():
            try:
                await gate.finish_rotation()
            except Unavailable as error:
                raise CannotStart(str(error)) from None
            yield gate


@contextmanager
def prepared(folder: DataFolder, clock: Clock = None) -> Iterator[tuple[Database, Keyring]]:
    """Hold the folder, with its database migrated and set up."""
    with ExitStack() as stack:
        try:
            folder.open()
            stack.callback(folder.close)
            if folder.postgres_url() and folder.database.exists():
                raise UnusableDatabase(
                    "It holds a gate on SQLite. Move that with `spendgate migrate-to`, or use "
                    "another --data-dir."
                )
            keyring, database = Keyring(folder), database_of(folder)
            stack.callback(database.close)
            with naming_faults(database):
                database.migrate()
                _set_up(folder, database, keyring, clock)
        except (OSError, UnusableDatabase) as error:
            raise CannotStart(f"Cannot use {folder.path}: {error}") from None
        yield database, keyring


@contextmanager
def naming_faults(database: Database) -> Iterator[None]:
    try:
        yield
    except (DBAPIError, database.errors, UnusableDatabase) as error:
        cause = " ".join(str(getattr(error, "orig", error)).split())
        raise CannotStart(f"Cannot use the database {database.name}: {cause}") from None


def _set_up(folder: DataFolder, database: Database, keyring: Keyring, clock: Clock) -> None:
    with database.write() as tx:
        database.lock(tx, None)  # of replicas that start together, one sets up and the rest find it
        if known := secrets.signing_keys(tx):
            for public_key in {known[-1].public_key, *(h.public_key for h in accounts.heads(tx))}:
                keyring.signer(public_key)  # refuses a missing or different key
        elif left := [path for path in (folder.owner_key, folder.database_place) if path.exists()]:
            raise CannotStart(
                f"{left[0]} belongs to a gate whose database is missing or empty. Put the "
                "database back, or use a new --data-dir to start afresh."
            )
        else:
            secrets.publish_key(tx, keyring.first().public_key)
    with database.write() as tx:
        database.lock(tx, None)
        if not accounts.heads(tx):
            _open_first_account(tx, folder, keyring, int(clock() if clock else database.now_s(tx)))
    if database.shared and DataFolder(folder.path).postgres_url() != database.name:
        write_secret(folder.database_place, database.name)


def _open_first_account(tx: Transaction, folder: DataFolder, keyring: Keyring, now_s: int) -> None:
    # The file first: a crash before the commit leaves no account, and the next start begins again.
    secret = new_secret("owner")
    write_secret(folder.owner_key, secret)
    head = accounts.no_head(operator.new_account_id())
    account = AccountWriter(tx, head, Host(keyring, BRIEFLY), now_s)
    account.admit(THE_OPERATOR)
    operator.create_account.function(account, FIRST_ACCOUNT, secret)
    account.save()
