"""The jobs that wait for the writer: how many may, and whose turn it is."""

from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from policy_service.gate.access import Caller
from policy_service.gate.engine import metrics
from policy_service.gate.operations import Lane, Operation
from policy_service.gate.refusals import overloaded

MOST_WAITING_DECISIONS = 2048
MOST_WAITING_PER_CALLER = 512
MOST_JOBS_PER_BATCH = 128  # bounds how long a stop waits behind decisions
_MOST_BEHIND_A_STOP = 8  # its reply waits for their share of the batch too
_MOST_MINOR_JOBS = 8


@dataclass(slots=True, eq=False)
class Job:
    caller: Caller
    operation: Operation[Any, Any]
    arguments: tuple[Any, ...]
    answer: Callable[[int, Any, Exception | None], object]
    """It takes the `call_number`, the result and the error."""
    call_number: int
    number: int = 0
    result: Any = None
    error: Exception | None = None

    @property
    def is_peoples_stop(self) -> bool:
        return self.operation.lane is Lane.STOP and self.caller.role != "agent"


class _Turns:
    """A queue for each credential, or for the gate's own jobs on an account. They take turns."""

    def __init__(self) -> None:
        self.size = 0
        self._queues: dict[str | int, deque[Job]] = {}

    def length_for(self, job: Job) -> int:
        return len(self._queues.get(job.caller.credential_id or job.caller.account_id, ()))

    def enter(self, job: Job, *, first: bool) -> None:
        name = job.caller.credential_id or job.caller.account_id
        if (queue := self._queues.get(name)) is None:
            queue = self._queues[name] = deque()
        queue.appendleft(job) if first else queue.append(job)
        self.size += 1

    def take(self, of_account: Callable[[int], bool], most: int) -> list[Job]:
        queues, taken = self._queues, list[Job]()
        turns: deque[str | int] = deque()
        for name, queue in queues.items():
            if len(turns) == most:
                break
            if of_account(queue[0].caller.account_id):
                turns.append(name)
        while turns and len(taken) < most:
            name = turns.popleft()
            queue = queues.pop(name)
            taken.append(queue.popleft())
            if queue:
                queues[name] = queue  # now at the back
                turns.append(name)
        self.size -= len(taken)
        taken.sort(key=attrgetter("number"))
        return taken


class Waiting:
    """Each batch takes people's jobs first, in the order in which they came. Then come a few minor
    jobs, which are agents' own stops and the gate's housekeeping, and then decisions."""

    def __init__(self) -> None:
        self.decisions = _Turns()
        self._minor = _Turns()
        self._peoples: list[Job] = []
        self._peoples_counts: Counter[tuple[str, Lane]] = Counter()
        self._added = 0

    def _turns_for(self, job: Job) -> _Turns | None:
        if job.operation.lane is Lane.DECISION:
            return self.decisions
        return self._minor if job.caller.role in ("agent", "gate") else None

    def add(self, job: Job) -> None:
        if turns := self._turns_for(job):
            own = turns.length_for(job)
            # A credential with nothing waiting always has a place, whoever else is busy.
            full = own and turns.size >= MOST_WAITING_DECISIONS
        else:
            own, full = self._peoples_counts[job.caller.key_id, job.operation.lane], False
        if full or own >= MOST_WAITING_PER_CALLER:
            metrics.COUNTERS["overloaded"].inc()
            raise overloaded()
        job.number = self._added = self._added + 1
        self._enter(job, turns, first=False)

    def put_back(self, jobs: list[Job]) -> None:
        for job in reversed(jobs):
            self._enter(job, self._turns_for(job), first=True)

    def _enter(self, job: Job, turns: _Turns | None, *, first: bool) -> None:
        if turns:
            turns.enter(job, first=first)
        else:
            self._peoples.insert(0 if first else len(self._peoples), job)
            self._peoples_counts[job.caller.key_id, job.operation.lane] += 1

    def take(self, of_account: Callable[[int], bool], most_decisions: int) -> list[Job]:
        batch = self._take_peoples(of_account) if self._peoples else []
        if batch and any(job.is_peoples_stop for job in batch):
            most_decisions = _MOST_BEHIND_A_STOP
        elif self._minor.size:
            batch += self._minor.take(of_account, _MOST_MINOR_JOBS)
        return batch + self.decisions.take(of_account, min(most_decisions, MOST_JOBS_PER_BATCH))

    def _take_peoples(self, of_account: Callable[[int], bool]) -> list[Job]:
        taken: list[Job] = []
        left: list[Job] = []
        for job in self._peoples:
            fits = len(taken) < MOST_JOBS_PER_BATCH and of_account(job.caller.account_id)
            (taken if fits else left).append(job)
        self._peoples = left
        self._peoples_counts -= Counter((job.caller.key_id, job.operation.lane) for job in taken)
        return taken
