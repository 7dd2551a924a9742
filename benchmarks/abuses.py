"""A freeze beside clients that misbehave."""

import json
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks import gates
from benchmarks.report import Report
from spendgate import Owner

_JUNK = json.dumps({f"f{number}": 1 for number in range(20_000)}).encode()


def _request(line: str, key: str, body: bytes = b"", headers: str = "") -> bytes:
    head = f"{line} HTTP/1.1\r\nhost: gate\r\nauthorization: Bearer {key}\r\n{headers}"
    return f"{head}content-length: {len(body)}\r\n\r\n".encode() + body


def run(scratch: Path, report: Report) -> None:
    with gates.serve(gates.prepare(scratch / "abuses", 2)) as gate:
        (live, revoked), owner = gate.prepared.agent_keys, gate.owner
        owner.revoke("a1")
        ended = owner.issue_key("agent", credential="a0")
        owner.revoke_key(ended.key_id)
        ask, purchase = "POST /v1/authorize_spend", json.dumps(gates.PURCHASE).encode()
        upgrade = "connection: Upgrade\r\nupgrade: h2c\r\n"
        abuses = {
            "253 KB of unknown fields, by a revoked key": (32, _request(ask, ended.key, _JUNK)),
            "The same, by a revoked agent": (32, _request(ask, revoked, _JUNK)),
            "4 KB of them": (32, _request(ask, live, _JUNK[: _JUNK.index(b",", 4000)] + b"}")),
            "A revoked agent's self-freezes": (
                500,
                _request("POST /v1/credentials/a1/freeze", revoked),
            ),
            "Offers to upgrade": (32, _request(ask, live, purchase, upgrade)),
            "Two keys in a request": (32, _request(ask, live, purchase, "authorization: x\r\n")),
            "Clients that never read": (32, _request("GET /openapi.json", "") * 60),
        }
        for name, (connections, request) in abuses.items():
            with _sending(gate.url, connections, request, reads="never" not in name):
                time.sleep(1)
                slowest_ms = max(_freeze_ms(gate) for _ in range(5))
            report.at_most(f"{name}, on {connections} connections", slowest_ms, 250, " ms")


def _freeze_ms(gate: gates.ServingGate) -> float:
    """On a new connection, with a key that the gate has not seen."""
    with Owner(gate.url, gate.owner.issue_key("responder").key, retries=0) as phone:
        started_s = time.perf_counter()
        phone.freeze()
        took_ms = (time.perf_counter() - started_s) * 1000
    gate.owner.unfreeze()
    return took_ms


@contextmanager
def _sending(url: str, connections: int, request: bytes, *, reads: bool) -> Iterator[None]:
    address, done = ("127.0.0.1", urlsplit(url).port), threading.Event()

    def send() -> None:
        while not done.is_set():
            with suppress(OSError), socket.create_connection(address, timeout=10) as connection:
                while not done.is_set():
                    connection.sendall(request)
                    if not (connection.recv(1 << 16) if reads else not done.wait()):
                        break

    threads = [threading.Thread(target=send) for _ in range(connections)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()
