"""A freeze beside clients that misbehave."""

import asyncio
import json
import multiprocessing
import time
from contextlib import suppress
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
            "253 KB of unknown fields, a revoked key": (32, _request(ask, ended.key, _JUNK)),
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
            arguments = gate.url, connections, request, "never" not in name
            crowd = multiprocessing.Process(target=_misbehave, args=arguments, daemon=True)
            crowd.start()
            time.sleep(0.3)
            slowest_ms = max(_freeze_ms(gate) for _ in range(10))
            crowd.kill()
            report.at_most(f"{name} ({connections} connections)", slowest_ms, 250, " ms")


def _freeze_ms(gate: gates.ServingGate) -> float:
    """On a new connection, with a key that the gate has not seen."""
    with Owner(gate.url, gate.owner.issue_key("responder").key, retries=0) as phone:
        started_s = time.perf_counter()
        phone.freeze()
        took_ms = (time.perf_counter() - started_s) * 1000
    gate.owner.unfreeze()
    return took_ms


def _misbehave(url: str, connections: int, request: bytes, reads: bool) -> None:
    """It runs in a process of its own until that is killed, so that it cannot slow the timer."""

    async def send() -> None:
        while True:
            with suppress(OSError):
                reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
                writer.write(request)
                while await (reader.read(1 << 16) if reads else asyncio.Future[bytes]()):
                    writer.write(request)

    async def crowd() -> None:
        await asyncio.gather(*(send() for _ in range(connections)))

    asyncio.run(crowd())
