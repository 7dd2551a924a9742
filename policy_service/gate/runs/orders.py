"""Telling a run its orders, and holding its request until they change.

The watch looks at the database, so an order reaches a run whichever replica took it. While nothing
changes, that is one small query a look, however many runs wait.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Collection
from contextlib import suppress

from policy_service.gate.access import AGENT, ITSELF, Caller, itself
from policy_service.gate.account import AccountView, AccountWriter
from policy_service.gate.operations import Lane, Subject
from policy_service.gate.refusals import Unavailable, overloaded
from policy_service.gate.runs import runs
from policy_service.gate.service import Context, GateService
from policy_service.store import accounts
from spendgate.models import Orders, OrdersQuery

_LOOK_EVERY_S = 0.04
_MOST_A_QUERY = 1024
_MOST_WAITING_PER_CREDENTIAL = 2 * runs.MOST_LIVE_RUNS
_PROBE_EVERY_S, _PROBE_WAIT_S = 1, 3

_Waiters = dict[asyncio.Future[None], Orders]
"""Each with the orders that it has seen."""

declare = Subject("Runs")


@declare.compose(Lane.READ, AGENT, "GET /v1/runs/{run_id}/orders")
async def get_run_orders(context: Context, run_id: str, query: OrdersQuery) -> Orders:
    """What the run must do. With `seen` and `wait_s`, the answer waits for a change."""
    return await context.gate.part(OrderWatch).orders(context.caller, run_id, query)


@declare.read(AGENT)
def read_orders(account: AccountView, run_id: str) -> Orders:
    return runs.orders_of(account, runs.find(account, run_id))


@declare.read(ITSELF)
def read_many_orders(account: AccountView, run_ids: Collection[str]) -> list[Orders]:
    return [runs.orders_of(account, run) for run in runs.find_many(account, run_ids)]


@declare.write(Lane.CONTROL, ITSELF)
def try_commit(account: AccountWriter) -> None:
    """Another replica may be the one that failed to commit a stop, and only a write can tell."""
    account.rewrites_head = account.host.disk is None


class OrderWatch:
    def __init__(self, gate: GateService) -> None:
        self._gate = gate
        self._waiting: dict[int, _Waiters] = {}
        self._counts: Counter[str | None] = Counter()
        self._looked_at: dict[int, tuple[int, bool]] = {}
        """By account, its `control_seq` and whether it could commit."""
        self._unchecked: set[asyncio.Future[None]] = set()
        self._looking: asyncio.Task[None] | None = None
        self._probes: dict[int, tuple[float, asyncio.Task[None]]] = {}
        self._failing: set[int] = set()

    async def orders(self, caller: Caller, run_id: str, query: OrdersQuery) -> Orders:
        orders = await self._read(caller, run_id)
        if orders.order != query.seen or not query.wait_s:
            return orders
        if self._counts[caller.credential_id] >= _MOST_WAITING_PER_CREDENTIAL:
            raise overloaded()
        changed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        waiters = self._waiting.setdefault(caller.account_id, {})
        waiters[changed] = orders
        self._counts[caller.credential_id] += 1
        self._unchecked.add(changed)  # its orders may have changed since they were read
        self._looking = self._looking or asyncio.create_task(self._look())
        try:
            async with asyncio.timeout(query.wait_s):
                await changed
            return waiters[changed]
        except TimeoutError:
            # Read again, so that a gate which has lost its database does not say "run".
            return await self._read(caller, run_id)
        finally:
            self._counts[caller.credential_id] -= 1
            self._unchecked.discard(changed)
            del waiters[changed]
            if not waiters:
                del self._waiting[caller.account_id]
                self._looked_at.pop(caller.account_id, None)

    async def _read(self, caller: Caller, run_id: str) -> Orders:
        if not (probe := self._probe(caller.account_id)).done():
            await asyncio.shield(probe)
        return self._held(caller.account_id, await self._gate.run(caller, read_orders, run_id))

    def _held(self, account_id: int, orders: Orders) -> Orders:
        """While the gate cannot commit, it cannot record a stop, so its runs must wait."""
        if orders.order == "run" and account_id in self._failing:
            return orders.model_copy(update={"order": "pause"})
        return orders

    def _probe(self, account_id: int) -> asyncio.Task[None]:
        """A recent attempt to commit, which may still be under way."""
        started_s, probe = self._probes.get(account_id, (0.0, None))
        if probe is None or (probe.done() and time.monotonic() > started_s + _PROBE_EVERY_S):
            probe = asyncio.create_task(self._try_commit(account_id))
            self._probes[account_id] = time.monotonic(), probe
        return probe

    async def _try_commit(self, account_id: int) -> None:
        try:
            async with asyncio.timeout(_PROBE_WAIT_S):
                await self._gate.run(itself(account_id), try_commit)
            self._failing.discard(account_id)
        except (TimeoutError, Unavailable):
            self._failing.add(account_id)

    async def _look(self) -> None:
        try:
            while self._waiting and not self._gate.closing.is_set():
                with suppress(Unavailable):
                    await self._look_once(list(self._waiting))
                await asyncio.sleep(_LOOK_EVERY_S)
        finally:
            self._looking = None
            for waiters in self._waiting.values():
                for changed in waiters:
                    if not changed.done():
                        changed.set_result(None)

    async def _look_once(self, account_ids: list[int]) -> None:
        seqs = await self._gate.read(lambda tx: accounts.control_seqs(tx, account_ids), "urgent")
        for account_id, seq in seqs.items():
            self._probe(account_id)
            seen = seq, account_id not in self._failing
            stirred = self._looked_at.get(account_id) != seen
            waiters = self._waiting.get(account_id, {})
            due = [changed for changed in waiters if stirred or changed in self._unchecked]
            for start in range(0, len(due), _MOST_A_QUERY):
                await self._tell(account_id, waiters, due[start : start + _MOST_A_QUERY])
            if account_id in self._waiting:
                self._looked_at[account_id] = seen

    async def _tell(
        self, account_id: int, waiters: _Waiters, due: list[asyncio.Future[None]]
    ) -> None:
        run_ids = {waiters[changed].run_id for changed in due if changed in waiters}
        found = await self._gate.run(itself(account_id), read_many_orders, run_ids)
        latest = {orders.run_id: self._held(account_id, orders) for orders in found}
        for changed in due:
            self._unchecked.discard(changed)
            if not changed.done() and latest.get((seen := waiters[changed]).run_id, seen) != seen:
                waiters[changed] = latest[seen.run_id]
                changed.set_result(None)
