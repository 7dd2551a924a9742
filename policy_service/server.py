"""Serving a data folder over HTTP, in the foreground or on a thread."""

import ipaddress
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager

import uvicorn
from starlette.routing import Route

from policy_service.api.app import GateApp
from policy_service.api.protocol import JoiningProtocol
from policy_service.folder import CannotStart, DataFolder, Serving
from policy_service.gate.startup import open_gate
from policy_service.mcp.http import MCP_PATH, McpDoor
from policy_service.settings import BRIEFLY, Settings

_DRAIN_S = 10


class Server(uvicorn.Server):
    """A gate on one folder and one port. Port 0 takes any free one."""

    def __init__(
        self,
        folder: DataFolder,
        host: str,
        port: int,
        on_ready: Callable[[Serving], object],
        settings: Settings,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._app = GateApp()
        self._app.router.routes.append(Route(MCP_PATH, McpDoor()))
        self._folder, self._on_ready, self._clock = folder, on_ready, clock
        self._settings = settings
        super().__init__(
            uvicorn.Config(
                self._app,
                host,
                port,
                lifespan="off",
                http=JoiningProtocol,
                ws="none",
                log_config=None,
                access_log=False,  # the ledger is the record
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=75,  # longer than clients and proxies keep an idle connection
                timeout_graceful_shutdown=_DRAIN_S,
            )
        )

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        # Signals are caught around the gate's life, not just the listener's, so that it closes.
        with super().capture_signals():
            operator_key = f"sg_operator_{secrets.token_hex(24)}"
            async with open_gate(self._folder, operator_key, self._clock, self._settings) as gate:
                self._app.state.gate = gate
                with _listen(self.config.host, self.config.port) as listener:
                    self._serving = Serving(_local_url(listener), operator_key)
                    await super().serve([listener])

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._folder.announce(self._serving)
        self._on_ready(self._serving)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise CannotStart(
            f"Cannot listen on {host}:{port}: {error.strerror}. Try another --host or --port."
        ) from None


def _local_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    address = ipaddress.ip_address(host)
    if address.version == 6:
        return f"http://[{'::1' if address.is_unspecified else host}]:{port}"
    return f"http://{'127.0.0.1' if address.is_unspecified else host}:{port}"


@contextmanager
def serve_in_background(
    folder: DataFolder, clock: Callable[[], float] = time.time, settings: Settings = BRIEFLY
) -> Iterator[Serving]:
    """Serve on a free loopback port for the length of the block."""
    ready: Future[Serving] = Future()
    server = Server(folder, "127.0.0.1", 0, ready.set_result, settings, clock)

    def run() -> None:
        try:
            server.run()
        except BaseException as error:
            if ready.done():
                raise
            ready.set_exception(error)

    thread = threading.Thread(target=run, name="gate")
    thread.start()
    try:
        yield ready.result()
    finally:
        server.should_exit = True
        thread.join()
