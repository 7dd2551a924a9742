"""The yardstick: Open Policy Agent, signing decisions and storing nothing."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx2

from benchmarks import gates, wrk
from spendgate import jws


@contextmanager
def serve(scratch: Path, prepared: gates.Prepared) -> Iterator[Callable[[int, int], wrk.Load]]:
    """OPA with as many agents as `prepared`. Yields a function of connections and seconds."""
    agent = {
        "frozen": False,
        "purchase_cap": 100,
        "daily_cap": 100_000_000,
        "spent": 0,
        "domains": ["api.example.com"],
    }
    agents = {f"a{number}": agent for number in range(len(prepared.agent_keys))}
    signing_key = json.loads(prepared.folder.signing_key.read_bytes())
    data = scratch / "opa.json"
    data.write_text(json.dumps({"agents": agents, "signing_key": signing_key}))
    bodies = [
        {"input": {"agent": name, **gates.PURCHASE, "idempotency_key": wrk.NEW_KEY}}
        for name in agents
    ]
    requests = wrk.write_requests(
        scratch / "opa.tsv", zip(prepared.agent_keys, bodies, strict=True)
    )
    address = f"127.0.0.1:{gates.free_port()}"
    url = f"http://{address}/v1/data/yardstick/receipt"
    command = [wrk.tool("opa", "conda-forge: opa"), "run", "--server", "--addr", address]
    command += ["--skip-version-check", "--log-level", "error"]
    with gates.running([*command, str(Path(__file__).with_name("yardstick.rego")), str(data)]):
        with httpx2.Client(transport=httpx2.HTTPTransport(retries=6), trust_env=False) as client:
            token = client.post(url, json=bodies[0]).json()["result"]
        # OPA answers 200 even when a rule is undefined, which would be far less work.
        if jws.unverified_claims(token)["allow"] is not True:
            raise RuntimeError("OPA did not sign an allow")
        yield partial(wrk.drive, url, requests)
