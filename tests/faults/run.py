"""One run: traffic, faults, and then the checks."""

import json
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from math import inf
from random import Random
from typing import NamedTuple

import httpx2

from policy_service.cli.audit import export_to
from spendgate import Owner
from tests.faults import mutants
from tests.faults.checker import Checker, Violation
from tests.faults.clients import traffic
from tests.faults.history import History
from tests.faults.rigs import DECISIONS_BETWEEN_FAULTS, PostgresRig, SqliteRig
from tests.support.gates import SPENDGATE, clean_environment

_CLOCK_AHEAD = ("step_clock_forwards", "jump_a_year_and_return")


class Outcome(NamedTuple):
    faults: Counter
    seen: Counter
    violations: list[Violation]
    checkers: list[Checker]
    jwks: dict


def run(
    path,
    fault_count,
    seed,
    initdb=None,
    mutant=None,
    only=None,
    decisions_between=DECISIONS_BETWEEN_FAULTS,
):
    """On PostgreSQL if `initdb` is given. `only` names the kinds of fault to draw from."""
    history, program = History(), mutant and mutants.program(mutant)
    rig = (
        PostgresRig(path, history, fault_count, initdb, program)
        if initdb
        else SqliteRig(path, history, fault_count, program)
    )
    with rig, (path / "faults.log").open("w") as log:
        weights = {f: w for f, w in rig.faults().items() if only is None or f.__name__ in only}
        if mutant == "no_lock":  # it deadlocks, and then needs time-outs that are on time
            weights = {f: w for f, w in weights.items() if f.__name__ not in _CLOCK_AHEAD}
        plan = _plan(weights, fault_count, Random(seed))
        with traffic(rig, history, seed) as accounts:
            for number, fault in enumerate(plan):
                rig.await_decisions(decisions_between)
                print(time.strftime("%X"), number, fault.__name__, file=log, flush=True)
                fault(Random(f"{seed} fault {number}"))
            rig.await_recovery()
            rig.await_decisions(decisions_between)
        url = rig.replicas[0].url
        jwks = httpx2.get(f"{url}/.well-known/jwks.json", trust_env=False).json()
        (path / "jwks.json").write_text(json.dumps(jwks))
        checkers = [_checker(path, url, account, history, jwks) for account in accounts]
        commands = [
            _audit(path, account.name, checker)
            for account, checker in zip(accounts, checkers, strict=True)
        ]
        with ThreadPoolExecutor() as threads:
            complaints = threads.map(_complaint, [*commands, ["check", "--data-dir", rig.folder]])
            violations = [each for checker in checkers for each in checker.violations()]
            violations += [Violation(5, each) for each in complaints if each]
    faults = Counter(fault.__name__ for fault in plan)
    return Outcome(faults, sum(map(_seen, checkers), Counter()), violations, checkers, jwks)


def _plan(weights, count, random):
    """Each kind comes once before any comes again."""
    first = random.sample(list(weights), len(weights))
    return (first + random.choices(list(weights), weights.values(), k=count))[:count]


def _checker(path, url, account, history, jwks):
    export = path / f"{account.name}.ledger"
    with Owner(url, account.owner_key) as owner:
        export_to(owner, export)
    tokens = export.read_text().partition("\n\n")[0].split()
    return Checker([call for call in history.calls if call.account == account.name], tokens, jwks)


def _audit(path, name, checker):
    """The command that an auditor would run, with every receipt and the last kept checkpoint."""
    receipts, since = path / f"{name}.receipts", path / f"{name}.checkpoint"
    receipts.write_text("".join(f"{receipt}\n" for receipt in checker.receipts))
    since.write_text(checker.confirmed("checkpoint")[-1].reply)
    kept = ["--keys", path / "jwks.json", "--since", since, "--receipts", receipts]
    return ["audit", "verify", path / f"{name}.ledger", *kept]


def _complaint(arguments):
    command = [SPENDGATE, *arguments]
    done = subprocess.run(command, env=clean_environment(), capture_output=True, text=True)
    return done.returncode and f"`spendgate {arguments[0]}` says: {done.stdout}{done.stderr}"


def _seen(checker):
    decisions = [entry for entry in checker.entries if entry["kind"] == "decision"]
    reasons = Counter(f"denies for {code}" for entry in decisions for code in entry["reasons"])
    replays = sum(call.reply["replayed"] for call in checker.signed)
    return reasons + Counter(
        {
            "allows": len(checker.allows),
            "denies": sum(entry["decision"] == "deny" for entry in decisions),
            "decisions whose first reply was lost": len(decisions) - len(checker.signed) + replays,
            "replays": replays,
            "failed requests": sum(call.status in (None, 503) for call in checker.calls),
            "requests that timed out": sum(call.ended_s == inf for call in checker.calls),
            "freezes": len(checker.confirmed("freeze")),
            "revocations": len(checker.confirmed("revoke")),
            "decisions under a stop": len(checker.sent_while_stopped()),
            "policy changes": len(checker.confirmed("policy")),
            "clock adjustments": sum(e["kind"] == "clock_adjusted" for e in checker.entries),
            "freezes on a full disk": sum(call.urgent for call in checker.confirmed("freeze")),
            "checkpoints": len(checker.confirmed("checkpoint")),
        }
    )
