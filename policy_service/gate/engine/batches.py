"""Running a batch of jobs in one transaction."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from policy_service.gate.account import AccountWriter, Host
from policy_service.gate.engine import metrics
from policy_service.gate.engine.waiting import MOST_WAITING_PER_CALLER, Job
from policy_service.gate.operations import Lane
from policy_service.gate.refusals import Refusal, not_confirmed
from policy_service.store import accounts
from policy_service.store.database import Database, StillLocked
from policy_service.store.transaction import Transaction
from spendgate.errors import InvalidInput

logger = logging.getLogger(__name__)

_MOST_CACHED_ACCOUNTS = 10_000


class _JobBroke(Exception):
    """A job failed in a way that may have left the cached state half changed."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self.job = job


class Committer:
    """Threads may commit at once, each for its own accounts."""

    def __init__(
        self, database: Database, host: Host, prepare: Callable[[AccountWriter], None]
    ) -> None:
        """`prepare` writes the gate's own entries that must come before an account's next."""
        self._database, self._host, self._prepare = database, host, prepare
        # An account leaves it for its transaction, and comes back only if that commits.
        self._cache: dict[int, AccountWriter] = {}
        self.unconfirmed_stops: dict[int, list[Job]] = {}
        """By account. They run again ahead of its next job, so nothing passes a failed stop."""
        self.last_failure_s: float | None = None
        """When the last transaction failed, unless one has written since."""

    def commit(self, batch: list[Job], wait: bool) -> set[int]:
        """Give each job a durable result or an error. Returns the accounts that it could not lock.

        With `wait`, the jobs are of one account, and it waits for that account's lock.
        """
        while batch:
            try:
                return self._commit(batch, wait)
            except _JobBroke as broke:
                # Nothing was committed. The others run again, so one bad job cannot fail a stop.
                logger.exception("An operation failed and was rolled back")
                failed = [broke.job]
                if broke.job in (
                    stops := self.unconfirmed_stops.get(failed[0].caller.account_id, [])
                ):
                    stops.remove(broke.job)
            except StillLocked:
                logger.error("An account's row is held by a session that the gate cannot end")
                failed = self._keeping_stops(batch)
            except Exception:
                # The commit may or may not have happened, and the server may now be another.
                logger.exception("A transaction failed")
                self.last_failure_s = time.monotonic()
                self._cache.clear()
                failed = self._keeping_stops(self._not_given_room(batch))
            metrics.COUNTERS["failed_transactions"].inc()
            for job in batch:
                job.result, job.error = None, not_confirmed() if job in failed else None
            batch = [job for job in batch if job not in failed]
        return set()

    def _not_given_room(self, batch: list[Job]) -> list[Job]:
        """On a full disk, the most urgent jobs get some of the reserve and run again."""
        stops = [job for job in batch if job.is_peoples_stop]
        urgent = stops or [job for job in batch if job.operation.lane is not Lane.DECISION]
        if urgent and self._host.disk and self._host.disk.release_some(for_stop=bool(stops)):
            return [job for job in batch if job not in urgent]
        return batch

    def _keeping_stops(self, failed: list[Job]) -> list[Job]:
        for job in failed:
            if job.operation.lane is Lane.STOP:
                kept = self.unconfirmed_stops.setdefault(job.caller.account_id, [])
                if sum(each.caller == job.caller for each in kept) < MOST_WAITING_PER_CALLER:
                    kept.append(replace(job))
        return failed

    def _commit(self, batch: list[Job], wait: bool) -> set[int]:
        wanted, started_s = {job.caller.account_id for job in batch}, time.perf_counter()
        with self._database.write() as tx:
            heads = self._lock(tx, wanted, wait)
            wall_s = self._host.wall_s(tx)  # after the lock, which may have been a long wait
            held = {head.account_id: self._writer(tx, head, wall_s) for head in heads}
            jobs = [job for each in held for job in self.unconfirmed_stops.get(each, ())]
            jobs += [job for job in batch if job.caller.account_id in held]
            _prefetch(jobs, held)
            for job in jobs:
                self._run(job, held[job.caller.account_id])
            stopping = any(job.is_peoples_stop for job in jobs)
            for account in held.values():
                account.finish(may_sweep=not stopping)
        if len(self._cache) > _MOST_CACHED_ACCOUNTS:
            self._cache.clear()
        self._cache |= held
        for account_id in held:
            self.unconfirmed_stops.pop(account_id, None)
        written = sum(held[head.account_id].state.size - head.size for head in heads)
        if written:
            self.last_failure_s = None
            metrics.count_commit(written, time.perf_counter() - started_s)
        return wanted - held.keys()

    def _lock(self, tx: Transaction, account_ids: set[int], wait: bool) -> list[accounts.Head]:
        if not wait:
            return accounts.lock_free_heads(tx, account_ids)
        (account_id,) = account_ids
        return [self._database.lock(tx, account_id) or accounts.Head(account_id)]

    def _writer(self, tx: Transaction, head: accounts.Head, wall_s: int) -> AccountWriter:
        account = self._cache.pop(head.account_id, None)
        if account is None or not account.resume(tx, head, wall_s):
            account = AccountWriter(tx, head, self._host, wall_s)
        return account

    def _run(self, job: Job, account: AccountWriter) -> None:
        size, lane = account.state.size, job.operation.lane
        try:
            account.admit(job.caller)
            # The operator opens, restores and hands over ledgers, and nothing may come before that.
            if not account.prepared and (job.caller.role != "operator" or lane is Lane.STOP):
                self._prepare(account)
                account.prepared, size = True, account.state.size
            job.result = job.operation.function(account, *job.arguments)
            if lane is not Lane.DECISION:
                account.save()  # the next operation may look for this one's rows
                account.tx.flush()
        except (Refusal, InvalidInput) as error:
            if account.state.size != size:
                raise _JobBroke(job) from error
            job.error = error
        except Exception as error:
            database = self._database
            if isinstance(error, database.errors if job.is_peoples_stop else database.outages):
                raise
            raise _JobBroke(job) from error


def _prefetch(jobs: list[Job], held: dict[int, AccountWriter]) -> None:
    calls: defaultdict[Any, list[tuple[AccountWriter, Any]]] = defaultdict(list)
    for job in jobs:
        if prefetch := job.operation.prefetch:
            calls[prefetch].append((held[job.caller.account_id], job.arguments))
    for prefetch, its_calls in calls.items():
        prefetch(its_calls)
