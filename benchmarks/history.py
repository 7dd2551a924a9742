"""Whether a long history slows decisions: one credential, with earlier payments in its window."""

from contextlib import ExitStack
from pathlib import Path

from benchmarks import gates, wrk
from benchmarks.report import Report


def run(scratch: Path, report: Report) -> None:
    ledgers = {
        "no": gates.prepare(scratch / "empty", 1),
        "1,400": gates.prepare(scratch / "short", 1, 1400),
        "1,000,000": gates.million(scratch),
    }
    with ExitStack() as stack:
        drivers = []
        for prepared in ledgers.values():
            drivers.append(stack.enter_context(gates.serve(prepared)).drive)
        lone = wrk.in_turns(drivers, connections=1, seconds=2)
        busy = wrk.in_turns(drivers, connections=64, seconds=3)
    for name, alone, crowded in zip(ledgers, lone, busy, strict=True):
        report.figure(f"1 connection, {name} earlier payments", str(alone))
        report.figure(f"64 connections, {name} earlier payments", str(crowded))
    slower = lone[-1].median_ms / lone[0].median_ms
    report.at_most("Median after a million, against an empty ledger", slower, 1.1, "x")
    report.at_least("Decisions a second, likewise", busy[-1].per_s / busy[0].per_s, 0.9, "x")
