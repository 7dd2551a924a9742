"""Exporting, proving and verifying a ledger of a million entries."""

import random
import subprocess
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
from nacl.signing import SigningKey

from benchmarks import gates
from benchmarks.report import Report


def run(scratch: Path, report: Report) -> None:
    prepared = gates.fleet(scratch, 1_000_000)
    file = scratch / "export.txt"
    export = [gates.SPENDGATE, "audit", "export", "--out", str(file)]
    export += ["--data-dir", str(prepared.folder.path)]
    with gates.serve(prepared) as gate:
        size = gate.owner.account().ledger_size
        public_key = gate.owner.key_set().keys[0].x
        for name, prove in (
            ("An inclusion proof", gate.owner.inclusion_proof),
            ("A consistency proof", gate.owner.consistency_proof),
        ):
            proof_ms = gates.median_ms(partial(_anywhere, prove, size), 300)
            report.at_most(f"{name}, median by the SDK", proof_ms, 5, " ms")

        alone = gate.drive(1, 3)
        with ThreadPoolExecutor(1) as beside:
            exporting = beside.submit(_measure, export)
            time.sleep(1)
            during = gate.drive(1, 3)
            if exporting.done():
                raise RuntimeError("the export ended before the decisions beside it were timed")
            export_s, _, _ = exporting.result()
    with file.open("rb") as lines:
        size = sum(line.startswith(b"eyJ") for line in lines)
    report.at_least("Export, with decisions for part of the time", size / export_s, 50_000, "/s")
    report.figure("Decisions on 1 connection, alone", str(alone))
    report.figure("Decisions on 1 connection, during the export", str(during))

    bare_before_per_s = _bare_checks_per_s()
    verify_s, cpu_s, memory_mb = _measure(
        [gates.SPENDGATE, "audit", "verify", str(file), f"--public-key={public_key}"]
    )
    bare_per_s = (bare_before_per_s + _bare_checks_per_s()) / 2
    report.figure(
        "Verify", f"{size / verify_s:,.0f}/s over {size:,} entries, on {cpu_s / verify_s:.1f} cores"
    )
    report.figure("Bare PyNaCl checks, on one core", f"{bare_per_s:,.0f}/s")
    report.at_least("Verify, against bare checks", size / verify_s / bare_per_s, 0.7, "x")
    report.at_most("Verify's peak memory, in all its processes", memory_mb, 300, " MB")


def _anywhere(prove: Callable[[int], object], size: int) -> None:
    prove(random.randrange(1, size))


def _bare_checks_per_s() -> float:
    key = SigningKey.generate()
    signed = key.sign(bytes(700))  # about as long as a receipt
    return 50_000 / timeit.timeit(lambda: key.verify_key.verify(signed), number=50_000)


def _measure(command: list[str]) -> tuple[float, float, float]:
    """A command's seconds, its CPU seconds and its peak megabytes, with its children."""
    started_s = time.perf_counter()
    cpu_s: dict[int, float] = {}
    memory_mb: dict[int, float] = {}
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error, OSError, IndexError):  # one has just ended
                for member in (process, *process.children(recursive=True)):
                    cpu_s[member.pid] = sum(member.cpu_times()[:2])
                    memory_mb[member.pid] = gates.peak_memory_mb(member.pid)
            time.sleep(0.1)
    if process.returncode:
        raise RuntimeError(f"{' '.join(command[1:3])} exited with {process.returncode}")
    return time.perf_counter() - started_s, sum(cpu_s.values()), sum(memory_mb.values())
