"""A stop under far more requests than the gate can take."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import gates
from benchmarks.report import Report
from spendgate import Owner

CONNECTIONS = 8192
SECONDS = 30


def run(scratch: Path, report: Report) -> None:
    prepared = gates.prepare(scratch / "overload", 1000)
    with gates.serve(prepared) as gate, ThreadPoolExecutor(1) as beside:
        sustained = gate.drive(64, 5)
        phones = [gate.owner.issue_key("responder").key for _ in range(12)]
        before = gate.entries()
        crowd = beside.submit(gate.flood, CONNECTIONS, SECONDS)
        time.sleep(6)
        early_mb, freezes_ms = gate.memory_mb(), []
        for key in phones:
            # A new connection and a key that the gate has not seen, as at night.
            with Owner(gate.url, key, retries=0) as phone:
                started_s = time.perf_counter()
                phone.freeze()
                freezes_ms.append((time.perf_counter() - started_s) * 1000)
            gate.owner.unfreeze()
            time.sleep(0.5)
        if crowd.done():
            raise RuntimeError("the load ended before the freezes did")
        late_mb = gate.memory_mb()
        while not crowd.done():
            late_mb = max(late_mb, gate.memory_mb())
            time.sleep(0.2)
        decided = gate.entries() - before
    report.figure("Sustained, at 64 connections", str(sustained))
    report.figure(f"Answered or refused, at {CONNECTIONS:,} connections", str(crowd.result()))
    report.figure("Of those, decided", f"{decided / SECONDS:,.0f}/s")
    report.figure("Memory after 6 s, and its later peak", f"{early_mb:.0f} MB, {late_mb:.0f} MB")
    report.at_most("The slowest of 12 freezes", max(freezes_ms), 250, " ms")
    report.at_most("Memory's growth", late_mb / early_mb, 1.1, "x")
