"""The gate: what every door holds. It authenticates callers and runs their operations."""

import asyncio
import hmac
import logging
import secrets
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress

from policy_service.gate import keys, operator, settlements, spending
from policy_service.gate.access import (
    Arguments,
    Caller,
    Lane,
    Operation,
    Result,
    hash_secret,
    itself,
)
from policy_service.gate.account import AccountView, Host
from policy_service.gate.courier import deliver_alerts
from policy_service.gate.refusals import NotFound, Refusal, Unavailable, UnknownKey
from policy_service.gate.sequencer import Sequencer
from policy_service.gate.signer import Keyring
from policy_service.rules.entries import OPERATOR
from policy_service.settings import Settings
from policy_service.store import accounts
from policy_service.store import secrets as stored_secrets
from policy_service.store.database import READ_CONNECTIONS, Database
from policy_service.store.transaction import Transaction
from spendgate.models import IssuedKey, KeySet, PublicKey, SpendReply, SpendRequest, StopReply

logger = logging.getLogger(__name__)

COLLECTABLE_WAIT_S = 0.15
_HOUSEKEEPING_INTERVAL_S = 60
_MOST_CACHED_CALLERS = 100_000
_OPERATOR = Caller(0, OPERATOR, "operator")
_ENDING_KEYS = {keys.revoke_key.name, keys.rotate_key.name, operator.replace_owner_key.name}


class GateService:
    def __init__(
        self,
        database: Database,
        keyring: Keyring,
        operator_key: str,
        settings: Settings,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._database = database
        self._keyring = keyring
        self.settings = settings
        self._host = Host(keyring, settings)
        self._operator_hash = hash_secret(operator_key)
        self._clock = clock
        self._sequencer = Sequencer(database, self._host, clock)
        self._rotation = asyncio.Lock()
        self._callers: dict[bytes, Caller] = {}
        self._readers = ThreadPoolExecutor(READ_CONNECTIONS - 1, "reader")
        # A thread apart, so that a stop's key is never checked behind a queue of slow reads.
        self._key_reader = ThreadPoolExecutor(1, "key-reader")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        chores = [asyncio.create_task(self._keep_house())]
        if self.settings.sends_alerts:
            chores.append(asyncio.create_task(deliver_alerts(self, self._clock)))
        try:
            yield
        finally:
            for chore in chores:
                chore.cancel()
            await asyncio.wait(chores)
            await self.record_unsigned_denials()
            await self._sequencer.close()
            self._readers.shutdown()
            self._key_reader.shutdown()

    async def authenticate(self, secret: str) -> Caller:
        """Who holds this key. Every operation checks again that it is not revoked."""
        digest = hash_secret(secret)
        if caller := self._callers.get(digest):
            return caller
        if hmac.compare_digest(digest, self._operator_hash):
            return _OPERATOR
        row = await self.read(lambda tx: stored_secrets.live_key(tx, digest), self._key_reader)
        if row is None:
            raise UnknownKey
        if len(self._callers) >= _MOST_CACHED_CALLERS:
            self._callers.clear()
        caller = self._callers[digest] = Caller(*row)
        return caller

    async def run(
        self,
        caller: Caller,
        operation: Operation[Arguments, Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        operation.permit(caller)

        def call(account: AccountView) -> Result:
            return operation.function(account, *args, **kwargs)

        if operation.lane is Lane.READ:
            return await self.read(lambda tx: call(self._view(tx, caller)))
        result: Result = await self._sequencer.submit(caller, operation.lane, call)
        if operation.name in _ENDING_KEYS:
            self._callers = {
                digest: known
                for digest, known in self._callers.items()
                if known.account_id != caller.account_id
            }
        return result

    async def stop(
        self,
        caller: Caller,
        operation: Operation[Arguments, StopReply],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> StopReply:
        """Run a freeze or a revocation, and say what it came too late for if that is quick."""
        reply = await self.run(caller, operation, *args, **kwargs)
        with suppress(TimeoutError, Refusal):
            async with asyncio.timeout(COLLECTABLE_WAIT_S):
                found = await self.run(caller, settlements.get_collectable, reply.credential_id)
                reply.collectable = found.amounts
        return reply

    def authorize_spend(self, caller: Caller, request: SpendRequest) -> asyncio.Future[SpendReply]:
        """Unlike `run`, it lets the sequencer look up a whole batch's idempotency keys at once."""
        operation = spending.authorize_spend
        operation.permit(caller)
        asked = request.normalize()
        retry_hash = spending.hash_retry(caller.credential_id, request.idempotency_key)
        return self._sequencer.submit(
            caller,
            operation.lane,
            lambda account: operation.function(account, request, asked, retry_hash),
            retry_hash,
        )

    async def create_account(
        self, caller: Caller, name: str, owner_secret: str | None = None
    ) -> IssuedKey:
        founder = caller._replace(account_id=secrets.randbits(47))
        return await self.run(founder, operator.create_account, name, owner_secret)

    async def on_account(self, caller: Caller, name: str) -> Caller:
        """The operator, acting on the named account."""
        head = None
        if name.isprintable():
            head = await self.read(lambda tx: accounts.head_named(tx, name))
        if head is None:
            raise NotFound(f"This gate has no account named {name!r}.")
        return caller._replace(account_id=head.account_id)

    async def rotate_signing_key(self, caller: Caller) -> KeySet:
        await self._change_signing_key(caller, operator.hand_over_ledger)
        return await self.key_set()

    async def begin_after_restore(self) -> dict[str, list[IssuedKey]]:
        """Returns the keys that replace each account's."""
        return await self._change_signing_key(_OPERATOR, operator.restore_ledger)

    async def finish_rotation(self) -> None:
        """Each step of a rotation can be repeated, so one that was cut short is run again."""
        if self._keyring.rotating and not self._rotation.locked():
            await self.rotate_signing_key(_OPERATOR)

    async def _change_signing_key(
        self, caller: Caller, hand_over: Operation[[str], Result]
    ) -> dict[str, Result]:
        hand_over.permit(caller)
        async with self._rotation:
            public_key = self._keyring.begin_rotation().public_key
            await self.run(caller, operator.publish_signing_key, public_key)
            results = {
                head.name: await self.run(
                    caller._replace(account_id=head.account_id), hand_over, public_key
                )
                for head in await self.read(accounts.heads)
            }
            self._keyring.end_rotation()
        return results

    async def key_set(self) -> KeySet:
        published = await self.read(stored_secrets.signing_keys)
        return KeySet(keys=[PublicKey.of(key.public_key, key.handover) for key in published[::-1]])

    async def check_ready(self) -> None:
        await self.read(stored_secrets.signing_keys)

    async def record_unsigned_denials(self) -> None:
        if self._keyring.rotating:
            return  # the old key may be long retired, so they wait for the new one
        try:
            for account_id in await self.read(accounts.with_unsigned_denials):
                await self.run(itself(account_id), spending.record_unsigned_denials)
        except Unavailable:
            logger.warning("The counts of unsigned denials will be recorded later")

    async def _keep_house(self) -> None:
        while True:
            await self.record_unsigned_denials()
            await asyncio.sleep(_HOUSEKEEPING_INTERVAL_S)
            with suppress(Unavailable):
                await self.finish_rotation()

    def _view(self, tx: Transaction, caller: Caller) -> AccountView:
        head = accounts.head(tx, caller.account_id)
        view = AccountView(tx, head, self._host, int(self._clock()))
        view.admit(caller)
        return view

    async def read(
        self, query: Callable[[Transaction], Result], threads: ThreadPoolExecutor | None = None
    ) -> Result:
        def in_thread() -> Result:
            with self._database.read() as tx:
                return query(tx)

        try:
            return await asyncio.get_running_loop().run_in_executor(
                threads or self._readers, in_thread
            )
        except self._database.errors:
            logger.exception("A read failed")
            raise Unavailable(
                "database_unavailable", "The gate cannot read its database; its log says why."
            ) from None
