"""What a full policy costs beside a plain one, and whether history changes that."""

from contextlib import ExitStack
from pathlib import Path

from benchmarks import gates, wrk
from benchmarks.report import Report

_ROOMY = 10**9
FULL_POLICY = gates.POLICY | {
    "allowed_domains": [*(f"*.seller{n}.example" for n in range(499)), "*.example.com"],
    "timezone": "Europe/Paris",
    "limits": [
        {"window": "1h", "max_count": _ROOMY},
        {"window": "7d", "max": _ROOMY, "max_count": _ROOMY},
        {"window": "day", "max": _ROOMY, "per_domain": True},
        {"window": "month", "max": _ROOMY},
        {"window": "lifetime", "max": _ROOMY},
    ],
}


def run(scratch: Path, report: Report) -> None:
    million = gates.copy_of(gates.million(scratch), scratch / "full-million")
    ledgers = {
        "The plain policy": gates.prepare(scratch / "plain", 1),
        "Five limits, 500 domains and an account cap": gates.prepare(scratch / "full", 1),
        "The same, with a million entries in its windows": million,
    }
    with ExitStack() as stack:
        serving = [stack.enter_context(gates.serve(each)) for each in ledgers.values()]
        for gate in serving[1:]:
            gate.owner.set_policy("a0", **FULL_POLICY)
            gate.owner.set_account_policy(currency="USD", daily_max=_ROOMY)
        plain, full, aged = loads = wrk.in_turns([each.drive for each in serving], 64, seconds=3)
    for label, load in zip(ledgers, loads, strict=True):
        report.figure(label, str(load))
    report.at_least("The full policy, against the plain one", full.per_s / plain.per_s, 0.7, "x")
    report.at_least("With a million entries, against none", aged.per_s / full.per_s, 0.9, "x")
