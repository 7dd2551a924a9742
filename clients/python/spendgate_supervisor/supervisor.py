"""One run, from recording it at the gate to its last report."""

import asyncio
import os
import secrets
import socket
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spendgate import RequestRefused
from spendgate._connection import Connection
from spendgate.models import RunReport
from spendgate.models.run import Ending
from spendgate_supervisor import environment, summary
from spendgate_supervisor.control import EXIT_STOPPED, Cause, Control
from spendgate_supervisor.keeper import Command, Exited, Keeper
from spendgate_supervisor.leases import Leases
from spendgate_supervisor.limits import Limits
from spendgate_supervisor.link import Link, is_stop
from spendgate_supervisor.signals import SignalRelay
from spendgate_supervisor.stdio import ToolCallRelay
from spendgate_supervisor.tally import Log, Tally
from spendgate_supervisor.threads import in_background

if TYPE_CHECKING:
    from spendgate_supervisor.gateway.server import Gateway

EXIT_FAILED = 3

_REPORT_EVERY_S = 5
_HEAD_START_S = 0.03  # a command that ends sooner does not wait for the gateway's imports
_DRAIN_S = 2
_LAST_WORDS_S = 3


@dataclass(frozen=True)
class Job:
    command: Sequence[str]
    label: str
    limits: Limits
    gate: Connection | None = None
    remote_control: bool = False
    log: Path | None = None
    is_mcp_server: bool = False


def supervise(job: Job, say: Callable[[str], None]) -> int:
    """The exit code, negative for a signal. It forks, so call it before starting any thread."""
    try:
        supervisor = _Supervisor(job, say)
    except RequestRefused as refused:
        if not is_stop(refused):
            raise
        say(f"{job.label} was not started ({refused.code}). {refused}")
        return EXIT_STOPPED
    return asyncio.run(supervisor.watch())


class _Supervisor:
    def __init__(self, job: Job, say: Callable[[str], None]) -> None:
        self._job, self._say = job, say
        self._routes = environment.upstreams(os.environ)
        self._control, self._log = Control(job.limits), Log(job.log)
        self._tally = Tally(self._control, self._log)
        self._link = (
            Link(job.gate, self._control, job.label, job.remote_control) if job.gate else None
        )
        self._leases = Leases(self._link) if self._link else None
        self._log.run_id = self._link.run_id if self._link else f"local_{secrets.token_hex(8)}"
        self._gateway: Gateway | None = None
        self._tasks: list[asyncio.Task[None]] = []
        self._remarks: list[asyncio.Task[None]] = []

        self._signals = SignalRelay()
        # Calls wait in the backlog until the gateway has loaded.
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._relay = ToolCallRelay(self._control, self._tally) if job.is_mcp_server else None
        command = Command(
            job.command,
            environment.for_command(os.environ, self._routes, self._listener.getsockname()[1]),
            self._relay.server_stdin if self._relay else None,
            job.limits.stop_grace_s,
        )
        self._log.write("start", label=job.label)
        self._started_s = time.monotonic()
        self._keeper = Keeper(command, self._signals.numbers, self._close_in_keeper)

    def _close_in_keeper(self) -> None:
        self._signals.close()
        self._listener.close()
        if self._relay:
            os.close(self._relay.to_server)

    async def watch(self) -> int:
        control, link = self._control, self._link
        self._signals.pass_to(self._keeper.pass_on)
        for work in (self._end_tree_at_stop(), self._time_out(), self._serve(), self._tell_limit()):
            self._beside(work)
        if link:
            self._beside(link.follow_orders())
            self._beside(self._keep_reporting())
        if self._relay:
            self._beside(self._relay.relay())

        exited = await self._keeper.command_exit()
        if exited is None:
            self._fail("The process that keeps the command was killed.")
            self._signals.dismiss_witness()  # or the sweep would wait for it
        control.command_ended = True
        control.announce()
        survivors = await self._keeper.survivors()
        self._signals.dismiss_witness()
        if self._gateway:
            await self._gateway.close(0 if control.stopped else _DRAIN_S)
        for task in self._tasks:
            task.cancel()
        return await self._conclude(exited or Exited(EXIT_FAILED), survivors)

    def _beside(self, work: Coroutine[Any, Any, None]) -> None:
        def fail_closed(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and (error := task.exception()):
                self._fail(f"The supervisor failed: {error!r}.")

        self._tasks.append(asyncio.create_task(work))
        self._tasks[-1].add_done_callback(fail_closed)

    def _fail(self, message: str) -> None:
        self._control.stop(Cause("supervisor_failed", message, EXIT_FAILED))

    def _remark(self, line: str) -> None:
        """Beside the loop, since a full pipe or Ctrl-S must not keep a stop from being heard."""
        self._remarks.append(asyncio.create_task(in_background(lambda: self._say(line))))

    async def _end_tree_at_stop(self) -> None:
        while self._control.stopped is None:
            await self._control.change()
        self._keeper.end_tree()

    async def _time_out(self) -> None:
        if (most_s := self._job.limits.max_runtime_s) is not None:
            await asyncio.sleep(self._started_s + most_s - time.monotonic())
            if not self._control.command_ended:
                self._control.trip("guard_max_runtime", f"It reached its limit of {most_s:g} s.")

    async def _serve(self) -> None:
        def load() -> "Gateway":
            from spendgate_supervisor.gateway.server import Gateway

            return Gateway(self._routes, self._control, self._tally, self._leases)

        await asyncio.sleep(_HEAD_START_S)
        self._gateway = await in_background(load)
        await self._gateway.serve(self._listener)

    async def _tell_limit(self) -> None:
        while (tripped := self._control.tripped) is None:
            await self._control.change()
        self._log.write("limit", code=tripped.code)
        if self._job.limits.on_limit == "block":
            self._remark(f"{tripped.message} Further model calls are refused ({tripped.code}).")
        await self._report()

    async def _keep_reporting(self) -> None:
        was_lost = False
        while self._leases:
            await asyncio.sleep(_REPORT_EVERY_S)
            if self._control.out_of_contact and not was_lost:
                self._remark("The gate is out of reach, so new calls are held until it is back.")
            was_lost = self._control.out_of_contact
            await self._report()
            await self._leases.close_idle(only_expired=True)

    async def _report(self, ended: Ending | None = None, exit_code: int | None = None) -> bool:
        cause = self._control.tripped
        news = RunReport(
            usage=self._tally.usage(),
            tripped=cause.code if cause else None,
            ended=ended,
            exit_code=exit_code,
        )
        return self._link is None or await self._link.report(news)

    async def _conclude(self, exited: Exited, survivors: list[int]) -> int:
        stopped, tally = self._control.stopped, self._tally
        cause, runtime_s = stopped or self._control.tripped, time.monotonic() - self._started_s
        code = stopped.exit_code if stopped else exited.code
        if survivors and code == 0:
            code = EXIT_FAILED
        shell_code = code if code >= 0 else 128 - code
        ended: Ending = "completed" if code == 0 else "failed"
        if stopped and code != EXIT_FAILED:
            ended = "canceled"
        self._log.write(
            "end",
            status=ended,
            code=cause and cause.code,
            exit_code=shell_code,
            model_calls=tally.calls,
            input_tokens=tally.input_tokens,
            output_tokens=tally.output_tokens,
            cost_usd=tally.cost_usd,
        )

        recorded = self._link is None
        if self._link and self._leases:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LAST_WORDS_S):
                    await self._leases.close_idle()
                    recorded = await self._report(ended, shell_code)
            await self._link.close()

        await asyncio.gather(*self._remarks, return_exceptions=True)
        name = self._job.label + (f" ({self._link.run_id})" if self._link else "")
        for line in (
            exited.fault,
            summary.ending(name, ended, shell_code, runtime_s, cause),
            *summary.usage(tally),
            survivors and f"Could not end the processes {', '.join(map(str, survivors))}.",
            self._log.fault and f"The log is incomplete: {self._log.fault}.",
            not recorded and "The gate did not take the last report.",
        ):
            if isinstance(line, str):
                self._say(line)
        return code
