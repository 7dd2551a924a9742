"""The long run of the fault suite. It exits with 1 if a promise was broken."""

import argparse
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from tests.faults.clock import LIBRARIES
from tests.faults.mutants import MUTANTS
from tests.faults.run import run
from tests.support.postgres import INITDB

_MOST_SHOWN = 5


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--database", choices=["sqlite", "postgres", "both"], default="both")
    parser.add_argument("--faults", type=int, default=500, help="for each database (default: 500)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--mutant", choices=MUTANTS, help="take a safeguard out of the gate")
    options = parser.parse_args()
    initdb = next(filter(None, map(shutil.which, INITDB)), None)
    if options.faults < 0:
        parser.error("--faults must be 0 or more")
    if not LIBRARIES:
        parser.error("libfaketime is missing: apt-get install faketime")
    if options.database != "sqlite" and not initdb:
        parser.error("PostgreSQL is missing: apt-get install postgresql")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it tidies up
    databases = {"sqlite": None, "postgres": initdb}
    chosen = databases if options.database == "both" else [options.database]
    kept = [_keeps_promises(name, databases[name], options) for name in chosen]
    return 0 if all(kept) else 1


def _keeps_promises(name, initdb, options):
    path, started_s = Path(tempfile.mkdtemp(prefix="faults-")), time.monotonic()
    print(f"{name}: {options.faults} faults from seed {options.seed}, in {path}", flush=True)
    outcome = run(path, options.faults, options.seed, initdb, options.mutant)
    for counts in (outcome.faults, outcome.seen):
        print(*(f"{count:>9,}  {what}" for what, count in sorted(counts.items())), "", sep="\n")
    if options.faults and "fill_disk" not in outcome.faults:
        print("The disk was not filled. That takes the right to mount a tmpfs.")
    for promise in range(1, 6):
        details = [each.detail for each in outcome.violations if each.promise == promise]
        verdict = f"BROKEN {len(details):,} times" if details else "kept"
        print(f"Promise {promise}: {verdict}", *details[:_MOST_SHOWN], sep="\n  ")
    print(f"It took {time.monotonic() - started_s:.0f} s.", flush=True)
    if outcome.violations:
        print(f"The logs, ledgers and receipts stay in {path}.")
    else:
        shutil.rmtree(path)
    return not outcome.violations


sys.exit(main())
