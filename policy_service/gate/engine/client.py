"""Calling the writer from an HTTP process."""

import asyncio
import socket
from typing import Any, NamedTuple, Self

from policy_service.gate.access import Caller
from policy_service.gate.engine.channel import Channel
from policy_service.gate.operations import Lane, Operation
from policy_service.gate.refusals import Unavailable, not_confirmed, overloaded

# The writer starts on these while this process parses the next.
_CALLS_A_FRAME = 32
_MOST_UNANSWERED = 16_384  # it is reached only while the writer hangs


class WriterStatus(NamedTuple):
    failed_lately: bool
    disk_full: bool
    holds_erased_text: bool


class WriterClient:
    def __init__(self) -> None:
        self._unanswered: dict[int, asyncio.Future[Any]] = {}
        self._number = 0
        self._loop = asyncio.get_running_loop()
        self.channel = Channel(self._take_answer, _CALLS_A_FRAME)
        self.channel.closed.add_done_callback(self._give_up)

    async def open(self, end: socket.socket) -> Self:
        await self.channel.open(end)
        return self

    def run(
        self, caller: Caller, operation: Operation[Any, Any], arguments: tuple[Any, ...]
    ) -> asyncio.Future[Any]:
        """The future resolves once the operation's transaction is durable."""
        if len(self._unanswered) >= _MOST_UNANSWERED and operation.lane is not Lane.STOP:
            raise overloaded()
        return self._call(operation.name, tuple(caller), arguments)

    def status(self) -> asyncio.Future[WriterStatus]:
        if len(self._unanswered) >= _MOST_UNANSWERED:
            raise overloaded()
        return self._call("status", None, ())

    def count(self, counter: str, amount: int = 1) -> None:
        """Add to one of the writer's metrics, so that one port shows the whole gate."""
        self.channel.send(None, "count", None, (counter, amount))

    def say_ready(self) -> None:
        self.channel.send(None, "ready", None, ())

    def _call(self, name: str, caller: object, arguments: object) -> asyncio.Future[Any]:
        if self.channel.closed.done():
            raise Unavailable("not_ready", "The gate's writer has stopped, so nothing was done.")
        self._number += 1
        answer = self._unanswered[self._number] = self._loop.create_future()
        self.channel.send(self._number, name, caller, arguments)
        return answer

    def _take_answer(self, number: int, result: Any, error: Exception | None) -> None:
        answer = self._unanswered.pop(number)
        if answer.cancelled():
            return
        if error is None:
            answer.set_result(result)
        else:
            answer.set_exception(error)

    def _give_up(self, _: object) -> None:
        for number in list(self._unanswered):
            self._take_answer(number, None, not_confirmed())
