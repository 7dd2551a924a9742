import os
import platform
import resource
import sys
import tempfile
from pathlib import Path

from benchmarks import (
    abuses,
    audit,
    console,
    decisions,
    guard,
    history,
    interfaces,
    overload,
    postgres,
    rules,
    runs,
)
from benchmarks.report import Report

BENCHMARKS = {
    "decisions": decisions.run,
    "history": history.run,
    "interfaces": interfaces.run,
    "rules": rules.run,
    "postgres": postgres.run,
    "overload": overload.run,
    "abuses": abuses.run,
    "guard": guard.run,
    "audit": audit.run,
    "runs": runs.run,
    "console": console.run,
}


def main(names: list[str]) -> int:
    if unknown := set(names) - BENCHMARKS.keys():
        sys.exit(f"Unknown benchmark {', '.join(unknown)}. Choose from {', '.join(BENCHMARKS)}.")
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    report = Report()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # Beside the code, since /tmp may be in memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(prefix=".run-", dir=Path(__file__).parent) as scratch:
        for name in names or BENCHMARKS:
            print(f"\n{name}")
            BENCHMARKS[name](Path(scratch), report)
    return 1 if report.missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
