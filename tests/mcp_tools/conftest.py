from contextlib import ExitStack

import pytest
from anyio.from_thread import start_blocking_portal

from tests.mcp_tools.clients import Session, over_http, over_stdio


@pytest.fixture
def enter():
    """Opens a client for the length of the test."""
    with start_blocking_portal() as portal, ExitStack() as closing:
        yield lambda client: Session(
            portal, closing.enter_context(portal.wrap_async_context_manager(client))
        )


@pytest.fixture(params=["http", "stdio"])
def connect(request, enter, gate):
    def connect(key, mode="auto"):
        if request.param == "http":
            return enter(over_http(gate.url, key, mode))
        variable = f"SPENDGATE_{key.split('_')[1].upper()}_KEY"
        return enter(over_stdio(mode=mode, SPENDGATE_URL=gate.url, **{variable: key}))

    return connect
