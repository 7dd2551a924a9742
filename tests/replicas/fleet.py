"""Several gates on one database."""

import signal
import time
from contextlib import ExitStack, contextmanager

import psycopg

from tests.api.checks import AUTHORIZE
from tests.support.gates import PURCHASE, Account

_LOCK = "SELECT 1 FROM accounts WHERE name = %s FOR UPDATE"


@contextmanager
def serving_together(gates):
    with ExitStack() as stack:
        for gate in gates:
            gate.launch()
            stack.callback(gate.stop)
        for gate in gates:
            gate.await_ready()
        yield gates


def ask(gate, agent, **fields):
    return gate.call(agent.key, "POST", AUTHORIZE, json=PURCHASE | fields)


def codes(gate, agent, **fields):
    return [reason["code"] for reason in ask(gate, agent, **fields).json()["reasons"]]


def seen_from(gate, account):
    return Account(gate, account.name, account.owner_key)


def until(condition):
    deadline_s = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.02)
    return found


@contextmanager
def holding_lock(account):
    """Yields a function that waits until a replica has queued behind the account's lock."""
    with psycopg.connect(account.gate.folder.postgres_url()) as connection:
        assert connection.execute(_LOCK, [account.name]).fetchall()
        queued = (
            "SELECT 1 FROM pg_locks "
            "WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))"
        )
        yield lambda: until(lambda: connection.execute(queued).fetchall())


@contextmanager
def paused(gate):
    gate.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        gate.process.send_signal(signal.SIGCONT)
