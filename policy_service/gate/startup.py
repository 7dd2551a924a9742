"""Opening a data folder as a gate, and setting it up the first time."""

import json
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from nacl.signing import SigningKey
from sqlalchemy.exc import DBAPIError

from policy_service.folder import FIRST_ACCOUNT, CannotStart, DataFolder, write_secret
from policy_service.gate import operator
from policy_service.gate.access import new_secret
from policy_service.gate.service import GateService
from policy_service.gate.signer import Signer
from policy_service.store import secrets
from policy_service.store.database import Database, UnusableDatabase
from spendgate import jws


@asynccontextmanager
async def open_gate(
    folder: DataFolder, operator_key: str, clock: Callable[[], float] = time.time
) -> AsyncIterator[GateService]:
    async with AsyncExitStack() as stack:
        try:
            folder.open()
            stack.callback(folder.close)
            database = Database(folder.database)
            stack.callback(database.close)
            database.migrate()
            signer = _signer(folder, database)
        except (OSError, UnusableDatabase) as error:
            raise CannotStart(f"Cannot use {folder.path}: {error}") from None
        except DBAPIError as error:
            raise CannotStart(f"Cannot open {folder.database}: {error.orig}") from None
        gate = GateService(database, signer, operator_key, clock)
        await stack.enter_async_context(gate.running())
        await _ensure_first_account(gate, folder, operator_key)
        yield gate


def _signer(folder: DataFolder, database: Database) -> Signer:
    with database.write() as tx:
        known = secrets.public_keys(tx)
        if not known and folder.owner_key.exists():
            raise CannotStart(
                f"{folder.owner_key} belongs to a gate whose database is missing or empty. Put the "
                "database back, or use a new --data-dir to start afresh."
            )
        if not folder.signing_key.exists():
            if known:
                raise CannotStart(
                    f"{folder.signing_key} is missing, and the database was signed with it. "
                    "Put it back from a backup."
                )
            write_signing_key(folder.signing_key, SigningKey.generate())
        signer = Signer(read_signing_key(folder.signing_key))
        if not known:
            secrets.add_public_key(tx, signer.public_key)
        elif known[-1] != signer.public_key:
            raise CannotStart(
                f"{folder.signing_key} is not the key that signs this database, whose public half "
                f"is {known[-1]}. Put the right one back."
            )
    return signer


async def _ensure_first_account(gate: GateService, folder: DataFolder, operator_key: str) -> None:
    caller = await gate.authenticate(operator_key)
    if not (await gate.run(caller, operator.list_accounts)).items:
        # The file first: a crash in between leaves no account, and the next start begins again.
        secret = new_secret("owner")
        write_secret(folder.owner_key, secret)
        await gate.create_account(caller, FIRST_ACCOUNT, secret)


def write_signing_key(path: Path, key: SigningKey) -> None:
    jwk = {
        "kty": "OKP",
        "crv": "Ed25519",
        "x": jws.public_key_text(key.verify_key),
        "d": jws.encode(bytes(key)).decode(),
    }
    write_secret(path, json.dumps(jwk))


def read_signing_key(path: Path) -> SigningKey:
    try:
        return SigningKey(jws.decode(json.loads(path.read_bytes())["d"]))
    except (ValueError, KeyError, TypeError):
        raise CannotStart(f"{path} is not an Ed25519 private key in JWK form.") from None
