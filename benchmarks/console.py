"""The console's pages at a million entries and 10,000 agents, and what it costs decisions."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx2

from benchmarks import gates, wrk
from benchmarks.report import Report

_REFRESH_S = 2.5  # as the console's script does
_PAGES = """/ /?days=30 /agents /agents/new /agents/a7 /agents/a7/policy /agents/a7/policy/versions
    /approvals /runs /alerts /keys /limits /limits/versions /ledger /ledger?show=deny
    /ledger?show=changes /ledger?agent=a7 /ledger?cursor=500000&to=2999-01-01 /ledger/777777"""


def run(scratch: Path, report: Report) -> None:
    prepared = gates.fleet(scratch, 1_000_000)
    with gates.serve(prepared) as gate, httpx2.Client(trust_env=False) as browser:
        key = prepared.folder.owner_key.read_text()
        browser.post(f"{gate.url}/console/sign-in", data={"key": key})

        def visit(path: str, **headers: str) -> None:
            browser.get(f"{gate.url}/console{path}", headers=headers).raise_for_status()

        def with_overview_open(connections: int, seconds: int) -> wrk.Load:
            over = threading.Event()

            def refresh() -> None:
                while not over.wait(_REFRESH_S - 0.1):
                    visit("/", **{"x-refresh": "1"})

            with ThreadPoolExecutor(1) as beside:
                refreshing = beside.submit(refresh)
                try:
                    return gate.drive(connections, seconds)
                finally:
                    over.set()
                    refreshing.result()

        pages_ms = {path: gates.median_ms(partial(visit, path), 9) for path in _PAGES.split()}
        gate.drive(64, 8)  # until each credential has been seen
        closed, opened = wrk.in_turns([gate.drive, with_overview_open], 64)
    for path, page_ms in pages_ms.items():
        report.figure(path, f"{page_ms:.1f} ms")
    report.at_most("The slowest page", max(pages_ms.values()), 100, " ms")
    report.figure("Decisions, with the console closed", str(closed))
    report.figure("Decisions, with the overview open", str(opened))
    report.at_least("Open, against closed", opened.per_s / closed.per_s, 0.95, "x")
