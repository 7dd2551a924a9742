import pytest

from tests.transport.serving import LOOPS, Served


@pytest.fixture(params=LOOPS)
def served(request):
    """The transport in front of a small application, on each kind of event loop."""
    with Served(loop=request.param) as running:
        yield running


@pytest.fixture
def wire(served):
    with served.connect() as opened:
        yield opened


@pytest.fixture
def shorten(monkeypatch):
    """Sets one of a connection's time limits to a tenth of a second."""
    return lambda name: monkeypatch.setattr(f"policy_service.api.transport.connection.{name}", 0.1)


@pytest.fixture(autouse=True)
def frequent_sweeps(monkeypatch):
    monkeypatch.setattr("policy_service.api.transport.server.SWEEP_EVERY_S", 0.02)
