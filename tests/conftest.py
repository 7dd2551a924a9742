import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from tests.support.gates import ProcessGate, ThreadGate
from tests.support.postgres import INITDB, Postgres
from tests.support.tools import require

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("SPENDGATE_")]:
        monkeypatch.delenv(name)
    # The x402 tests import py_ecc, which raises it so high that deep JSON overflows the C stack.
    sys.setrecursionlimit(1000)
    # On a busy machine a stop would leave out what is collectable.
    monkeypatch.setattr("policy_service.gate.admin.stops.COLLECTABLE_WAIT_S", 30)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def postgres():
    with Postgres(require("PostgreSQL", *INITDB)) as server:
        yield server


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def new_database(request):
    """Runs a test on each kind of database. Call it for a `database_url`."""
    if request.param == "sqlite":
        return lambda: None
    return request.getfixturevalue("postgres").new_database


@pytest.fixture(scope="session")
def shared_gate(tmp_path_factory):
    with ThreadGate(tmp_path_factory.mktemp("gate")) as gate:
        yield gate


@pytest.fixture
def gate(shared_gate):
    """A real server that many tests share, each with accounts of its own."""
    yield shared_gate
    shared_gate.clock.set(None)


@pytest.fixture
def clock(gate):
    return gate.clock


@pytest.fixture
def account(gate):
    return gate.new_account()


@pytest.fixture
def agent(account):
    """Capped at $1 a purchase and $5 a day, on api.example.com."""
    return account.agent("shopper")


@pytest.fixture
def own_gate(tmp_path):
    """A server for one test, which may stop and start it."""
    with ThreadGate(tmp_path / "gate") as gate:
        yield gate


@pytest.fixture
def gate_process(tmp_path):
    with ProcessGate(tmp_path / "gate") as gate:
        yield gate


@pytest.fixture
def anyio_backend():
    return "asyncio"
