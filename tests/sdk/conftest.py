import asyncio
from contextlib import ExitStack

import pytest

from spendgate import AsyncGate, Gate
from tests.sdk.middleman import Middleman


class Awaited:
    """An `AsyncGate` with the manners of a `Gate`, so that one test serves both."""

    def __init__(self, runner, client):
        self._runner, self._client = runner, client

    def __getattr__(self, name):
        return lambda *args, **kw: self._runner.run(getattr(self._client, name)(*args, **kw))


@pytest.fixture(params=["sync", "async"])
def connect(request):
    """Takes the arguments of `Gate`."""
    with ExitStack() as closing:
        runner = closing.enter_context(asyncio.Runner())

        def connect(*args, **options):
            if request.param == "sync":
                return closing.enter_context(Gate(*args, **options))
            client = Awaited(runner, AsyncGate(*args, **options))
            closing.callback(client.aclose)
            return client

        yield connect


@pytest.fixture
def middleman(gate):
    with Middleman(gate) as server:
        yield server


@pytest.fixture
def public_key(account):
    return account.owner.key_set().keys[0].x


@pytest.fixture
def client(connect, middleman, agent, public_key):
    """The agent's client, which reaches the gate through the middleman and pins its key."""
    return connect(middleman.url, agent.key, public_key=public_key)


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("spendgate._connection._FIRST_PAUSE_S", 0.001)
