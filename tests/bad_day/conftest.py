"""The promises on a bad day, seen only from outside, on both databases."""

import pytest

from tests.bad_day.helpers import ALERTING, NOON_S
from tests.mcp_tools.conftest import connect, enter  # noqa: F401
from tests.support.gates import ThreadGate
from tests.support.receiver import Receiver


@pytest.fixture(scope="package")
def shared_gate(tmp_path_factory, new_database):
    with ThreadGate(tmp_path_factory.mktemp("gate"), ALERTING, new_database()) as gate:
        yield gate


@pytest.fixture
def own_gate(tmp_path, new_database):
    """Its clock stands at noon until the test moves it."""
    gate = ThreadGate(tmp_path / "gate", ALERTING, new_database())
    gate.clock.set(NOON_S)
    with gate:
        yield gate


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        receiver.socket.listen(256)  # so that a burst arrives in the order that it was sent
        yield receiver
