"""Whether a run may go on: the one place that limits and the gate's orders meet."""

import asyncio
import time
from typing import NamedTuple

from spendgate_supervisor.limits import Limits

EXIT_LIMIT = 124
EXIT_STOPPED = 125


class Refusal(Exception):
    """A call that will not be forwarded."""

    def __init__(self, code: str, message: str, status: int = 402) -> None:
        super().__init__(message)
        self.code, self.status = code, status


class Cause(NamedTuple):
    code: str
    message: str
    exit_code: int


class Control:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.tripped: Cause | None = None
        self.stopped: Cause | None = None
        self.command_ended = False
        self.paused = False
        self.needs_lease = False
        self.confirmed_until_s = float("inf")
        self._changed = asyncio.Event()

    def announce(self) -> None:
        """Wake all that wait, to look again at what they wait for."""
        self._changed.set()
        self._changed = asyncio.Event()

    async def change(self) -> None:
        await self._changed.wait()

    def trip(self, code: str, message: str) -> Refusal:
        """Only the first limit counts, and it holds for the rest of the run."""
        if self.tripped is None and self.stopped is None:
            self.tripped = Cause(code, message, EXIT_LIMIT)
            if self.limits.on_limit == "stop":
                self.stop(self.tripped)
            self.announce()
        return Refusal(code, message)

    def stop(self, cause: Cause) -> None:
        if self.stopped is None and not self.command_ended:
            self.stopped = cause
            self.announce()

    @property
    def out_of_contact(self) -> bool:
        return time.monotonic() > self.confirmed_until_s

    @property
    def holding(self) -> bool:
        return self.paused or self.out_of_contact

    async def turn(self) -> None:
        """Wait until a new call may start, or raise `Refusal` if none ever will."""
        while True:
            if cause := self.stopped or self.tripped:
                raise Refusal(cause.code, cause.message)
            if self.command_ended:
                raise Refusal("run_over", "The run's command has ended.")
            if not self.holding:
                return
            await self.change()
