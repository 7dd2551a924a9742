"""Signed decisions a second, beside OPA: 1,000 credentials of one account, all allowed."""

from pathlib import Path

from benchmarks import gates, opa, wrk
from benchmarks.report import Report

CREDENTIALS = 1000


def run(scratch: Path, report: Report) -> None:
    prepared = gates.prepare(scratch / "decisions", CREDENTIALS)
    with gates.serve(prepared) as gate, opa.serve(scratch, prepared) as drive_opa:
        busy_gate, busy_opa = wrk.in_turns([gate.drive, drive_opa], connections=64)
        lone_gate, lone_opa = wrk.in_turns([gate.drive, drive_opa], connections=1)
        memory_mb = gates.peak_memory_mb(gate.process.pid)
        entries = gate.owner.account().ledger_size
    report.figure("Spendgate, 64 connections", str(busy_gate))
    report.figure("OPA, 64 connections", str(busy_opa))
    report.figure("Spendgate, 1 connection", str(lone_gate))
    report.figure("OPA, 1 connection", str(lone_opa))
    report.figure("Ledger entries, which matched the replies in every round", f"{entries:,}")
    report.figure(
        "Disk for each entry", f"{prepared.folder.database.stat().st_size // entries:,} B"
    )
    report.at_least("Decisions a second, against OPA", busy_gate.per_s / busy_opa.per_s, 0.5, "x")
    slower = lone_gate.median_ms / lone_opa.median_ms
    report.at_most("Median on one connection, against OPA", slower, 5, "x")
    report.at_most("Peak memory", memory_mb, 200, " MB")
