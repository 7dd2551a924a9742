"""The one writer: it takes all waiting operations, commits them together, and only then replies."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from policy_service.gate.access import Caller, Lane
from policy_service.gate.account import AccountWriter, Host
from policy_service.gate.refusals import Refusal, Unavailable
from policy_service.store import accounts
from policy_service.store.database import Database
from policy_service.store.transaction import Transaction
from spendgate.errors import InvalidInput

logger = logging.getLogger(__name__)

MOST_WAITING_DECISIONS = 8192
MOST_WAITING_PER_KEY = 1024
MOST_JOBS_PER_BATCH = 256  # bounds how long a stop waits behind decisions
_SMALL_BATCH = 8
_MOST_CACHED_ACCOUNTS = 10_000


@dataclass(slots=True)
class Job:
    caller: Caller
    lane: Lane
    run: Callable[[AccountWriter], Any]
    retry_hash: int | None
    reply: asyncio.Future[Any]
    result: Any = None
    error: Exception | None = None


class _JobBroke(Exception):
    """A job failed in a way that may have left the cached state half changed."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self.job = job


class Sequencer:
    def __init__(self, database: Database, host: Host, clock: Callable[[], float]) -> None:
        self._database = database
        self._host = host
        self._clock = clock
        self._control: deque[Job] = deque()
        self._decisions: deque[Job] = deque()
        self._waiting: dict[tuple[str, Lane], int] = {}
        self._durable: list[Job] = []
        """Decisions that are settled and not yet answered."""
        self._draining: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1, "sequencer")
        self._cache: dict[int, AccountWriter] = {}

    def submit(
        self,
        caller: Caller,
        lane: Lane,
        run: Callable[[AccountWriter], Any],
        retry_hash: int | None = None,
    ) -> asyncio.Future[Any]:
        """Queue a job. The future resolves once its transaction is durable."""
        queue = self._decisions if lane is Lane.DECISION else self._control
        waiting = self._waiting.get((caller.key_id, lane), 0)
        if waiting >= MOST_WAITING_PER_KEY or (
            lane is Lane.DECISION and len(queue) >= MOST_WAITING_DECISIONS
        ):
            raise Unavailable("overloaded", "The gate is overloaded and did nothing. Try again.")
        loop = asyncio.get_running_loop()
        job = Job(caller, lane, run, retry_hash, loop.create_future())
        self._waiting[caller.key_id, lane] = waiting + 1
        queue.append(job)
        if self._draining is None:
            self._draining = loop.create_task(self._drain())
        return job.reply

    async def close(self) -> None:
        if self._draining is not None:
            await self._draining
        self._thread.shutdown()

    async def _drain(self) -> None:
        """Commit batch after batch.

        Only the sync runs without the GIL for long, so that is when the loop is given the last
        batch's replies to send. It then works through them while the disk works on this batch.
        """
        loop = asyncio.get_running_loop()

        def before_sync() -> None:
            if self._durable:
                loop.call_soon_threadsafe(self._answer_durable)

        try:
            while batch := self._take_batch():
                if len(batch) == 1 and batch[0].lane is Lane.DECISION and not self._durable:
                    self._settle(batch, before_sync)  # waking the thread would take longer
                else:
                    await loop.run_in_executor(self._thread, self._settle, batch, before_sync)
                self._answer_durable()
                for job in batch:
                    if job.lane is Lane.DECISION:
                        self._durable.append(job)
                    else:
                        self._answer(job)
        finally:
            self._answer_durable()
            self._draining = None

    def _take_batch(self) -> list[Job]:
        # Two batches of like size keep both the loop and the disk busy; one large one cannot.
        half = max(_SMALL_BATCH, (len(self._decisions) + len(self._durable) + 1) // 2)
        batch: list[Job] = []
        for queue, share in ((self._control, MOST_JOBS_PER_BATCH), (self._decisions, half)):
            batch += [queue.popleft() for _ in range(min(len(queue), share, MOST_JOBS_PER_BATCH))]
        return batch

    def _answer_durable(self) -> None:
        durable, self._durable = self._durable, []
        for job in durable:
            self._answer(job)

    def _answer(self, job: Job) -> None:
        waiter = job.caller.key_id, job.lane
        if others := self._waiting.pop(waiter) - 1:
            self._waiting[waiter] = others
        if job.reply.cancelled():
            return
        if job.error is None:
            job.reply.set_result(job.result)
        else:
            job.reply.set_exception(job.error)

    def _settle(self, batch: list[Job], before_sync: Callable[[], None]) -> None:
        """Give every job a durable result or an error."""
        while batch:
            try:
                self._commit(batch, before_sync)
                return
            except _JobBroke as broke:
                # Nothing was committed. The others run again, so one bad job cannot fail a stop.
                logger.exception("An operation failed and was rolled back")
                failed = [broke.job]
            except Exception:
                # The commit may or may not have happened, so the next batch reloads.
                logger.exception("A transaction failed")
                failed = batch
            self._cache.clear()
            for job in failed:
                job.error = Unavailable(
                    "not_confirmed", "The gate could not confirm this request; its log says why."
                )
            batch = [job for job in batch if all(job is not other for other in failed)]

    def _commit(self, batch: list[Job], before_sync: Callable[[], None]) -> None:
        retry_hashes: dict[int, set[int]] = {job.caller.account_id: set() for job in batch}
        for job in batch:
            if job.retry_hash is not None:
                retry_hashes[job.caller.account_id].add(job.retry_hash)
        if len(self._cache) > _MOST_CACHED_ACCOUNTS:
            self._cache.clear()
        with self._database.write() as tx:
            for account_id in sorted(retry_hashes):
                account = self._lock(tx, account_id)
                if retry_hashes[account_id]:
                    account.load_retries(retry_hashes[account_id])
            for job in batch:
                self._run(job, self._cache[job.caller.account_id])
            for account_id in retry_hashes:
                self._cache[account_id].save()
            before_sync()

    def _lock(self, tx: Transaction, account_id: int) -> AccountWriter:
        head = accounts.head(tx, account_id, lock=True)
        wall_s = int(self._clock())  # after the lock, which may have been a long wait
        account = self._cache.get(account_id)
        if account is not None and account.is_at(head):
            account.resume(tx, wall_s)
        else:
            account = self._cache[account_id] = AccountWriter(tx, head, self._host, wall_s)
        return account

    @staticmethod
    def _run(job: Job, account: AccountWriter) -> None:
        size = account.state.size
        job.error = None
        try:
            account.admit(job.caller)
            job.result = job.run(account)
            if job.lane is not Lane.DECISION:
                account.save()  # the next operation may look for this one's rows
        except Exception as error:
            if not isinstance(error, Refusal | InvalidInput) or account.state.size != size:
                raise _JobBroke(job) from error
            job.error = error
