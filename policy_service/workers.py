"""Several replicas behind one port, on PostgreSQL."""

import logging
import multiprocessing
import signal
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from policy_service import logs
from policy_service.api.transport.server import tune_for_serving
from policy_service.folder import CannotStart, DataFolder, Serving
from policy_service.gate.startup import prepared
from policy_service.server import (
    Doors,
    Server,
    new_operator_key,
    open_doors,
    tls_context,
)
from policy_service.settings import Listening, Settings

logger = logging.getLogger(__name__)

_RESTART_PAUSE_S = 1
_EXIT_WAIT_S = 25  # longer than a drain and a last commit


def serve_with_workers(
    count: int,
    folder: DataFolder,
    listening: Listening,
    on_ready: Callable[[Serving], object],
    settings: Settings,
) -> None:
    """Until SIGINT or SIGTERM. A worker that dies is replaced."""
    tls_context(listening)  # so that a bad certificate is named once
    signals: list[int] = []  # not an Event, whose lock the interrupted thread may hold
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, lambda number, _: signals.append(number))
    context = multiprocessing.get_context("spawn")
    with prepared(folder) as (database, _), open_doors(listening, new_operator_key()) as doors:
        database.close()

        def start(number: int) -> tuple[BaseProcess, Connection]:
            port = listening.metrics_port
            own = replace(listening, metrics_port=port and port + number)
            news, to_parent = context.Pipe(duplex=False)
            place = DataFolder(folder.path, folder.given)
            worker = context.Process(target=_work, args=(place, own, settings, doors, to_parent))
            with to_parent:
                worker.start()
            return worker, news

        workers = [start(number) for number in range(count)]
        try:
            for _, news in workers:
                _await_start(news)
            folder.announce(doors.serving)
            on_ready(doors.serving)
            while not signals:
                if wait([worker.sentinel for worker, _ in workers], timeout=0.2):
                    time.sleep(_RESTART_PAUSE_S)
                for number, (worker, _) in enumerate(workers):
                    if not worker.is_alive() and not signals:
                        logger.error("A worker exited with %s, and is replaced", worker.exitcode)
                        workers[number] = start(number)
        finally:
            doors.listener.close()
            for worker, _ in workers:
                worker.terminate()
            deadline_s = time.monotonic() + _EXIT_WAIT_S
            for worker, _ in workers:
                worker.join(max(0, deadline_s - time.monotonic()))
                worker.kill()
                worker.join()


def _await_start(news: Connection) -> None:
    try:
        failure = news.recv()
    except EOFError:
        failure = "A worker died while it was starting."
    if failure:
        raise CannotStart(failure)


def _work(
    folder: DataFolder,
    listening: Listening,
    settings: Settings,
    doors: Doors,
    to_parent: Connection,
) -> None:
    logs.set_up()

    def on_ready(_: Serving) -> None:
        tune_for_serving()
        to_parent.send(None)

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            server.should_exit = True

    try:
        server = Server(folder, listening, on_ready, settings, doors=doors)
        threading.Thread(target=end_with_parent, daemon=True).start()
        server.run_until_signalled()
    except CannotStart as error:
        logger.error("%s", error)
        to_parent.send(str(error))
        sys.exit(3)
