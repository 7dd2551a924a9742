"""A second yardstick: agent-bouncer, a self-hosted gate that also signs and syncs."""

import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx2

from benchmarks import gates, wrk

_RULES = {
    "per_transaction_cap": "1",
    "rolling_windows": [{"amount": "1000000", "window": "24h"}],
    "merchants": {"allow": ["api.example.com"]},
}


@contextmanager
def serve(scratch: Path, agents: int) -> Iterator[Callable[[int, int], wrk.Load]]:
    """Yields a function of connections and seconds."""
    program = wrk.tool("bouncer", "PyPI: agent-bouncer==0.1.2, in an environment of its own")
    home, port = scratch / "bouncer", gates.free_port()
    command = [program, "--home", str(home)]
    subprocess.run([*command, "init"], check=True, stdout=subprocess.DEVNULL)
    policy = {"version": 1, "currency": "USD", "agents": {f"a{n}": _RULES for n in range(agents)}}
    (home / "policy.yaml").write_text(json.dumps(policy))
    purchase = {"merchant": "api.example.com", "amount": "0.01", "currency": "USD"}
    bodies = [{"agent_id": f"a{n}", **purchase, "intent_id": wrk.NEW_KEY} for n in range(agents)]
    requests = wrk.write_requests(home / "requests.tsv", (("none", body) for body in bodies))
    url = f"http://127.0.0.1:{port}/authorize"
    with gates.running([*command, "serve", "--port", str(port), "--log-level", "error"]):
        with httpx2.Client(transport=httpx2.HTTPTransport(retries=6), trust_env=False) as client:
            client.post(url, json=bodies[0], timeout=60).raise_for_status()
        yield partial(wrk.drive, url, requests)
