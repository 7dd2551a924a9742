"""Serving an ASGI application on listeners that are already open."""

import asyncio
import socket
import ssl
from collections.abc import Callable, Sequence
from functools import partial
from time import monotonic

from starlette.types import ASGIApp

from policy_service.api.transport.accepting import accept_connections
from policy_service.api.transport.admission import Admission
from policy_service.api.transport.connection import Connection
from policy_service.api.transport.uvicorn_protocol import Application

DRAIN_S = 10
SWEEP_EVERY_S = 1.0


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
