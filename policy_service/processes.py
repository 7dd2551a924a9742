"""`spendgate serve`: this process is the writer, and it keeps HTTP processes in front of itself.

They end when it ends, however it ends. One that dies is replaced.
"""

import asyncio
import logging
import pickle
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from policy_service.folder import CannotStart, DataFolder, Serving
from policy_service.listening import Launch, listen, shared_with
from policy_service.runtime import run_loop, tune_for_serving
from policy_service.settings import Listening, Settings

if TYPE_CHECKING:
    from policy_service.gate.engine.writer import Writer

logger = logging.getLogger(__name__)

_LEAST_LIFE_S = 1  # so that one which cannot start is not started without end
_EXIT_WAIT_S = 15  # longer than it drains


class _HttpProcess:
    """A place for one HTTP process, and the process that is in it now."""

    def __init__(self, launch: Launch, listeners: list[socket.socket]) -> None:
        self._launch, self._listeners = launch, listeners
        self.ready = asyncio.Event()
        self._start()

    def _start(self) -> None:
        self._end, theirs = socket.socketpair()
        with theirs:
            sockets = [theirs, *self._listeners]
            # In a session of its own, so that Ctrl-C reaches the writer alone.
            self._process = process = subprocess.Popen(
                [sys.executable, "-P", "-m", "policy_service.server"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[] if sys.platform == "win32" else [each.fileno() for each in sockets],
                start_new_session=True,
            )
            shared = [shared_with(process.pid, each) for each in sockets]
            if process.stdin:
                with suppress(BrokenPipeError), process.stdin:
                    pickle.dump(self._launch._replace(sockets=shared), process.stdin)

    async def serve(self, writer: "Writer", closing: asyncio.Event) -> None:
        while not closing.is_set():
            started_s = time.monotonic()
            channel = await writer.serve(self._end, self.ready)
            await asyncio.shield(channel.closed)
            if closing.is_set():
                return
            self.kill()
            if not self.ready.is_set():
                raise CannotStart("An HTTP process ended while it was starting; the log says why.")
            logger.error(
                "An HTTP process exited with %s, and is replaced", self._process.returncode
            )
            await asyncio.sleep(started_s + _LEAST_LIFE_S - time.monotonic())
            if not closing.is_set():
                self._start()

    def terminate(self) -> None:
        self._process.terminate()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()


def serve(
    folder: DataFolder,
    listening: Listening,
    settings: Settings,
    http_processes: int,
    on_ready: Callable[[Serving], object],
) -> None:
    """Serve until SIGINT or SIGTERM."""

    async def run(processes: list[_HttpProcess]) -> None:
        # It is imported only now, so that the HTTP processes start meanwhile.
        from policy_service.gate.startup import open_writer

        loop, closing = asyncio.get_running_loop(), asyncio.Event()
        for ending in (signal.SIGINT, signal.SIGTERM):
            before = signal.signal(
                ending, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(closing.set)
            )
            stack.callback(signal.signal, ending, before)

        async def announce() -> None:
            for each in processes:
                await each.ready.wait()
            folder.announce(serving)
            tune_for_serving()
            on_ready(serving)
            await asyncio.Future()

        async with open_writer(folder, serving.operator_key, None, settings) as (_, writer):
            with _serving_metrics(listening):
                served = [asyncio.create_task(each.serve(writer, closing)) for each in processes]
                others = [asyncio.create_task(announce()), asyncio.create_task(closing.wait())]
                done, _ = await asyncio.wait([*served, *others], return_when="FIRST_COMPLETED")
                closing.set()
                for task in others:
                    task.cancel()
                for listener in listeners:
                    listener.close()
                for each in processes:
                    each.terminate()
                await asyncio.wait(served, timeout=_EXIT_WAIT_S)
                for each in processes:
                    each.kill()  # the writer must close last, to empty the log
                for task in done:
                    task.result()

    with folder.held(), listen(listening) as (listeners, serving), ExitStack() as stack:
        launch = Launch(folder.path, folder.given, listening, settings, serving.operator_key, [])
        processes = [_HttpProcess(launch, listeners) for _ in range(http_processes)]
        for each in processes:
            stack.callback(each.kill)
        run_loop(run(processes))


@contextmanager
def _serving_metrics(listening: Listening) -> Iterator[None]:
    from prometheus_client import start_http_server

    from policy_service.gate.engine import metrics

    with ExitStack() as stack:
        if port := listening.metrics_port:
            try:
                server, _ = start_http_server(port, listening.host, metrics.REGISTRY)
            except OSError as error:
                raise CannotStart(
                    f"Cannot serve metrics on port {port}: {error.strerror}."
                ) from None
            stack.enter_context(server)
            stack.callback(server.shutdown)
        yield
