"""The run supervisor: its start, what its gateway adds, and how soon a stop reaches a process."""

import http.client
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

from benchmarks import gates, postgres
from benchmarks.report import Report
from policy_service.folder import DataFolder
from spendgate import Owner
from tests.support.gates import clean_environment
from tests.support.providers import Provider, chat, chat_stream

STARTS, CALLS, STOPS, WAITING_RUNS = 9, 500, 5, 500

_LIMITS = ("--max-cost-usd", "1000", "--max-repeats", "3")
_PROMPT = [{"role": "user", "content": "word " * 800}]
_COMMAND = """
import os, signal, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
print(os.environ["OPENAI_BASE_URL"], flush=True)
signal.sigwait([signal.SIGTERM])
print(time.monotonic(), flush=True)
"""


def run(scratch: Path, report: Report) -> None:
    policy = gates.POLICY | {"daily_model_cost_max": "1000"}
    with Provider() as provider:
        local = clean_environment(**provider.variables)

        def under(gate: gates.ServingGate, prepared: gates.Prepared) -> dict[str, str]:
            return {
                **local,
                "SPENDGATE_URL": gate.url,
                "SPENDGATE_AGENT_KEY": prepared.agent_keys[0],
            }

        prepared = gates.prepare(scratch / "runs", 1, policy=policy)
        with gates.serve(prepared) as gate:
            for name, variables in (("no gate", local), ("with a gate", under(gate, prepared))):
                report.at_most(f"run -- true, {name}", _start_s(variables), 0.5, " s")
                _time_gateway(report, name, provider, variables)
            _time_stops(report, "SQLite", gate.owner, under(gate, prepared))

        with postgres.server() as server:
            url = server.new_database()
            prepared = gates.prepare(scratch / "runs-replicas", 1, database_url=url)
            copied = shutil.copytree(prepared.folder.path, scratch / "runs-other-replica")
            other = gates.Prepared(DataFolder(copied, prepared.folder.given), prepared.agent_keys)
            with gates.serve(prepared) as near, gates.serve(other) as far:
                _time_stops(report, "another replica", far.owner, under(near, prepared))


def _start_s(variables: dict[str, str]) -> float:
    def once() -> float:
        command, began_s = [gates.SPENDGATE, "run", *_LIMITS, "--", "true"], time.monotonic()
        subprocess.run(command, env=variables, check=True, stderr=subprocess.DEVNULL)
        return time.monotonic() - began_s

    return median(once() for _ in range(STARTS))


@contextmanager
def _supervised(variables: dict[str, str], *flags: str) -> Iterator[Iterator[str]]:
    """The command's lines: its base URL, and then the time at which it was told to end."""
    command = [gates.SPENDGATE, "run", *flags, "--", sys.executable, "-S", "-c", _COMMAND]
    with subprocess.Popen(
        command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        try:
            yield map(str.strip, process.stdout or ())
        finally:
            process.terminate()


def _connect(url: str) -> http.client.HTTPConnection:
    return http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)


def _time_gateway(report: Report, name: str, provider: Provider, variables: dict[str, str]) -> None:
    with _supervised(variables, *_LIMITS) as lines:
        urls = [variables["OPENAI_BASE_URL"], next(lines)]
        for stream, what in ((False, "a call"), (True, "the first streamed byte")):
            provider.answer = chat_stream() if stream else chat(model="gpt-5")
            body = json.dumps({"model": "gpt-5", "messages": _PROMPT, "stream": stream}).encode()
            with closing(_connect(urls[0])) as direct, closing(_connect(urls[1])) as through:
                pairs = [
                    (_first_byte_ms(direct, urls[0], body), _first_byte_ms(through, urls[1], body))
                    for _ in range(CALLS)
                ]
            without_ms, with_ms = map(median, zip(*pairs, strict=True))
            report.at_most(f"added to {what}, {name}", with_ms - without_ms, 2, " ms")


def _first_byte_ms(connection: http.client.HTTPConnection, url: str, body: bytes) -> float:
    began_s = time.monotonic()
    connection.request("POST", f"{urlsplit(url).path}/chat/completions", body)
    reply = connection.getresponse()
    reply.read(reply.length or 1)  # all of a plain reply
    taken_s = time.monotonic() - began_s
    rest = reply.read()
    if reply.status != 200 or b"error" in rest:
        raise RuntimeError(f"the call failed with HTTP {reply.status}")
    return taken_s * 1000


@contextmanager
def _waiting_runs(count: int, variables: dict[str, str]) -> Iterator[None]:
    """Runs of the same credential, each with a poll open, so that a freeze wakes them all."""
    headers = {
        "authorization": f"Bearer {variables['SPENDGATE_AGENT_KEY']}",
        "content-type": "application/json",
    }
    run_ids = []
    with ExitStack() as connections:
        for _ in range(count):
            gate = connections.enter_context(closing(_connect(variables["SPENDGATE_URL"])))
            gate.request("POST", "/v1/runs", '{"label": "waiting"}', headers)
            run_id = json.load(gate.getresponse())["run_id"]
            gate.request("GET", f"/v1/runs/{run_id}/orders?seen=run&wait_s=25", headers=headers)
            run_ids.append(run_id)
        yield
    with closing(_connect(variables["SPENDGATE_URL"])) as gate:
        for run_id in run_ids:  # a credential may have only so many live runs
            gate.request("POST", f"/v1/runs/{run_id}/report", '{"ended": "completed"}', headers)
            gate.getresponse().read()


def _time_stops(report: Report, name: str, owner: Owner, variables: dict[str, str]) -> None:
    def once_ms(order: str, waiting: int) -> float:
        with _waiting_runs(waiting, variables), _supervised(variables, "--remote-control") as lines:
            next(lines)
            run_id = next(iter(owner.runs())).run_id
            time.sleep(0.6)  # until the run has loaded its gateway and is waiting for orders
            ordered_s = time.monotonic()
            owner.freeze() if order == "freeze" else owner.stop_run(run_id)
            taken_s = float(next(lines)) - ordered_s
        owner.unfreeze()
        return taken_s * 1000

    for waiting in (0, WAITING_RUNS):
        for order in ("stop", "freeze"):
            slowest_ms = max(once_ms(order, waiting) for _ in range(STOPS))
            label = f"{order}, {name}, {waiting} runs waiting, slowest of {STOPS}"
            report.at_most(label, slowest_ms, 250, " ms")
