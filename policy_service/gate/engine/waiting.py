"""The jobs that wait for the writer: how many may, and whose turn it is."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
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
    """Jobs whose senders take turns. A sender is a credential, or the gate on one account."""

    def __init__(self) -> None:
        self.size = 0
        self.queues: dict[str | int, list[Job]] = {}

    def take(self, of_account: Callable[[int], bool] | None, most: int) -> list[Job]:
        queues, taken = self.queues, list[Job]()
        senders: Iterable[str | int] = queues
        if of_account is not None:
            senders = (name for name in queues if of_account(queues[name][0].caller.account_id))
        turns = list(islice(senders, most))
        for name in turns:  # it grows as senders come round again
            queue = queues.pop(name)
            taken.append(queue.pop(0))
            if queue:
                queues[name] = queue  # now at the back
                if len(turns) < most:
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
        job.number = self._added = self._added + 1
        caller, turns = job.caller, self._turns_for(job)
        if turns is None:
            waiter = caller.key_id, job.operation.lane
            if self._peoples_counts[waiter] >= MOST_WAITING_PER_CALLER:
                raise _refusal()
            self._peoples.append(job)
            self._peoples_counts[waiter] += 1
            return
        # A sender with nothing waiting always has a place, whoever else is busy.
        if (queue := turns.queues.get(sender := caller.credential_id or caller.account_id)) is None:
            turns.queues[sender] = [job]
        elif len(queue) < MOST_WAITING_PER_CALLER and turns.size < MOST_WAITING_DECISIONS:
            queue.append(job)
        else:
            raise _refusal()
        turns.size += 1

    def put_back(self, jobs: list[Job]) -> None:
        for job in reversed(jobs):
            caller = job.caller
            if turns := self._turns_for(job):
                turns.queues.setdefault(caller.credential_id or caller.account_id, []).insert(
                    0, job
                )
                turns.size += 1
            else:
                self._peoples.insert(0, job)
                self._peoples_counts[caller.key_id, job.operation.lane] += 1

    def take(self, of_account: Callable[[int], bool] | None, most_decisions: int) -> list[Job]:
        """Without `of_account`, it takes the jobs of every account."""
        batch = self._take_peoples(of_account) if self._peoples else []
        if batch and any(job.is_peoples_stop for job in batch):
            most_decisions = _MOST_BEHIND_A_STOP
        elif self._minor.size:
            batch += self._minor.take(of_account, _MOST_MINOR_JOBS)
        return batch + self.decisions.take(of_account, min(most_decisions, MOST_JOBS_PER_BATCH))

    def _take_peoples(self, of_account: Callable[[int], bool] | None) -> list[Job]:
        taken: list[Job] = []
        left: list[Job] = []
        for job in self._peoples:
            ours = of_account is None or of_account(job.caller.account_id)
            (taken if ours and len(taken) < MOST_JOBS_PER_BATCH else left).append(job)
        self._peoples = left
        self._peoples_counts -= Counter((job.caller.key_id, job.operation.lane) for job in taken)
        return taken


def _refusal() -> Exception:
    metrics.COUNTERS["overloaded"].inc()
    return overloaded()
