"""What the guard adds to a real x402 purchase, in Python and TypeScript."""

import asyncio
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import httpx
from eth_account import Account
from x402 import x402Client, x402ClientSync
from x402.http.clients.httpx import x402HttpxClient
from x402.http.clients.requests import x402_requests
from x402.mechanisms.evm.exact import register_exact_evm_client

from benchmarks import gates
from benchmarks.report import Report
from spendgate import AsyncGate, Gate
from spendgate.x402 import guarded_httpx, guarded_requests

ROOT = Path(__file__).parents[1]
ROUNDS = 40
PURCHASES_A_TURN = 10
MOST_ADDED_MS = 3

Medians = tuple[float, float]
"""Guarded and unguarded, in milliseconds."""


def run(scratch: Path, report: Report) -> None:
    policy = gates.POLICY | {"allowed_domains": ["127.0.0.1"]}
    prepared = gates.prepare(scratch / "guard", 1, policy=policy)
    (key,) = prepared.agent_keys
    with gates.serve(prepared) as gate, _seller() as seller_url:
        for label, measure in (("httpx", _httpx), ("requests", _requests), ("fetch", _fetch)):
            before = gate.owner.account().ledger_size
            guarded_ms, unguarded_ms = measure(seller_url, gate.url, key)
            grown = gate.owner.account().ledger_size - before
            # A decision and a settlement for each purchase. The Node script picks its own count.
            if not grown or (label != "fetch" and grown != 2 * ROUNDS * (PURCHASES_A_TURN + 1)):
                raise RuntimeError(f"{label}: the ledger grew by {grown} entries")
            medians = f"{guarded_ms:.2f} ms guarded, {unguarded_ms:.2f} ms unguarded"
            report.figure(f"Median purchase with {label}", medians)
            added_ms = guarded_ms - unguarded_ms
            report.at_most(f"The guard adds, with {label}", added_ms, MOST_ADDED_MS, " ms")


def _httpx(seller_url: str, gate_url: str, key: str) -> Medians:
    wallet, gate = Account.create(), AsyncGate(gate_url, key)
    guarded = guarded_httpx(wallet, gate, trust_env=False)
    unguarded = x402HttpxClient(register_exact_evm_client(x402Client(), wallet))
    with asyncio.Runner() as runner:

        def buyer(client: httpx.AsyncClient) -> Callable[[], object]:
            return lambda: runner.run(client.get(f"{seller_url}/search")).raise_for_status()

        medians = _in_turns(buyer(guarded), buyer(unguarded))
        for client in (guarded, unguarded, gate):
            runner.run(client.aclose())
    return medians


def _requests(seller_url: str, gate_url: str, key: str) -> Medians:
    wallet = Account.create()
    with (
        Gate(gate_url, key) as gate,
        guarded_requests(wallet, gate) as guarded,
        x402_requests(register_exact_evm_client(x402ClientSync(), wallet)) as unguarded,
    ):
        guarded.trust_env = unguarded.trust_env = False
        return _in_turns(
            lambda: guarded.get(f"{seller_url}/search").raise_for_status(),
            lambda: unguarded.get(f"{seller_url}/search").raise_for_status(),
        )


def _fetch(seller_url: str, gate_url: str, key: str) -> Medians:
    command = ["node", str(ROOT / "clients/typescript/bench/guard.mjs"), seller_url]
    environment = os.environ | {"SPENDGATE_URL": gate_url, "SPENDGATE_AGENT_KEY": key}
    medians = json.loads(subprocess.check_output(command, env=environment))
    return medians["guarded_ms"], medians["unguarded_ms"]


def _in_turns(guarded: Callable[[], object], unguarded: Callable[[], object]) -> Medians:
    guarded_ms: list[float] = []
    unguarded_ms: list[float] = []
    for _ in range(ROUNDS):
        for buy, times_ms in ((guarded, guarded_ms), (unguarded, unguarded_ms)):
            # A settlement report overlaps the next purchase. Leaving each turn's first untimed
            # charges that to guarded purchases alone.
            buy()
            for _ in range(PURCHASES_A_TURN):
                start_s = time.perf_counter()
                buy()
                times_ms.append((time.perf_counter() - start_s) * 1000)
    return median(guarded_ms), median(unguarded_ms)


@contextmanager
def _seller() -> Iterator[str]:
    command = [sys.executable, str(ROOT / "examples/seller.py"), "--port", "0", "--price", "0.01"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not (url := process.stdout and process.stdout.readline().strip()):
                raise RuntimeError("the seller did not start")
            yield url
        finally:
            process.terminate()
