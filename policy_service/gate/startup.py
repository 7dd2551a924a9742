"""Opening a data folder as a gate, and setting it up the first time."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from sqlalchemy.exc import DBAPIError

from policy_service.folder import FIRST_ACCOUNT, CannotStart, DataFolder, write_secret
from policy_service.gate import operator
from policy_service.gate.access import new_secret
from policy_service.gate.service import GateService
from policy_service.gate.signer import Keyring
from policy_service.settings import BRIEFLY, Settings
from policy_service.store import accounts, secrets
from policy_service.store.database import Database, UnusableDatabase


@asynccontextmanager
async def open_gate(
    folder: DataFolder,
    operator_key: str,
    clock: Callable[[], float] = time.time,
    settings: Settings = BRIEFLY,
) -> AsyncIterator[GateService]:
    async with AsyncExitStack() as stack:
        try:
            folder.open()
            stack.callback(folder.close)
            database = Database(folder.database)
            stack.callback(database.close)
            database.migrate()
            keyring = _keyring(folder, database)
        except (OSError, UnusableDatabase) as error:
            raise CannotStart(f"Cannot use {folder.path}: {error}") from None
        except DBAPIError as error:
            raise CannotStart(f"Cannot open {folder.database}: {error.orig}") from None
        gate = GateService(database, keyring, operator_key, settings, clock)
        await stack.enter_async_context(gate.running())
        await _ensure_first_account(gate, folder, operator_key)
        await gate.finish_rotation()
        yield gate


def _keyring(folder: DataFolder, database: Database) -> Keyring:
    keyring = Keyring(folder)
    with database.write() as tx:
        known = secrets.signing_keys(tx)
        if not known and folder.owner_key.exists():
            raise CannotStart(
                f"{folder.owner_key} belongs to a gate whose database is missing or empty. Put the "
                "database back, or use a new --data-dir to start afresh."
            )
        if known:
            in_use = {known[-1].public_key, *(head.public_key for head in accounts.heads(tx))}
            for public_key in in_use:
                keyring.signer(public_key)  # refuses a missing or different key
        else:
            secrets.publish_key(tx, keyring.first().public_key)
    return keyring


async def _ensure_first_account(gate: GateService, folder: DataFolder, operator_key: str) -> None:
    caller = await gate.authenticate(operator_key)
    if not (await gate.run(caller, operator.list_accounts)).items:
        # The file first: a crash in between leaves no account, and the next start begins again.
        secret = new_secret("owner")
        write_secret(folder.owner_key, secret)
        await gate.create_account(caller, FIRST_ACCOUNT, secret)
