"""Opening a data folder as a gate, and setting it up the first time."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, closing, contextmanager

from sqlalchemy.exc import DBAPIError

from policy_service.folder import FIRST_ACCOUNT, CannotStart, DataFolder, write_secret
from policy_service.gate import catalog as catalog  # the writer must know every operation
from policy_service.gate.access import THE_OPERATOR, new_secret
from policy_service.gate.account import AccountWriter, Host
from policy_service.gate.admin import operator, signing_keys
from policy_service.gate.alerts.delivery import deliver_alerts
from policy_service.gate.engine.client import WriterClient
from policy_service.gate.engine.disk import DiskSpace
from policy_service.gate.engine.signer import Keyring
from policy_service.gate.engine.writer import Writer
from policy_service.gate.housekeeping import Housekeeper, prepare
from policy_service.gate.refusals import Unavailable
from policy_service.gate.service import GateService
from policy_service.settings import BRIEFLY, Settings
from policy_service.store import accounts, secrets
from policy_service.store.database import Database, UnusableDatabase
from policy_service.store.opening import database_of
from policy_service.store.transaction import Transaction

Clock = Callable[[], float] | None


@asynccontextmanager
async def open_gate(
    folder: DataFolder, operator_key: str, clock: Clock = None, settings: Settings = BRIEFLY
) -> AsyncIterator[GateService]:
    """A whole gate in this process. Without a `clock`, it goes by the database's."""
    with folder.held():
        async with open_writer(folder, operator_key, clock, settings) as (gate, _):
            yield gate


@asynccontextmanager
async def open_writer(
    folder: DataFolder, operator_key: str, clock: Clock, settings: Settings
) -> AsyncIterator[tuple[GateService, Writer]]:
    """The writer of a folder that this process holds, and the gate on which it keeps house."""
    with prepared(folder, clock, settings) as (database, host):
        writer, (ours, theirs) = Writer(database, host, prepare), socket.socketpair()
        channel = await writer.serve(theirs)
        gate = GateService(database, host, await WriterClient().open(ours), operator_key)
        housekeeper, chores = Housekeeper(gate, writer, database.log_bytes), []
        try:
            if settings.keeps_house:
                try:
                    await signing_keys.finish_rotation(gate)
                except Unavailable as error:
                    raise CannotStart(str(error)) from None
                chores.append(asyncio.create_task(housekeeper.keep_house()))
            if settings.sends_alerts:
                chores.append(asyncio.create_task(deliver_alerts(gate)))
            yield gate, writer
        finally:
            for chore in chores:
                chore.cancel()
            if chores:
                await asyncio.wait(chores)
                await housekeeper.tidy_up()
            await writer.sequencer.close()
            await gate.close()
            await channel.close()


@contextmanager
def prepared(
    folder: DataFolder, clock: Clock = None, settings: Settings = BRIEFLY
) -> Iterator[tuple[Database, Host]]:
    """The database of a folder that this process holds, migrated and set up."""
    with folder.naming_faults(UnusableDatabase):
        if folder.postgres_url() and folder.database.exists():
            raise UnusableDatabase(
                "It holds a gate on SQLite. Move that with `spendgate migrate-to`, or use "
                "another --data-dir."
            )
        disk = None if folder.postgres_url() else DiskSpace(folder)
        while disk and disk.release_some(for_stop=True):
            pass  # opening a database writes too, and a stop may be what it is opened for
        keyring, database = Keyring(folder), database_of(folder)
    with closing(database):
        host = Host(keyring, settings, (lambda _: clock()) if clock else database.now_s, disk)
        with folder.naming_faults(), naming_faults(database):
            database.migrate()
            _set_up(folder, database, host)
        if disk:
            disk.refill_reserve(0)
        yield database, host


@contextmanager
def naming_faults(database: Database) -> Iterator[None]:
    try:
        yield
    except (DBAPIError, database.errors, UnusableDatabase) as error:
        cause = " ".join(str(getattr(error, "orig", error)).split())
        raise CannotStart(f"Cannot use the database {database.name}: {cause}") from None


def _set_up(folder: DataFolder, database: Database, host: Host) -> None:
    keyring = host.keyring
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
            _open_first_account(tx, folder, host)
    if database.shared and DataFolder(folder.path).postgres_url() != database.name:
        write_secret(folder.database_place, database.name)


def _open_first_account(tx: Transaction, folder: DataFolder, host: Host) -> None:
    # The file first: a crash before the commit leaves no account, and the next start begins again.
    secret = new_secret("owner")
    write_secret(folder.owner_key, secret)
    head = accounts.Head(operator.new_account_id())
    account = AccountWriter(tx, head, host, host.wall_s(tx))
    account.admit(THE_OPERATOR)
    operator.open_ledger.function(account, FIRST_ACCOUNT, secret)
    account.save()
