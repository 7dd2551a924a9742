"""Serving a gate over HTTP: in a process in front of the writer, or on a thread beside it."""

import asyncio
import os
import pickle
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager

from starlette.routing import Route

from policy_service import logs
from policy_service.api.app import GateApp, is_stop
from policy_service.api.transport.server import HttpServer
from policy_service.console.app import console_routes
from policy_service.folder import DataFolder, Serving
from policy_service.gate.account import Host
from policy_service.gate.engine.client import WriterClient
from policy_service.gate.engine.signer import Keyring
from policy_service.gate.service import GateService
from policy_service.gate.startup import Clock, open_gate
from policy_service.listening import Launch, listen, received, tls_context
from policy_service.mcp.http import MCP_PATH, McpEndpoint
from policy_service.runtime import run_loop, tune_for_serving
from policy_service.settings import BRIEFLY, Listening, Settings
from policy_service.store.opening import database_of


async def _serve_http(
    gate: GateService,
    listeners: list[socket.socket],
    listening: Listening,
    on_ready: Callable[[], object],
) -> None:
    """Until `gate.closing` is set. Only the first listener takes TLS."""
    app = GateApp()
    app.router.routes += [Route(MCP_PATH, McpEndpoint()), *console_routes()]
    app.gate = gate
    secured = list(zip(listeners, (tls_context(listening), None), strict=False))
    await HttpServer(app, secured, is_stop).serve(gate.closing, on_ready)


@contextmanager
def serve_in_background(
    folder: DataFolder, clock: Clock = None, settings: Settings = BRIEFLY
) -> Iterator[Serving]:
    """Serve on a free loopback port for the length of the block, all on one thread."""
    ready: Future[tuple[Serving, Callable[[], object]]] = Future()

    async def serve() -> None:
        loop = asyncio.get_running_loop()
        with listen(Listening()) as (listeners, serving):
            async with open_gate(folder, serving.operator_key, clock, settings) as gate:

                def on_ready() -> None:
                    folder.announce(serving)
                    ready.set_result((serving, lambda: loop.call_soon_threadsafe(gate.closing.set)))

                await _serve_http(gate, listeners, Listening(), on_ready)

    def run() -> None:
        try:
            run_loop(serve())
        except BaseException as error:
            if ready.done():
                raise
            ready.set_exception(error)

    thread = threading.Thread(target=run, name="gate")
    thread.start()
    try:
        serving, close = ready.result()
        try:
            yield serving
        finally:
            close()
    finally:
        thread.join()


def _exit_at_once(_: object) -> None:
    # It holds nothing that is not committed, and the next gate needs its port.
    os._exit(1)


async def _serve_for_writer(launch: Launch) -> None:
    """The life of an HTTP process. It ends on SIGTERM, and at once if the writer ends."""
    loop, (to_writer, *listeners) = asyncio.get_running_loop(), map(received, launch.sockets)
    writer = await WriterClient().open(to_writer)
    writer.channel.closed.add_done_callback(_exit_at_once)
    await writer.status()  # it answers once the database is ready
    folder = DataFolder(launch.path, launch.given)
    with closing(database_of(folder, read_only=True)) as database:
        host = Host(Keyring(folder), launch.settings, database.now_s)
        gate = GateService(database, host, writer, launch.operator_key)
        signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(gate.closing.set))
        tune_for_serving()
        await _serve_http(gate, listeners, launch.listening, writer.say_ready)
        writer.channel.closed.remove_done_callback(_exit_at_once)
        await gate.close()


if __name__ == "__main__":
    logs.set_up()
    run_loop(_serve_for_writer(pickle.load(sys.stdin.buffer)))
