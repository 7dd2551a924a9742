"""The sequencer takes the jobs that wait, has them committed together, and only then answers.

One loop serves every account whose lock is free. An account that must wait for its lock gets a loop
of its own for as long as it has work, so it holds up no other.
"""

import asyncio
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from policy_service.gate.engine.batches import Committer
from policy_service.gate.engine.waiting import Job, Waiting
from policy_service.gate.operations import Lane

_SMALL_BATCH = 40  # splitting fewer costs more in syncs than it wins
_WAITING_THREADS = 8
_MOST_PASSES = 2  # then an account stops trying its luck, and queues for its lock


class Sequencer:
    def __init__(self, committer: Committer, *, shared: bool) -> None:
        """`shared` says whether other processes take the same locks, across a network."""
        self.waiting = Waiting()
        self._committer, self._shared = committer, shared
        self._loops: dict[int | None, asyncio.Task[None]] = {}
        """By account. None is the loop of all the others."""
        self._passed_over: Counter[int] = Counter()
        self._last_batch_size = 0
        self._thread = ThreadPoolExecutor(1, "sequencer")
        self._waiters = ThreadPoolExecutor(_WAITING_THREADS, "waiter")
        # Apart, so that a stop does not queue behind other accounts' stuck decisions.
        self._owners_waiters = ThreadPoolExecutor(_WAITING_THREADS, "owners-waiter")

    def submit(self, job: Job) -> None:
        """Queue a job. It is answered once its transaction is durable."""
        self.waiting.add(job)
        if None not in self._loops and job.caller.account_id not in self._loops:
            self._start(None)

    async def close(self) -> None:
        while self._loops:
            await asyncio.wait(self._loops.values())
        for threads in (self._thread, self._waiters, self._owners_waiters):
            threads.shutdown()

    def _start(self, account_id: int | None) -> None:
        self._loops[account_id] = asyncio.get_running_loop().create_task(self._drain(account_id))

    async def _drain(self, only: int | None) -> None:
        loop, commit, wait = asyncio.get_running_loop(), self._committer.commit, only is not None

        def is_ours(account_id: int) -> bool:
            return account_id == only if wait else account_id not in self._loops

        try:
            while batch := self.waiting.take(
                is_ours if wait or len(self._loops) > 1 else None, self._batch_size()
            ):
                self._last_batch_size = len(batch)
                if self._shared:
                    threads = self._threads_for(batch) if wait else self._thread
                    busy = await loop.run_in_executor(threads, commit, batch, wait)
                else:
                    busy = commit(batch, wait)  # a local file never keeps the loop waiting long
                for job in batch if wait else self._without(busy, batch):
                    job.answer(job.call_number, job.result, job.error)
                await asyncio.sleep(0)  # the answers go out, and a stop can come in
        finally:
            del self._loops[only]

    def _threads_for(self, batch: list[Job]) -> ThreadPoolExecutor:
        return self._waiters if batch[0].operation.lane is Lane.DECISION else self._owners_waiters

    def _batch_size(self) -> int:
        # Two batches of like size keep both the writer and HTTP busy; one large one cannot.
        return max(_SMALL_BATCH, (self.waiting.decisions.size + self._last_batch_size + 1) // 2)

    def _without(self, busy: set[int], batch: list[Job]) -> list[Job]:
        """The jobs that were run. Those of the `busy` accounts go back to wait."""
        if not busy:
            self._passed_over.clear()
            return batch
        done: list[Job] = []
        passed: list[Job] = []
        for job in batch:
            (passed if job.caller.account_id in busy and job.error is None else done).append(job)
        self.waiting.put_back(passed)
        self._passed_over = Counter({each: self._passed_over[each] + 1 for each in busy})
        urgent = {j.caller.account_id for j in passed if j.operation.lane is not Lane.DECISION}
        for account_id, passes in self._passed_over.items():
            if account_id in urgent or passes >= _MOST_PASSES or not done:
                self._start(account_id)
        return done
