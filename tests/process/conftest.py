import pytest

from tests.support.gates import ProcessGate


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    """One server process for the tests of a module that leave it running."""
    with ProcessGate(tmp_path_factory.mktemp("process") / "gate") as gate:
        yield gate
