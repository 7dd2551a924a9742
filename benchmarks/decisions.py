"""Decisions a second, beside two yardsticks: 1,000 credentials of one account, all allowed."""

from pathlib import Path

from benchmarks import bouncer, gates, opa, wrk
from benchmarks.report import Report

CREDENTIALS = 1000


def run(scratch: Path, report: Report) -> None:
    prepared = gates.prepare(scratch / "decisions", CREDENTIALS)
    with gates.serve(prepared) as gate, opa.serve(scratch, prepared) as drive_opa:
        busy_gate, busy_opa = wrk.in_turns([gate.drive, drive_opa], connections=64)
        lone_gate, lone_opa = wrk.in_turns([gate.drive, drive_opa], connections=1)
        memory_mb = sum(gates.peak_memory_mb(each.pid) for each in gate.processes)
        entries = gate.owner.account().ledger_size
    with bouncer.serve(scratch, CREDENTIALS) as drive_bouncer:
        # At its best, since it does not gain from more connections.
        other_gate = max(
            (drive_bouncer(count, 8) for count in (1, 64)), key=lambda load: load.per_s
        )
    report.figure("Spendgate, 64 connections", str(busy_gate))
    report.figure("OPA, 64 connections", str(busy_opa))
    report.figure("Spendgate, 1 connection", str(lone_gate))
    report.figure("OPA, 1 connection", str(lone_opa))
    report.figure("agent-bouncer, the better of 1 and 64 connections", str(other_gate))
    report.figure("Ledger entries, which matched the replies in every round", f"{entries:,}")
    report.at_least("Decisions a second, against OPA", busy_gate.per_s / busy_opa.per_s, 1.2, "x")
    report.at_most("99th percentile, against OPA", busy_gate.p99_ms / busy_opa.p99_ms, 1, "x")
    slower = lone_gate.median_ms / lone_opa.median_ms
    report.at_most("Median on one connection, against OPA", slower, 5, "x")
    report.at_least("Against agent-bouncer", busy_gate.per_s / other_gate.per_s, 100, "x")
    disk_bytes = prepared.folder.database.stat().st_size / entries
    report.at_most("Disk for each decision", disk_bytes, 1500, " B")
    report.at_most("Peak memory, in all processes", memory_mb, 250, " MB")
