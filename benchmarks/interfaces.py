"""Each way in, with 10,000 credentials: on a ledger with no payments, and on one with a million."""

import asyncio
import os
import random
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, cast

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from benchmarks import gates, wrk
from benchmarks.report import Report
from spendgate import AsyncGate, Gate

_TERMS = {
    "scheme": "exact",
    "network": "eip155:8453",
    "asset": "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913",
    "maxTimeoutSeconds": 300,
}


def _mixed(count: int) -> list[dict[str, Any]]:
    """Prices and addresses that all differ. Half are x402 terms, and about a fifth are denied."""
    rng, purchases = random.Random(1), list[dict[str, Any]]()
    for _ in range(count):
        host = "api.example.com" if rng.random() < 0.9 else f"shop{rng.randrange(999)}.example"
        url, micros = f"https://{host}/v1/{rng.getrandbits(64):x}?q=1", rng.randrange(1, 1_100_000)
        terms = _TERMS | {"amount": str(micros), "payTo": f"0x{rng.getrandbits(160):040x}"}
        price = {"amount": f"{micros / 1e6:.6f}", "currency": "USD", "memo": "A test purchase"}
        offer = {"x402": {"version": 2, "requirements": terms}}
        purchases.append({"url": url, **(offer if rng.random() < 0.5 else price)})
    return purchases


def run(scratch: Path, report: Report) -> None:
    ledgers = [gates.fleet(scratch, decisions) for decisions in (0, 1_000_000)]
    with ExitStack() as stack:
        empty = stack.enter_context(gates.serve(ledgers[0]))
        started_s = time.perf_counter()
        full = stack.enter_context(gates.serve(ledgers[1]))
        report.at_most("Start-up at a million entries", time.perf_counter() - started_s, 2, " s")
        for gate in (empty, full):
            gate.drive(64, 8)  # until each credential has been seen
        new, aged = wrk.in_turns([empty.drive, full.drive], 64, seconds=10)
        report.figure("HTTP, 64 connections, empty", str(new))
        report.figure("HTTP, 64 connections, a million", str(aged))
        report.at_least("A million, against empty", aged.per_s / new.per_s, 0.9, "x")

        medians_ms = [dict(_medians_ms(gate)) for gate in (empty, full)]
        for interface, full_ms in medians_ms[1].items():
            report.figure(
                interface,
                f"{medians_ms[0][interface]:,.2f} ms empty, {full_ms:,.2f} ms at a million",
            )
        report.at_most("`spendgate freeze`", medians_ms[1]["spendgate freeze"] / 1000, 0.4, " s")

        full.buy(_mixed(10_000), all_allowed=False)
        report.figure(
            "HTTP, 64 connections, a million, mixed", str(wrk.in_turns([full.drive], 64, 3)[0])
        )
        report.figure("Memory at a million, in all processes", f"{full.memory_mb():.0f} MB")
    slowest_s = max(_recovery_s(ledgers[1], busy_s) for busy_s in (5, 8, 11))
    report.at_most("From a start after SIGKILL under load, to an allow", slowest_s, 2, " s")


def _recovery_s(prepared: gates.Prepared, busy_s: int) -> float:
    """The length of the backlog depends on when the gate is killed."""
    with gates.serve(prepared) as gate, ThreadPoolExecutor(1) as beside:
        beside.submit(gate.flood, 64, busy_s + 1)
        time.sleep(busy_s)
        gate.process.kill()
    started_s, purchase = time.perf_counter(), cast(Any, gates.PURCHASE)
    with gates.serve(prepared) as gate, Gate(gate.url, prepared.agent_keys[0]) as agent:
        agent.authorize_spend(**purchase)
        return time.perf_counter() - started_s


def _medians_ms(gate: gates.ServingGate) -> Iterator[tuple[str, float]]:
    key = gate.prepared.agent_keys[0]
    purchase: Any = gates.PURCHASE
    yield "HTTP, 1 connection", gate.drive(1, 2).median_ms
    with Gate(gate.url, key) as sdk:
        yield "Python SDK", gates.median_ms(lambda: sdk.authorize_spend(**purchase), 1000)
    with asyncio.Runner() as runner:
        waiting = AsyncGate(gate.url, key)
        yield (
            "Python SDK, async",
            gates.median_ms(lambda: runner.run(waiting.authorize_spend(**purchase)), 1000),
        )
        runner.run(waiting.aclose())
    with _mcp(gate.url, key) as call:
        yield "MCP, by the official client", gates.median_ms(call, 300)

    variables = {"SPENDGATE_AGENT_KEY": key, "SPENDGATE_DATA_DIR": str(gate.prepared.folder.path)}
    for words in ("authorize api.example.com 0.01", "log", "status", "freeze"):
        command = [gates.SPENDGATE, *words.split()]
        once = partial(
            subprocess.check_output, command, env=os.environ | variables, stderr=subprocess.DEVNULL
        )
        yield f"spendgate {command[1]}", gates.median_ms(once, 5)
    gate.owner.unfreeze()


@contextmanager
def _mcp(url: str, key: str) -> Iterator[Callable[[], None]]:
    http = httpx2.AsyncClient(headers={"authorization": f"Bearer {key}"}, trust_env=False)
    client = Client(streamable_http_client(f"{url}/mcp", http_client=http))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client) as session:

        def call() -> None:
            if portal.call(session.call_tool, "authorize_spend", gates.PURCHASE).is_error:
                raise RuntimeError("the MCP call was not allowed")

        yield call
