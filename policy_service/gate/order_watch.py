"""Holding runs' requests until their orders change.

It looks at the database, so an order reaches a run whichever replica took it. While nothing
changes, that is one small query a look, however many runs wait.
"""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from policy_service.gate.access import Caller, itself
from policy_service.gate.refusals import Unavailable
from policy_service.gate.runs import get_many_orders, get_run_orders
from policy_service.store import accounts
from spendgate.models import Orders, OrdersQuery

if TYPE_CHECKING:
    from policy_service.gate.service import GateService

_LOOK_EVERY_S = 0.04
_MOST_A_QUERY = 1024

_Waiters = dict[asyncio.Future[Orders], Orders]
"""Each with the orders that it has seen."""


class OrderWatch:
    def __init__(self, gate: "GateService") -> None:
        self._gate = gate
        self._waiting: dict[int, _Waiters] = {}
        self._looked_at_seq: dict[int, int] = {}
        self._unchecked: set[asyncio.Future[Orders]] = set()
        self._looking: asyncio.Task[None] | None = None
        self._closing = False

    async def orders(self, caller: Caller, run_id: str, query: OrdersQuery) -> Orders:
        orders = await self._gate.run(caller, get_run_orders, run_id)
        if orders.order != query.seen or not query.wait_s or self._closing:
            return orders
        changed: asyncio.Future[Orders] = asyncio.get_running_loop().create_future()
        waiters = self._waiting.setdefault(caller.account_id, {})
        waiters[changed] = orders
        self._unchecked.add(changed)  # its orders may have changed since they were read
        self._looking = self._looking or asyncio.create_task(self._look())
        try:
            async with asyncio.timeout(query.wait_s):
                return await changed
        except TimeoutError:
            # Read again, so that a gate which has lost its database does not say "run".
            return await self._gate.run(caller, get_run_orders, run_id)
        finally:
            self._unchecked.discard(changed)
            del waiters[changed]
            if not waiters:
                del self._waiting[caller.account_id]
                self._looked_at_seq.pop(caller.account_id, None)

    def release(self) -> None:
        """Answer every waiting run now, since the gate is shutting down."""
        self._closing = True
        for waiters in self._waiting.values():
            for changed, orders in waiters.items():
                if not changed.done():
                    changed.set_result(orders)

    async def _look(self) -> None:
        try:
            while self._waiting and not self._closing:
                with suppress(Unavailable):
                    await self._look_once(list(self._waiting))
                await asyncio.sleep(_LOOK_EVERY_S)
        finally:
            self._looking = None

    async def _look_once(self, account_ids: list[int]) -> None:
        seqs = await self._gate.read(lambda tx: accounts.control_seqs(tx, account_ids), urgent=True)
        for account_id, seq in seqs.items():
            stirred = self._looked_at_seq.get(account_id) != seq
            waiters = self._waiting.get(account_id, {}).items()
            due = [pair for pair in waiters if stirred or pair[0] in self._unchecked]
            for start in range(0, len(due), _MOST_A_QUERY):
                await self._tell(account_id, dict(due[start : start + _MOST_A_QUERY]))
            if account_id in self._waiting:
                self._looked_at_seq[account_id] = seq

    async def _tell(self, account_id: int, waiters: _Waiters) -> None:
        run_ids = {seen.run_id for seen in waiters.values()}
        found = await self._gate.run(itself(account_id), get_many_orders, run_ids)
        latest = {orders.run_id: orders for orders in found}
        for changed, seen in waiters.items():
            self._unchecked.discard(changed)
            if latest.get(seen.run_id, seen) != seen and not changed.done():
                changed.set_result(latest[seen.run_id])
