"""Serving an ASGI application on listeners that are already open."""

import asyncio
import gc
import socket
import ssl
import sys
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any, TypeVar

from starlette.types import ASGIApp

from policy_service.api.transport.accepting import accept_connections
from policy_service.api.transport.admission import Admission
from policy_service.api.transport.connection import Connection
from policy_service.api.transport.uvicorn_protocol import Application

DRAIN_S = 10
SWEEP_EVERY_S = 1.0

_FILES_IF_UNLIMITED = 2**20

Result = TypeVar("Result")


class HttpServer:
    """Serves `app`, and sets `scope["held_too_long"]` on a request that a crowd held back.

    In a crowd, a request goes first if `is_stop` accepts its path, decoded and without the query.
    """

    def __init__(
        self,
        app: ASGIApp,
        listeners: Sequence[tuple[socket.socket, ssl.SSLContext | None]],
        is_stop: Callable[[bytes], bool],
    ) -> None:
        self._application = Application(app)
        self._listeners, self._is_stop = listeners, is_stop
        self.connections: set[Connection] = set()

    async def serve(self, until: asyncio.Event, on_ready: Callable[[], object]) -> None:
        """Serve until the event is set. Then close the listeners, and finish what has begun."""
        connect = partial(
            Connection, self._application, Admission(), self._is_stop, self.connections
        )
        on_ready()  # The listeners already queue connections.
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(self._sweep())]
                for listener, tls in self._listeners:
                    tasks.append(group.create_task(accept_connections(listener, tls, connect)))
                await until.wait()
                for task in tasks:
                    task.cancel()
            await self._drain()
        finally:
            for listener, _ in self._listeners:
                listener.close()
            for connection in list(self.connections):
                connection.abort()
            for task in self._application.tasks:
                task.cancel()
            await asyncio.sleep(0)  # An aborted socket is closed in the loop's next turn.

    async def _sweep(self) -> None:
        while True:
            self._application.refresh_date()
            now_s = monotonic()
            for connection in list(self.connections):
                connection.check_time(now_s)
            await asyncio.sleep(SWEEP_EVERY_S)

    async def _drain(self) -> None:
        for connection in list(self.connections):
            connection.end()
        deadline_s = monotonic() + DRAIN_S
        while (self.connections or self._application.tasks) and monotonic() < deadline_s:
            await asyncio.sleep(0.005)


def run_loop(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """Run the coroutine on uvloop, or on Python's default loop where uvloop is not installed."""
    try:
        from uvloop import run
    except ImportError:
        return asyncio.run(coroutine)
    return run(coroutine)


def tune_for_serving() -> None:
    """Tune a process that only serves. Call this once it has started."""
    # Requests make almost no reference cycles, and by default Python looks every few requests.
    gc.freeze()
    gc.set_threshold(20_000)
    if sys.platform != "win32":
        import resource

        # With the usual 1,024 files, a crowd of agents would leave no connection for a stop.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _FILES_IF_UNLIMITED if hard == resource.RLIM_INFINITY else hard
        while soft != resource.RLIM_INFINITY and wanted > soft:
            with suppress(ValueError, OSError):
                return resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            wanted //= 2  # macOS refuses more than a maximum that it does not report here.
    return None
