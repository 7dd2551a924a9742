"""Gates to measure: filling a folder with credentials and history, and serving it."""

import asyncio
import secrets
import shutil
import socket
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any

import psutil

from benchmarks import wrk
from policy_service.folder import DataFolder, Given
from policy_service.gate.admin.credentials import issue_agent_credential
from policy_service.gate.admin.operator import create_account
from policy_service.gate.spending.decisions import authorize_spend
from policy_service.gate.startup import open_gate
from spendgate import Owner
from spendgate.models import AccountInput, AccountSummary, CredentialInput, Page, SpendRequest

SPENDGATE = str(Path(sys.executable).with_name("spendgate"))
POLICY = {
    "currency": "USD",
    "per_tx_max": "1",
    "daily_max": "1000000",
    "allowed_domains": ["api.example.com"],
}
PURCHASE = {"url": "https://api.example.com/v1/search?q=1", "amount_minor": 1, "currency": "USD"}

_HISTORY_SPAN_S = 20 * 3600  # all of it inside the daily window
_BATCH = 200


@dataclass(frozen=True)
class Prepared:
    folder: DataFolder
    agent_keys: list[str]


def prepare(
    path: Path,
    credentials: int,
    decisions: int = 0,
    policy: Mapping[str, Any] = POLICY,
    accounts: int = 1,
    database_url: str | None = None,
) -> Prepared:
    """Run the gate's own operations, without HTTP, on a clock that spreads them over 20 hours."""
    folder = DataFolder(path, Given(database_url))
    now_s = time.time() - _HISTORY_SPAN_S - 60

    async def fill() -> list[str]:
        nonlocal now_s
        async with open_gate(folder, "operator", lambda: now_s) as gate:
            owner = await gate.authenticate(folder.owner_key.read_text().strip())
            operator, owners, keys = await gate.authenticate("operator"), [owner], []
            for number in range(1, accounts):
                issued = await gate.run(
                    operator, create_account, AccountInput(name=f"account{number}")
                )
                owners.append(await gate.authenticate(issued.key))
            for number in range(credentials):
                wanted = CredentialInput.model_validate({"name": f"a{number}", "policy": policy})
                keys.append(
                    (await gate.run(owners[number % accounts], issue_agent_credential, wanted)).key
                )
            agents = [await gate.authenticate(key) for key in keys]
            for start in range(0, decisions, _BATCH):
                numbers = range(start, min(start + _BATCH, decisions))
                now_s += _HISTORY_SPAN_S * len(numbers) / decisions
                asked = [
                    gate.run(
                        agents[number % credentials],
                        authorize_spend,
                        SpendRequest.model_validate(
                            {**PURCHASE, "idempotency_key": secrets.token_hex(16)}
                        ),
                    )
                    for number in numbers
                ]
                if any(reply.decision != "allow" for reply in await asyncio.gather(*asked)):
                    raise RuntimeError("the history was meant to be all allows")
            return keys

    return Prepared(folder, asyncio.run(fill()))


@cache
def million(scratch: Path) -> Prepared:
    """One credential with a million payments in its window, made once for all the benchmarks."""
    return prepare(scratch / "million", 1, 1_000_000)


@cache
def fleet(scratch: Path, decisions: int) -> Prepared:
    """10,000 credentials, and so many payments in their windows. Made once, likewise."""
    return prepare(scratch / f"fleet-{decisions}", 10_000, decisions)


def copy_of(prepared: Prepared, path: Path) -> Prepared:
    return Prepared(DataFolder(shutil.copytree(prepared.folder.path, path)), prepared.agent_keys)


class ServingGate:
    def __init__(
        self, prepared: Prepared, url: str, process: psutil.Process, owner: Owner, operator: Owner
    ) -> None:
        self.url, self.process, self.owner, self._operator = url, process, owner, operator
        self.prepared = prepared
        self.buy([PURCHASE])

    @property
    def processes(self) -> list[psutil.Process]:
        return [self.process, *self.process.children()]

    def memory_mb(self) -> float:
        return sum(each.memory_info().rss for each in self.processes) / 1e6

    def buy(self, purchases: Sequence[Mapping[str, Any]], *, all_allowed: bool = True) -> None:
        """Set what `drive` asks for. The credentials take these purchases in turn."""
        bodies = cycle({**purchase, "idempotency_key": wrk.NEW_KEY} for purchase in purchases)
        requests = zip(self.prepared.agent_keys, bodies, strict=False)
        self._requests = wrk.write_requests(self.prepared.folder.path / "requests.tsv", requests)
        self._all_allowed = all_allowed

    def entries(self) -> int:
        listed = self._operator.request("GET", "/v1/operator/accounts", Page[AccountSummary])
        return sum(account.ledger_size for account in listed.items)

    def flood(self, connections: int, seconds: int) -> wrk.Load:
        url = f"{self.url}/v1/authorize_spend"
        return wrk.drive(url, self._requests, connections, seconds, all_allowed=False)

    def drive(self, connections: int, seconds: int) -> wrk.Load:
        """Fails unless the ledger grew by the number of replies."""
        before = self.entries()
        url = f"{self.url}/v1/authorize_spend"
        load = wrk.drive(url, self._requests, connections, seconds, all_allowed=self._all_allowed)
        time.sleep(0.3)
        grown = self.entries() - before
        # wrk hangs up on the one request that each connection has in flight at the end.
        if not load.replies <= grown <= load.replies + connections:
            raise RuntimeError(f"{load.replies} replies, but the ledger grew by {grown}")
        return load


@contextmanager
def running(command: list[str]) -> Iterator[psutil.Process]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


@contextmanager
def serve(prepared: Prepared, *options: str) -> Iterator[ServingGate]:
    folder = prepared.folder
    if url := folder.given.database_url:
        options += ("--database-url", url)
    with running(
        [SPENDGATE, "serve", "--data-dir", str(folder.path), "--port", "0", *options]
    ) as process:
        while (serving := folder.serving()) is None:
            if process.status() == psutil.STATUS_ZOMBIE:
                raise RuntimeError("the gate did not start")
            time.sleep(0.01)
        with (
            Owner(serving.url, folder.owner_key.read_text()) as owner,
            Owner(serving.url, serving.operator_key) as operator,
        ):
            yield ServingGate(prepared, serving.url, process, owner, operator)


def peak_memory_mb(pid: int) -> float:
    """The most that was ever resident, as Linux recorded it."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def median_ms(call: Callable[[], object], times: int) -> float:
    """After one call to warm up."""
    return statistics.median(timeit.repeat(call, number=1, repeat=times + 1)[1:]) * 1000


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
