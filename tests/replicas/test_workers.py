import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlsplit

import httpx2
import psutil

from tests.replicas.fleet import holding_lock, until
from tests.support.gates import ProcessGate


def workers_of(gate):
    found = set()
    for child in psutil.Process(gate.process.pid).children():
        with suppress(psutil.Error):
            if "policy_service.server" in child.cmdline():
                found.add(child)
    return found


def has_ended(worker):
    with suppress(psutil.NoSuchProcess):
        return worker.status() == psutil.STATUS_ZOMBIE
    return True


def refuses_connections(gate):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(gate.url).port)) != 0


def test_a_killed_worker_is_replaced_and_sigterm_drains(postgres, tmp_path):
    with ProcessGate(tmp_path, "--workers", 2, database_url=postgres.new_database()) as gate:
        first_two = workers_of(gate)
        assert len(first_two) == 2
        for worker in first_two:
            worker.kill()
        with httpx2.Client(trust_env=False, timeout=60) as client:
            assert client.get(f"{gate.url}/readyz").is_success
        until(lambda: len(workers_of(gate) - first_two) == 2)
        workers, agent = workers_of(gate), gate.new_account().agent()

        with ThreadPoolExecutor() as threads:
            with holding_lock(agent.account) as await_waiter:
                in_flight = threads.submit(agent.codes)
                await_waiter()
                gate.process.terminate()
                until(lambda: refuses_connections(gate))
            assert in_flight.result() == []
        assert gate.process.wait(30) == os.EX_OK
        assert all(map(has_ended, workers))
        assert gate.folder.serving() is None


def test_workers_end_with_their_parent(postgres, tmp_path):
    with ProcessGate(tmp_path, "--workers", 2, database_url=postgres.new_database()) as gate:
        workers = workers_of(gate)
        assert len(workers) == 2
        gate.kill()
        until(lambda: all(map(has_ended, workers)))
        assert gate.folder.serving() is None
