"""The writer: it takes all waiting operations, commits them together, and only then replies.

One loop serves every account whose lock is free. An account that must wait for its lock gets a loop
of its own for as long as it has work, so it holds up no other.
"""

import asyncio
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from policy_service.gate.access import Caller, Lane
from policy_service.gate.account import AccountWriter
from policy_service.gate.batches import Settler
from policy_service.gate.waiting import Job, Waiting

_SMALL_BATCH = 8
_WAITING_THREADS = 8
_MOST_PASSES = 2  # then an account stops trying its luck, and queues for its lock


class Sequencer:
    def __init__(self, settler: Settler, *, shared: bool) -> None:
        """`shared` says whether other processes take the same locks."""
        self.waiting = Waiting()
        self._settler, self._shared = settler, shared
        self._durable: list[Job] = []
        """Decisions that are settled and not yet answered."""
        self._loops: dict[int | None, asyncio.Task[None]] = {}
        """By account. None is the loop of all the others."""
        self._passed_over: Counter[int] = Counter()
        self._thread = ThreadPoolExecutor(1, "sequencer")
        self._waiters = self._owners_waiters = self._thread
        if shared:
            self._waiters = ThreadPoolExecutor(_WAITING_THREADS, "waiter")
            # Apart, so that a stop does not queue behind other accounts' stuck decisions.
            self._owners_waiters = ThreadPoolExecutor(_WAITING_THREADS, "owners-waiter")

    def submit(
        self,
        caller: Caller,
        lane: Lane,
        run: Callable[[AccountWriter], Any],
        retry_hash: int | None = None,
    ) -> asyncio.Future[Any]:
        """Queue a job. The future resolves once its transaction is durable."""
        job = Job(caller, lane, run, retry_hash, asyncio.get_running_loop().create_future())
        self.waiting.add(job)
        if None not in self._loops and caller.account_id not in self._loops:
            self._start(None)
        return job.reply

    async def close(self) -> None:
        while self._loops:
            await asyncio.wait(self._loops.values())
        self._thread.shutdown()
        self._waiters.shutdown()
        self._owners_waiters.shutdown()

    def _start(self, account_id: int | None) -> None:
        self._loops[account_id] = asyncio.get_running_loop().create_task(self._drain(account_id))

    async def _drain(self, only: int | None) -> None:
        """Commit batch after batch.

        Only the sync runs without the GIL for long, so that is when the event loop is given the
        last batch's replies to send. It then works through them while the disk works on this batch.
        """
        loop, settle = asyncio.get_running_loop(), self._settler.settle
        wait = only is not None

        def is_ours(account_id: int) -> bool:
            return account_id == only if wait else account_id not in self._loops

        def before_sync() -> None:
            if self._durable:
                loop.call_soon_threadsafe(self._answer_durable)

        try:
            while batch := self.waiting.take(is_ours, self._batch_size()):
                if self._is_quicker_inline(batch):
                    busy = settle(batch, wait, before_sync)
                else:
                    if self._shared:
                        self._answer_durable()  # the next batch may wait long for its lock
                    threads = self._threads_for(batch) if wait else self._thread
                    busy = await loop.run_in_executor(threads, settle, batch, wait, before_sync)
                self._answer_durable()
                for job in batch if wait else self._without(busy, batch):
                    if job.lane is Lane.DECISION:
                        self._durable.append(job)
                    else:
                        _answer(job)
        finally:
            self._answer_durable()
            del self._loops[only]

    def _threads_for(self, batch: list[Job]) -> ThreadPoolExecutor:
        return self._waiters if batch[0].lane is Lane.DECISION else self._owners_waiters

    def _batch_size(self) -> int:
        # Two batches of like size keep both the loop and the disk busy; one large one cannot.
        return max(_SMALL_BATCH, (self.waiting.decisions + len(self._durable) + 1) // 2)

    def _is_quicker_inline(self, batch: list[Job]) -> bool:
        """Waking the thread would take longer than a lone decision on a local file."""
        lone = len(batch) == 1 and batch[0].lane is Lane.DECISION and not self._durable
        return lone and not self._shared and len(self._loops) == 1 and None in self._loops

    def _without(self, busy: set[int], batch: list[Job]) -> list[Job]:
        """The jobs that were settled. Those of the `busy` accounts go back to wait."""
        if not busy:
            self._passed_over.clear()
            return batch
        settled: list[Job] = []
        unsettled: list[Job] = []
        for job in batch:
            passed = job.caller.account_id in busy and job.error is None
            (unsettled if passed else settled).append(job)
        self.waiting.put_back(unsettled)
        self._passed_over = Counter({each: self._passed_over[each] + 1 for each in busy})
        urgent = {job.caller.account_id for job in unsettled if job.lane is not Lane.DECISION}
        for account_id, passes in self._passed_over.items():
            if account_id in urgent or passes >= _MOST_PASSES or not settled:
                self._start(account_id)
        return settled

    def _answer_durable(self) -> None:
        durable, self._durable = self._durable, []
        for job in durable:
            _answer(job)


def _answer(job: Job) -> None:
    if job.reply.cancelled():
        return
    if job.error is None:
        job.reply.set_result(job.result)
    else:
        job.reply.set_exception(job.error)
