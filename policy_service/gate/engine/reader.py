"""Reading what is committed, on threads beside the event loop."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, TypeVar

from policy_service.gate.refusals import Unavailable, overloaded
from policy_service.store.database import Database
from policy_service.store.transaction import Transaction

logger = logging.getLogger(__name__)

Result = TypeVar("Result")
Queue = Literal["urgent", "agents", "people"]

MOST_WAITING_PER_SENDER = 2048

# Apart, so that no stop waits behind slow reads, and no owner behind an agent's.
_THREADS: dict[Queue, int] = {"urgent": 1, "agents": 2, "people": 3}


class Reader:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: Counter[tuple[Queue, str | None]] = Counter()
        self._threads = {
            name: ThreadPoolExecutor(n, f"{name}-reader") for name, n in _THREADS.items()
        }

    async def read(
        self,
        query: Callable[[Transaction], Result],
        queue: Queue = "people",
        sender: str | None = None,
    ) -> Result:
        def in_thread() -> Result:
            with self._database.read() as tx:
                return query(tx)

        if self._waiting[queue, sender] >= MOST_WAITING_PER_SENDER:
            raise overloaded()
        self._waiting[queue, sender] += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads[queue], in_thread)
        except self._database.errors:
            logger.exception("A read failed")
            raise Unavailable(
                "database_unavailable", "The gate cannot read its database; its log says why."
            ) from None
        finally:
            self._waiting[queue, sender] -= 1

    def close(self) -> None:
        for threads in self._threads.values():
            threads.shutdown()
