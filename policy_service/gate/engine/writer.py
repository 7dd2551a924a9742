"""The writer: it runs the operations that HTTP processes send it, and answers them."""

import asyncio
import socket
import time
from collections.abc import Callable
from typing import Any

from policy_service.gate.access import Caller
from policy_service.gate.account import AccountWriter, Host
from policy_service.gate.engine import metrics
from policy_service.gate.engine.batches import Committer
from policy_service.gate.engine.channel import Channel
from policy_service.gate.engine.client import WriterStatus
from policy_service.gate.engine.sequencer import Sequencer
from policy_service.gate.engine.waiting import MOST_JOBS_PER_BATCH, Job
from policy_service.gate.operations import OPERATIONS
from policy_service.gate.refusals import Unavailable
from policy_service.store.database import Database

# A failure lapses, or a replica that gets no traffic for being unready would stay so.
_FAILURE_LASTS_S = 5


class Writer:
    def __init__(
        self, database: Database, host: Host, prepare: Callable[[AccountWriter], None]
    ) -> None:
        self._database, self._host = database, host
        self.committer = Committer(database, host, prepare)
        self.sequencer = Sequencer(self.committer, shared=database.shared)
        metrics.WAITING.set_function(lambda: self.sequencer.waiting.decisions.size)

    async def serve(self, end: socket.socket, ready: asyncio.Event | None = None) -> Channel:
        """Take calls from the process at the other end. `ready` is set once that serves HTTP."""

        def take(number: int, name: str, caller: Any, arguments: Any) -> None:
            if caller is not None:
                try:
                    job = Job(Caller(*caller), OPERATIONS[name], arguments, answer, number)
                    self.sequencer.submit(job)
                except Unavailable as error:
                    answer(number, None, error)
            elif name == "status":
                answer(number, self._status(), None)
            elif name == "count":
                metrics.COUNTERS[arguments[0]].inc(arguments[1])
            elif ready is not None:
                ready.set()

        channel = Channel(take, MOST_JOBS_PER_BATCH)
        answer = channel.send
        return await channel.open(end)

    def _status(self) -> WriterStatus:
        failed_s, disk = self.committer.last_failure_s, self._host.disk
        failed_lately = failed_s is not None and time.monotonic() < failed_s + _FAILURE_LASTS_S
        return WriterStatus(
            failed_lately=failed_lately or bool(self.committer.unconfirmed_stops),
            disk_full=disk is not None and disk.is_full,
            holds_erased_text=not self._database.scrub(),
        )
