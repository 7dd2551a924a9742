"""Serving a data folder over HTTP, in the foreground or on a thread."""

import asyncio
import ipaddress
import secrets
import signal
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import NamedTuple

from prometheus_client import start_http_server
from starlette.routing import Route

from policy_service.api.app import GateApp
from policy_service.api.transport.server import HttpServer, run_loop
from policy_service.console.app import console_routes
from policy_service.folder import CannotStart, DataFolder, Serving
from policy_service.gate import metrics
from policy_service.gate.startup import Clock, open_gate
from policy_service.mcp.http import MCP_PATH, McpDoor
from policy_service.settings import BRIEFLY, Listening, Settings

_STOPS = (b"/freeze", b"/revoke", b"/stop", b"/pause")
_BACKLOG = 4096


class Doors(NamedTuple):
    """Open sockets, which workers share."""

    listener: socket.socket
    for_commands: socket.socket | None
    """Plain http on loopback, beside a listener whose certificate is for another name."""
    serving: Serving


def new_operator_key() -> str:
    return f"sg_operator_{secrets.token_hex(24)}"


@contextmanager
def open_doors(listening: Listening, operator_key: str) -> Iterator[Doors]:
    with _listen(listening.host, listening.port) as listener:
        if listening.tls_cert is None:
            yield Doors(listener, None, Serving(f"http://{_address(listener)}", operator_key))
            return
        with _listen("127.0.0.1", 0) as plain:
            serving = Serving(
                f"http://{_address(plain)}", operator_key, f"https://{_address(listener)}"
            )
            yield Doors(listener, plain, serving)


class Server:
    """One process's gate. It opens its own doors, unless it is a worker and is given them."""

    def __init__(
        self,
        folder: DataFolder,
        listening: Listening,
        on_ready: Callable[[Serving], object],
        settings: Settings,
        clock: Clock = None,
        doors: Doors | None = None,
    ) -> None:
        self._app = GateApp()
        self._app.router.routes.append(Route(MCP_PATH, McpDoor()))
        self._app.router.routes += console_routes()
        self._folder, self._listening, self._on_ready = folder, listening, on_ready
        self._settings, self._clock, self._given_doors = settings, clock, doors
        self._tls = tls_context(listening)
        self.should_exit = False

    def run_until_signalled(self) -> None:
        for ending in (signal.SIGINT, signal.SIGTERM):
            signal.signal(ending, lambda *_: setattr(self, "should_exit", True))
        self.run()

    def run(self) -> None:
        run_loop(self._serve())

    async def _serve(self) -> None:
        with ExitStack() as stack:
            given = self._given_doors
            operator_key = given.serving.operator_key if given else new_operator_key()
            async with open_gate(self._folder, operator_key, self._clock, self._settings) as gate:
                self._app.gate = gate
                doors = given or stack.enter_context(open_doors(self._listening, operator_key))
                if self._listening.metrics_port is not None:
                    stack.enter_context(_serving_metrics(self._listening))
                listeners = [(doors.listener, self._tls)]
                if doors.for_commands:
                    listeners.append((doors.for_commands, None))
                if given is None:
                    self._folder.announce(doors.serving)
                until = asyncio.Event()
                watching = asyncio.create_task(self._set_on_exit(until))
                server = HttpServer(self._app, listeners, lambda path: path.endswith(_STOPS))
                await server.serve(until, partial(self._on_ready, doors.serving))
                await watching

    async def _set_on_exit(self, until: asyncio.Event) -> None:
        while not self.should_exit:
            await asyncio.sleep(0.05)
        self._app.gate.order_watch.release()
        until.set()


def tls_context(listening: Listening) -> ssl.SSLContext | None:
    if listening.tls_cert is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(listening.tls_cert, listening.tls_key, password="")
    except OSError as error:
        raise CannotStart(
            f"Cannot use --tls-cert and --tls-key ({error}). They must be a certificate and its "
            "unencrypted key, in PEM."
        ) from None
    return context


@contextmanager
def _serving_metrics(listening: Listening) -> Iterator[None]:
    port = listening.metrics_port or 0
    try:
        server, _ = start_http_server(port, listening.host, metrics.REGISTRY)
    except OSError as error:
        raise CannotStart(f"Cannot serve metrics on port {port}: {error.strerror}.") from None
    with server:
        try:
            yield
        finally:
            server.shutdown()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise CannotStart(
            f"Cannot listen on {host}:{port}: {error.strerror}. Try another --host or --port."
        ) from None


def _address(listener: socket.socket) -> str:
    """As this machine reaches it."""
    host, port = listener.getsockname()[:2]
    address = ipaddress.ip_address(host)
    if address.version == 6:
        return f"[{'::1' if address.is_unspecified else host}]:{port}"
    return f"{'127.0.0.1' if address.is_unspecified else host}:{port}"


@contextmanager
def serve_in_background(
    folder: DataFolder, clock: Clock = None, settings: Settings = BRIEFLY
) -> Iterator[Serving]:
    """Serve on a free loopback port for the length of the block."""
    ready: Future[Serving] = Future()
    server = Server(folder, Listening(), ready.set_result, settings, clock)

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
