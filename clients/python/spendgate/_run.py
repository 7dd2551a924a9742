"""Cooperative runs: a block of code that an owner can pause and stop at its checkpoints."""

import threading
from contextlib import closing, suppress
from contextvars import ContextVar
from typing import Self

import httpx2

from spendgate._connection import Connection, Flow, run, run_async
from spendgate._run_state import RunState
from spendgate.errors import AgentCancelled, InvalidInput, SpendgateError

DEFAULT_OUTAGE_WAIT_S = 10.0
_HEARTBEAT_S = 15.0  # the gate calls a run silent after a minute

current_run: ContextVar["BaseRun | None"] = ContextVar("spendgate_run", default=None)


class BaseRun:
    """Either kind of run has both checkpoints, since frameworks mix threads and tasks."""

    _blocking_client: httpx2.Client

    def __init__(self, gate: Connection, label: str, outage_wait_s: float) -> None:
        self._gate = gate
        self._state = RunState(gate, label, outage_wait_s)
        self._outer: BaseRun | None = None

    @property
    def id(self) -> str:
        return self._state.id

    def checkpoint(self) -> None:
        """Returns once the gate says that the run may go on. Else it raises `AgentCancelled`."""
        for each in self._with_outer_runs():
            paused = False
            while not run(each._state.may_go_on(paused=paused), each._blocking_client):
                paused = True

    async def checkpoint_async(self) -> None:
        """`checkpoint`, without blocking the event loop."""
        for each in self._with_outer_runs():
            paused = False
            while not await each._ask_async(each._state.may_go_on(paused=paused)):
                paused = True

    def _with_outer_runs(self) -> list["BaseRun"]:
        if not self.id:
            raise InvalidInput(("run", "has not started; enter it with `with` or `async with`"))
        outer = self._outer
        # A task may outlive the run that it was made in, and start one of its own.
        if outer is None or (outer._state.ended and outer._state.stop is None):
            return [self]
        return [*outer._with_outer_runs(), self]

    async def _ask_async(self, flow: Flow[bool]) -> bool:
        import anyio.to_thread  # sync programs need not load an event loop

        return await anyio.to_thread.run_sync(
            run, flow, self._blocking_client, abandon_on_cancel=True
        )

    def _trip(self, stop: AgentCancelled) -> None:
        self._state.trip(stop)

    def _begin(self) -> None:
        self._outer = current_run.get()
        current_run.set(self)
        # A thread, so that it beats through a long step, even one that blocks the event loop.
        self._heart = threading.Thread(target=self._beat, name="spendgate-run", daemon=True)
        self._heart.start()

    def _beat(self) -> None:
        while not self._state.ended:
            if self._state.report_due.wait(_HEARTBEAT_S):
                self._state.report_due.clear()
            if not self._state.ended:
                with suppress(SpendgateError):  # the next checkpoint meets the same fault
                    run(self._state.heartbeat(), self._blocking_client)


class Run(BaseRun):
    """What `Gate.run` returns. Threads may share one."""

    def __init__(
        self, gate: Connection, client: httpx2.Client, label: str, outage_wait_s: float
    ) -> None:
        super().__init__(gate, label, outage_wait_s)
        self._blocking_client = client

    def __enter__(self) -> Self:
        run(self._state.start(), self._blocking_client)
        self._begin()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        current_run.set(self._outer)
        run(self._state.end(error), self._blocking_client)
        self._heart.join()
        self._state.raise_lost_stop(error)


class AsyncRun(BaseRun):
    """What `AsyncGate.run` returns."""

    def __init__(
        self, gate: Connection, client: httpx2.AsyncClient, label: str, outage_wait_s: float
    ) -> None:
        super().__init__(gate, label, outage_wait_s)
        self._client = client

    async def _ask_async(self, flow: Flow[bool]) -> bool:
        return await run_async(flow, self._client)

    async def __aenter__(self) -> Self:
        await run_async(self._state.start(), self._client)
        self._blocking_client = self._gate.new_client(httpx2.Client)
        self._begin()
        return self

    async def __aexit__(self, _: object, error: BaseException | None, __: object) -> None:
        import anyio.to_thread  # sync programs need not load an event loop

        current_run.set(self._outer)
        with closing(self._blocking_client), anyio.CancelScope(shield=True):
            await run_async(self._state.end(error), self._client)
            await anyio.to_thread.run_sync(self._heart.join)
        self._state.raise_lost_stop(error)


def checkpoint() -> None:
    """A checkpoint of the run that this code is in."""
    _required_run().checkpoint()


async def checkpoint_async() -> None:
    """A checkpoint of the run that this code is in, without blocking the event loop."""
    await _required_run().checkpoint_async()


def _required_run() -> BaseRun:
    # Passing quietly would leave a thread that has lost its context unstoppable.
    if (found := current_run.get()) is None:
        mend = "call it inside `with gate.run(...) as run`; in a new thread, call run.checkpoint()"
        raise InvalidInput(("checkpoint", f"is outside any run; {mend}"))
    return found
