"""The gate: what every door holds. It authenticates callers and runs their operations."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress

from policy_service.folder import CannotStart
from policy_service.gate import keys, metrics, operator, settlements, spending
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
from policy_service.gate.batches import Settler
from policy_service.gate.callers import THE_OPERATOR, Callers, Lookup
from policy_service.gate.courier import deliver_alerts
from policy_service.gate.order_watch import OrderWatch
from policy_service.gate.refusals import Conflict, NotFound, Refusal, Unavailable
from policy_service.gate.sequencer import Sequencer
from policy_service.gate.signer import Keyring
from policy_service.settings import Settings
from policy_service.store import accounts, sessions
from policy_service.store import secrets as stored_secrets
from policy_service.store.database import READ_CONNECTIONS, Database, UnusableDatabase
from policy_service.store.transaction import Transaction, Values
from spendgate.models import IssuedKey, KeySet, PublicKey, SpendReply, SpendRequest, StopReply

logger = logging.getLogger(__name__)

COLLECTABLE_WAIT_S = 0.05
_READY_WAIT_S = 2
_UNREADY_AFTER_FAILURE_S = 5
_HOUSEKEEPING_INTERVAL_S = 60
_ENDING_KEYS = {keys.revoke_key.name, keys.rotate_key.name, operator.replace_owner_key.name}


class GateService:
    def __init__(
        self,
        database: Database,
        keyring: Keyring,
        operator_key: str,
        settings: Settings,
        clock: Callable[[], float] | None = None,
    ) -> None:
        """Without a `clock`, it goes by the database's."""
        self._database = database
        self._keyring = keyring
        self.settings = settings
        self._host = Host(keyring, settings)
        self.now_s: Callable[[Transaction], float] = (
            (lambda _: clock()) if clock else database.now_s
        )
        self._settler = Settler(database, self._host, self.now_s)
        self._sequencer = Sequencer(self._settler, shared=database.shared)
        self.callers = Callers(operator_key, self._look_up_keys)
        self._sessions = Lookup(self._look_up_sessions)
        self.order_watch = OrderWatch(self)
        metrics.WAITING.set_function(lambda: self._sequencer.waiting.decisions)
        self._readers = ThreadPoolExecutor(READ_CONNECTIONS - 1, "reader")
        # A thread apart, so that a stop never waits behind a queue of slow reads.
        self._urgent_reader = ThreadPoolExecutor(1, "urgent-reader")
        self._readiness: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        chores = [asyncio.create_task(self._keep_house())]
        if self.settings.sends_alerts:
            chores.append(asyncio.create_task(deliver_alerts(self)))
        try:
            yield
        finally:
            for chore in chores:
                chore.cancel()
            await asyncio.wait(chores)
            await self.record_unsigned_denials()
            await self._sequencer.close()
            self._readers.shutdown()
            self._urgent_reader.shutdown()

    def authenticate(self, secret: str) -> Coroutine[None, None, Caller]:
        return self.callers.holder_of(secret)

    async def session_holder(self, secret: str) -> Caller:
        return await self._sessions.holder_of(hash_secret(secret))

    async def _look_up_sessions(self, hashes: list[bytes]) -> dict[bytes, Values]:
        return await self.read(
            lambda tx: sessions.holders(tx, hashes, int(self.now_s(tx))), urgent=True
        )

    async def _look_up_keys(self, hashes: list[bytes]) -> dict[bytes, Values]:
        return await self.read(lambda tx: stored_secrets.live_keys(tx, hashes), urgent=True)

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
            return await self.read(
                lambda tx: call(self._view(tx, caller)), urgent=caller.role == "gate"
            )
        result: Result = await self._sequencer.submit(caller, operation.lane, call)
        if operation.name in _ENDING_KEYS:
            self.callers.forget(caller.account_id)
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

    async def create_account(self, caller: Caller, name: str) -> IssuedKey:
        founder = caller._replace(account_id=operator.new_account_id())
        return await self.run(founder, operator.create_account, name, None)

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
        return await self._change_signing_key(THE_OPERATOR, operator.restore_ledger)

    async def finish_rotation(self) -> None:
        """Each step of a rotation can be repeated, so one that was cut short is run again."""
        if await self._is_rotating():
            with suppress(Conflict):  # somebody else is at it
                await self._change_signing_key(
                    THE_OPERATOR, operator.hand_over_ledger, resuming=True
                )

    async def _is_rotating(self) -> bool:
        return self._keyring.has_next_file or await self.read(stored_secrets.handover_unfinished)

    async def _change_signing_key(
        self, caller: Caller, hand_over: Operation[[str], Result], *, resuming: bool = False
    ) -> dict[str, Result]:
        hand_over.permit(caller)
        with self._keyring.one_rotation():
            makes_key = not resuming or self._keyring.has_next_file
            if makes_key:
                public_key = self._keyring.begin_rotation().public_key
                if not resuming:
                    await self._refuse_key_in_use(public_key)
                await self.run(caller, operator.publish_signing_key, public_key)
            else:
                public_key = (await self.key_set()).keys[0].x
            results = {
                head.name: await self.run(
                    caller._replace(account_id=head.account_id), hand_over, public_key
                )
                for head in await self.read(accounts.heads)
            }
            if makes_key:
                self._keyring.end_rotation()
        return results

    async def _refuse_key_in_use(self, public_key: str) -> None:
        """Or an operator whose key has leaked would be told that it was replaced."""
        if public_key == (await self.key_set()).keys[0].x and not await self._is_rotating():
            raise Conflict(
                "no_next_key",
                "The key in SPENDGATE_NEXT_SIGNING_KEY is in use already. Move it to "
                "SPENDGATE_SIGNING_KEY, and put a new one in its place.",
            )

    async def key_set(self) -> KeySet:
        published = await self.read(stored_secrets.signing_keys)
        return KeySet(keys=[PublicKey.of(key.public_key, key.handover) for key in published[::-1]])

    async def check_ready(self) -> None:
        """Raises unless a decision could be signed and committed."""
        # Probes need no key, so a crowd shares one look and cannot queue ahead of a stop's key.
        if self._readiness is None or self._readiness.done():
            self._readiness = asyncio.create_task(self._check_ready())
        await asyncio.shield(self._readiness)

    async def _check_ready(self) -> None:
        def check(tx: Transaction) -> None:
            self._database.check_writable(tx)
            self._keyring.signer(stored_secrets.signing_keys(tx)[-1].public_key)

        failed_s = self._settler.last_failure_s
        try:
            # It lapses, or a replica that gets no traffic for being unready would stay so.
            if failed_s is not None and time.monotonic() < failed_s + _UNREADY_AFTER_FAILURE_S:
                raise UnusableDatabase("Its last transaction failed.")
            async with asyncio.timeout(_READY_WAIT_S):
                await self.read(check, urgent=True)
        except (TimeoutError, UnusableDatabase, CannotStart) as error:
            logger.warning("Not ready: %s", str(error) or "the database does not answer")
            raise Unavailable(
                "not_ready", "The gate cannot decide now; its log says why."
            ) from None

    async def record_unsigned_denials(self) -> None:
        try:
            if await self._is_rotating():
                return  # the old key may be long retired, so they wait for the new one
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
        view = AccountView(tx, head, self._host, int(self.now_s(tx)))
        view.admit(caller)
        return view

    async def read(self, query: Callable[[Transaction], Result], *, urgent: bool = False) -> Result:
        def in_thread() -> Result:
            with self._database.read() as tx:
                return query(tx)

        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._urgent_reader if urgent else self._readers, in_thread
            )
        except self._database.errors:
            logger.exception("A read failed")
            raise Unavailable(
                "database_unavailable", "The gate cannot read its database; its log says why."
            ) from None
