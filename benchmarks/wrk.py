"""Driving a server on this machine with wrk."""

import json
import secrets
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

NEW_KEY = "%s"
"""Stands in a body for a new idempotency key."""


class Load(NamedTuple):
    replies: int
    per_s: float
    median_ms: float
    p99_ms: float

    def __str__(self) -> str:
        return f"{self.per_s:,.0f}/s, median {self.median_ms:.2f} ms, p99 {self.p99_ms:.2f} ms"


def tool(name: str, source: str) -> str:
    return shutil.which(name) or sys.exit(f"This benchmark needs {name} on the PATH ({source}).")


def write_requests(path: Path, requests: Iterable[tuple[str, object]]) -> Path:
    """Each request is a bearer key and a JSON body."""
    path.write_text("".join(f"{key}\t{json.dumps(body)}\n" for key, body in requests))
    return path


def drive(
    url: str, requests: Path, connections: int, seconds: int, *, all_allowed: bool = True
) -> Load:
    script = Path(__file__).with_name("wrk.lua")
    command = [tool("wrk", "Debian: wrk"), "-t1", f"-c{connections}", f"-d{seconds}s"]
    command += ["--timeout", "10s", "-s", str(script), url, "--", str(requests)]
    output = subprocess.check_output([*command, secrets.token_hex(8)], text=True)
    replies, duration_us, median_us, p99_us, refused, broken = map(int, output.split()[-6:])
    if (all_allowed and (refused or broken)) or not replies:
        raise RuntimeError(f"{url}: {refused} replies were not 2xx, and {broken} never came")
    return Load(replies, replies / duration_us * 1e6, median_us / 1000, p99_us / 1000)


def in_turns(
    drivers: Sequence[Callable[[int, int], Load]], connections: int, seconds: int = 5
) -> list[Load]:
    """Each driver's median over three rounds, after a warm-up. Turns even out a noisy machine."""
    for driver in drivers:
        driver(connections, 2)
    rounds = [[driver(connections, seconds) for driver in drivers] for _ in range(3)]
    return [_middle(loads) for loads in zip(*rounds, strict=True)]


def _middle(loads: Sequence[Load]) -> Load:
    replies, *others = zip(*loads, strict=True)
    return Load(sum(replies), *map(statistics.median, others))
