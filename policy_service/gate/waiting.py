"""The jobs that wait for the sequencer: how many may, and whose turn it is."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from policy_service.gate import metrics
from policy_service.gate.access import Caller, Lane
from policy_service.gate.account import AccountWriter
from policy_service.gate.refusals import Unavailable

MOST_WAITING_DECISIONS = 2048
MOST_WAITING_PER_CALLER = 512
MOST_JOBS_PER_BATCH = 128  # bounds how long a stop waits behind decisions
_MOST_BEHIND_A_STOP = 8  # its reply waits for their share of the batch too


@dataclass(slots=True, eq=False)
class Job:
    caller: Caller
    lane: Lane
    run: Callable[[AccountWriter], Any]
    retry_hash: int | None
    reply: asyncio.Future[Any]
    number: int = 0
    result: Any = None
    error: Exception | None = None


def overloaded() -> Unavailable:
    return Unavailable("overloaded", "The gate is overloaded and did nothing. Try again.")


class Waiting:
    """Owners' operations go first, in order. Decisions go by turns, one for each credential."""

    def __init__(self) -> None:
        self.decisions = 0
        self._control: list[Job] = []
        self._by_credential: dict[str | None, deque[Job]] = {}
        self._control_counts: dict[tuple[str, Lane], int] = {}
        self._added = 0

    def add(self, job: Job) -> None:
        if job.lane is Lane.DECISION:
            own = len(self._by_credential.get(job.caller.credential_id, ()))
            # A credential with nothing waiting always has a place, whoever else is busy.
            full = own and self.decisions >= MOST_WAITING_DECISIONS
        else:
            own, full = self._control_counts.get((job.caller.key_id, job.lane), 0), False
        if full or own >= MOST_WAITING_PER_CALLER:
            metrics.OVERLOADED.inc()
            raise overloaded()
        job.number = self._added = self._added + 1
        self._enter(job, first=False)

    def put_back(self, jobs: list[Job]) -> None:
        for job in reversed(jobs):
            self._enter(job, first=True)

    def _enter(self, job: Job, *, first: bool) -> None:
        if job.lane is Lane.DECISION:
            queue = self._by_credential.get(job.caller.credential_id)
            if queue is None:
                queue = self._by_credential[job.caller.credential_id] = deque()
            queue.appendleft(job) if first else queue.append(job)
            self.decisions += 1
        else:
            self._control.insert(0 if first else len(self._control), job)
            waiter = job.caller.key_id, job.lane
            self._control_counts[waiter] = self._control_counts.get(waiter, 0) + 1

    def take(self, of_account: Callable[[int], bool], most_decisions: int) -> list[Job]:
        control = self._take_control(of_account) if self._control else []
        if any(job.lane is Lane.STOP for job in control):
            most_decisions = _MOST_BEHIND_A_STOP
        return control + self._take_decisions(of_account, min(most_decisions, MOST_JOBS_PER_BATCH))

    def _take_control(self, of_account: Callable[[int], bool]) -> list[Job]:
        taken: list[Job] = []
        left: list[Job] = []
        for job in self._control:
            if len(taken) < MOST_JOBS_PER_BATCH and of_account(job.caller.account_id):
                taken.append(job)
                waiter = job.caller.key_id, job.lane
                if others := self._control_counts.pop(waiter) - 1:
                    self._control_counts[waiter] = others
            else:
                left.append(job)
        self._control = left
        return taken

    def _take_decisions(self, of_account: Callable[[int], bool], most: int) -> list[Job]:
        queues, taken = self._by_credential, list[Job]()
        turns: deque[str | None] = deque()
        for credential_id, queue in queues.items():
            if of_account(queue[0].caller.account_id):
                turns.append(credential_id)
                if len(turns) == most:
                    break
        while turns and len(taken) < most:
            credential_id = turns.popleft()
            queue = queues.pop(credential_id)
            taken.append(queue.popleft())
            if queue:
                queues[credential_id] = queue  # now at the back
                turns.append(credential_id)
        self.decisions -= len(taken)
        taken.sort(key=attrgetter("number"))
        return taken
