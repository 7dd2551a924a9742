"""What several of these tests ask of a gate."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from ipaddress import ip_network

import psycopg

from policy_service.settings import Settings
from tests.api.checks import ledger, ok, unix_s
from tests.cli.running import invoke

ALERTING = Settings((ip_network("127.0.0.1"),))
NOON_S = unix_s("2027-03-10T12:00:00Z")
MICRO = "0.000001"


def command(gate, *args, **variables):
    return invoke(*args, "--data-dir", gate.folder.path, **variables)


def entries_of_kind(account, kind):
    return [entry for entry in ledger(account) if entry["kind"] == kind]


def alerts_raised(account):
    """The types of the account's alerts, oldest first."""
    return [each.type for each in account.owner.alert_deliveries()][::-1]


def start_run(agent, label="nightly"):
    reply = agent.call("POST", "/v1/runs", json={"label": label, "remote_control": True})
    return reply.raise_for_status().json()["run_id"]


def report(agent, run_id, **fields):
    return ok(agent.call("POST", f"/v1/runs/{run_id}/report", json=fields))


def orders(agent, run_id):
    return ok(agent.call("GET", f"/v1/runs/{run_id}/orders"))["order"]


def trip_runs(agent, count):
    """Each run meets a limit under a label of its own."""
    for number in range(count):
        report(agent, start_run(agent, f"job {number}"), tripped="guard_max_runtime")


def many(count, act):
    """The results of `act(number)`, called from a few threads so that commits are shared."""
    with ThreadPoolExecutor(8) as threads:
        return list(threads.map(act, range(count)))


def database_of(gate):
    """A connection of the test's own to the gate's database."""
    if url := gate.folder.given.database_url:
        return closing(psycopg.connect(url))
    return closing(sqlite3.connect(gate.folder.path / "spendgate.db"))


@contextmanager
def long_read(gate):
    """While it lasts, SQLite can neither empty nor reuse its log."""
    with database_of(gate) as database:
        database.execute("BEGIN")
        database.execute("SELECT count(*) FROM entries").fetchall()
        yield


def assert_audit_passes(account, folder):
    """The account's export verifies, and the gate's tables agree with its ledgers."""
    gate, export, keys = account.gate, folder / "export", folder / "jwks.json"
    keys.write_text(gate.http.get("/.well-known/jwks.json").text)
    for ran in (
        command(gate, "audit", "export", "--out", export, SPENDGATE_OWNER_KEY=account.owner_key),
        invoke("audit", "verify", export, "--keys", keys),
        command(gate, "check"),
    ):
        assert ran.code == 0, ran.out + ran.err
