"""Settling a batch of jobs in one transaction."""

import logging
import time
from collections.abc import Callable

from policy_service.gate import metrics
from policy_service.gate.access import Lane
from policy_service.gate.account import AccountWriter, Host
from policy_service.gate.refusals import Refusal, Unavailable
from policy_service.gate.waiting import Job
from policy_service.store import accounts, entries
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


class Settler:
    """Threads may settle at once, each for its own accounts."""

    def __init__(
        self, database: Database, host: Host, clock: Callable[[Transaction], float]
    ) -> None:
        self._database = database
        self._host = host
        self._clock = clock
        # An account leaves it for its transaction, and comes back only if that commits.
        self._cache: dict[int, AccountWriter] = {}
        self.last_failure_s: float | None = None
        """When the last transaction failed, unless one has written since."""

    def settle(self, batch: list[Job], wait: bool, before_sync: Callable[[], None]) -> set[int]:
        """Give each job a durable result or an error. Returns the accounts that it could not lock.

        With `wait`, the jobs are of one account, and it waits for that account's lock.
        """
        while batch:
            try:
                return self._commit(batch, wait, before_sync)
            except _JobBroke as broke:
                # Nothing was committed. The others run again, so one bad job cannot fail a stop.
                logger.exception("An operation failed and was rolled back")
                failed = [broke.job]
            except StillLocked:
                logger.error("An account's row is held by a session that the gate cannot end")
                failed = batch
            except Exception:
                # The commit may or may not have happened, and the server may now be another.
                logger.exception("A transaction failed")
                failed, self.last_failure_s = batch, time.monotonic()
                self._cache.clear()
            metrics.FAILED_TRANSACTIONS.inc()
            for job in failed:
                job.error = Unavailable(
                    "not_confirmed", "The gate could not confirm this request; its log says why."
                )
            batch = [job for job in batch if job not in failed]
            for job in batch:
                job.error = None  # it came of a state that was rolled back
        return set()

    def _commit(self, batch: list[Job], wait: bool, before_sync: Callable[[], None]) -> set[int]:
        wanted, started_s = {job.caller.account_id for job in batch}, time.perf_counter()
        with self._database.write() as tx:
            heads = self._lock(tx, wanted, wait)
            wall_s = int(self._clock(tx))  # after the lock, which may have been a long wait
            held = {head.account_id: self._writer(tx, head, wall_s) for head in heads}
            jobs = [job for job in batch if job.caller.account_id in held]
            if hashes := {job.retry_hash for job in jobs if job.retry_hash is not None}:
                for entry in entries.with_retry_hashes(tx, hashes):
                    if entry.account_id in held:
                        held[entry.account_id].remember_retry(entry)
            for job in jobs:
                self._run(job, held[job.caller.account_id])
            for account in held.values():
                account.save()
            tx.flush()
            before_sync()
        if len(self._cache) > _MOST_CACHED_ACCOUNTS:
            self._cache.clear()
        self._cache |= held
        written = sum(held[head.account_id].state.size - head.size for head in heads)
        if written:
            self.last_failure_s = None
            metrics.count_commit(written, time.perf_counter() - started_s)
        return wanted - held.keys()

    def _lock(self, tx: Transaction, account_ids: set[int], wait: bool) -> list[accounts.Head]:
        if not wait:
            return accounts.lock_free_heads(tx, account_ids)
        (account_id,) = account_ids
        return [self._database.lock(tx, account_id) or accounts.no_head(account_id)]

    def _writer(self, tx: Transaction, head: accounts.Head, wall_s: int) -> AccountWriter:
        account = self._cache.pop(head.account_id, None)
        if account is None or not account.resume(tx, head, wall_s):
            account = AccountWriter(tx, head, self._host, wall_s)
        return account

    def _run(self, job: Job, account: AccountWriter) -> None:
        size = account.state.size
        try:
            account.admit(job.caller)
            job.result = job.run(account)
            if job.lane is not Lane.DECISION:
                account.save()  # the next operation may look for this one's rows
                account.tx.flush()
        except (Refusal, InvalidInput) as error:
            if account.state.size != size:
                raise _JobBroke(job) from error
            job.error = error
        except Exception as error:
            raise _JobBroke(job) from error
