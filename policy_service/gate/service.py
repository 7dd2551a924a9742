"""The gate as every interface holds it. It authenticates callers and runs their operations."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

from policy_service.folder import FIRST_ACCOUNT, CannotStart
from policy_service.gate.access import ITSELF, THE_OPERATOR, Caller, hash_secret, itself
from policy_service.gate.account import AccountView, AccountWriter, BacklogUnsaved, Host
from policy_service.gate.engine.callers import Callers, Lookup
from policy_service.gate.engine.client import WriterClient, WriterStatus
from policy_service.gate.engine.reader import Queue, Reader
from policy_service.gate.operations import Arguments, Lane, Operation, Result, Subject
from policy_service.gate.refusals import NotFound, Unavailable, UnknownKey
from policy_service.store import accounts, secrets, sessions
from policy_service.store.database import Database, UnusableDatabase
from policy_service.store.transaction import Transaction, Values
from spendgate.models import KeySet, PublicKey

logger = logging.getLogger(__name__)

Part = TypeVar("Part")

REFRESHING = ContextVar("refreshing", default=False)
"""Whether the request is a page's own refresh. On a busy gate, its totals may lag a sweep."""

_CHEAP_BACKLOG = 1000
_READY_WAIT_S = 2
_SCRUB_WAIT_S, _SCRUB_EVERY_S = 3, 0.02
_QUEUES: dict[str, Queue] = {"gate": "urgent", "agent": "agents"}


@Subject("Engine").write(Lane.CONTROL, ITSELF)
def save_backlog(account: AccountWriter, size: int) -> bool:
    """Whether the first `size` entries' backlog is saved. If not, this batch saves more of it."""
    return account.hurry_backlog(size)


class GateService:
    def __init__(
        self, database: Database, host: Host, writer: WriterClient, operator_key: str
    ) -> None:
        self.host, self.writer, self._database = host, writer, database
        self._reader = Reader(database)
        self.read = self._reader.read
        self.callers = Callers(operator_key, Lookup(self._look_up_keys, writer))
        self._sessions = Lookup(self._look_up_sessions, writer)
        self._parts: dict[object, Any] = {}
        self._readiness: asyncio.Task[None] | None = None
        self.closing = asyncio.Event()
        """It is set when requests that wait on purpose should be answered now."""

    async def close(self) -> None:
        await self.writer.channel.close()
        self._reader.close()

    def part(self, make: Callable[["GateService"], Part]) -> Part:
        """This process's one instance of something that a feature keeps between requests."""
        if make not in self._parts:
            self._parts[make] = make(self)
        part: Part = self._parts[make]
        return part

    def authenticate(self, secret: str) -> Coroutine[Any, Any, Caller]:
        return self.callers.holder_of(secret)

    async def session_holder(self, secret: str) -> Caller:
        return await self._sessions.holder_of(hash_secret(secret))

    async def _look_up_sessions(self, hashes: list[bytes]) -> dict[bytes, Values]:
        return await self.read(
            lambda tx: sessions.holders(tx, hashes, self.host.wall_s(tx)), "urgent"
        )

    async def _look_up_keys(self, hashes: list[bytes]) -> dict[bytes, Values]:
        return await self.read(lambda tx: secrets.live_keys(tx, hashes), "urgent")

    async def run(
        self,
        caller: Caller,
        operation: Operation[Arguments, Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        operation.permit(caller.role)
        result: Result
        try:
            if operation.is_composed:
                result = await operation.function(Context(self, caller), *args, **kwargs)
            elif operation.lane is Lane.READ:
                result = await self._view(caller, lambda v: operation.function(v, *args, **kwargs))
            else:
                if operation.lane is Lane.STOP and caller == THE_OPERATOR:
                    caller = await self.operator_of(FIRST_ACCOUNT)
                if kwargs:
                    args = operation.signature.bind(None, *args, **kwargs).args[1:]  # type: ignore[assignment]
                result = await self.writer.run(caller, operation, args)
        except UnknownKey:
            self.callers.forget(caller.account_id)
            raise
        if operation.then is not None:
            await operation.then(Context(self, caller), result)
        return result

    async def _view(self, caller: Caller, call: Callable[[AccountView], Result]) -> Result:
        """A read that needs totals or indexes which are still unsaved has them saved first."""
        needed_size: int | None = None
        may_lag = REFRESHING.get()

        def query(tx: Transaction) -> Result:
            head = accounts.head(tx, caller.account_id)
            lags = may_lag and head.size - head.saved_size > _CHEAP_BACKLOG
            view = AccountView(
                tx, head, self.host, self.host.wall_s(tx), 0 if lags else needed_size
            )
            view.admit(caller)
            return call(view)

        while True:
            try:
                queue = _QUEUES.get(caller.role, "people")
                return await self.read(query, queue, caller.credential_id or caller.key_id)
            except BacklogUnsaved as unsaved:
                needed_size = unsaved.size
            await self.save_backlog(caller.account_id, needed_size)

    async def save_backlog(self, account_id: int, size: int) -> None:
        while not await self.run(itself(account_id), save_backlog, size):
            pass

    async def operator_of(self, name: str) -> Caller:
        """The operator, acting on the named account."""
        head = None
        if name.isprintable():
            head = await self.read(lambda tx: accounts.head_named(tx, name), "urgent")
        if head is None:
            raise NotFound(f"This gate has no account named {name!r}.")
        return THE_OPERATOR._replace(account_id=head.account_id)

    async def key_set(self) -> KeySet:
        published = await self.read(secrets.signing_keys, "agents")
        return KeySet(keys=[PublicKey.of(key.public_key, key.handover) for key in published[::-1]])

    async def writer_status(self) -> WriterStatus:
        try:
            async with asyncio.timeout(_READY_WAIT_S):
                return await self.writer.status()
        except TimeoutError:
            raise Unavailable("not_ready", "The gate's writer does not answer.") from None

    async def check_ready(self) -> None:
        """Raises unless a decision could be signed and committed."""
        # Probes need no key, so a crowd shares one look and cannot queue ahead of a stop's key.
        if self._readiness is None or self._readiness.done():
            self._readiness = asyncio.create_task(self._check_ready())
        await asyncio.shield(self._readiness)

    async def _check_ready(self) -> None:
        def check(tx: Transaction) -> None:
            self._database.check_writable(tx)
            self.host.keyring.signer(secrets.signing_keys(tx)[-1].public_key)

        try:
            async with asyncio.timeout(_READY_WAIT_S):
                status = await self.writer.status()
                if status.disk_full or status.failed_lately:
                    raise UnusableDatabase(
                        "Its disk is full." if status.disk_full else "Its last transaction failed."
                    )
                await self.read(check, "urgent")
        except (TimeoutError, CannotStart) as error:
            logger.warning("Not ready: %s", str(error) or "the writer or database does not answer")
            raise Unavailable(
                "not_ready", "The gate cannot decide now; its log says why."
            ) from None


class Context(NamedTuple):
    """The gate, as one caller reaches it."""

    gate: GateService
    caller: Caller

    def run(
        self,
        operation: Operation[Arguments, Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Coroutine[Any, Any, Result]:
        return self.gate.run(self.caller, operation, *args, **kwargs)


async def forget_keys(context: Context, _: object) -> None:
    """For an operation that ends keys, so that this process refuses them before it reads a body."""
    context.gate.callers.forget(context.caller.account_id)


async def await_scrub(context: Context, _: object) -> None:
    """For an operation that erases text, so that success means that no file holds it."""
    deadline_s = time.monotonic() + _SCRUB_WAIT_S
    while (await context.gate.writer_status()).holds_erased_text:
        if time.monotonic() > deadline_s:
            raise Unavailable(
                "erasure_pending",
                "The text is erased, but a long read, such as a backup, keeps a copy on the disk. "
                "The gate removes that copy when the read ends.",
            )
        await asyncio.sleep(_SCRUB_EVERY_S)
