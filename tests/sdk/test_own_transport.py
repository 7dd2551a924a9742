"""A `transport` carries everything that is said to the gate, from any thread or event loop."""

import asyncio
import subprocess
import sys

import httpx2
import pytest

from spendgate import AgentCancelled, AsyncGate, Gate, GateUnavailable, checkpoint
from spendgate.x402 import guarded_httpx, guarded_requests
from tests.cooperative.test_runs import eventually, last_run
from tests.sdk.middleman import Middleman, stall
from tests.support.gates import clean_environment
from tests.support.postgres import free_port
from tests.support.shared import REPOSITORY
from tests.x402_python.market import Seller, Wallet


class Tunnel:
    """The only way to the gate: nothing listens at the address that the SDK is given."""

    def __init__(self, gate_url):
        super().__init__()
        self.url, self.port = f"http://127.0.0.1:{free_port()}", httpx2.URL(gate_url).port
        self.events = []

    def redirected(self, request):
        self.events.append(request.url.path)
        request.url = request.url.copy_with(port=self.port)
        return request


class SyncTunnel(Tunnel, httpx2.HTTPTransport):
    def handle_request(self, request):
        return super().handle_request(self.redirected(request))

    def close(self):
        self.events.append("closed")
        super().close()


class AsyncTunnel(Tunnel, httpx2.AsyncHTTPTransport):
    async def handle_async_request(self, request):
        return await super().handle_async_request(self.redirected(request))

    async def aclose(self):
        self.events.append("closed")
        await super().aclose()


@pytest.fixture
def agent(account):
    return account.agent(allowed_domains=["127.0.0.1"])


@pytest.fixture
def seller():
    with Seller(2) as server:
        yield server


def settled(account):
    return [each.settlement and each.settlement.success for each in account.owner.decisions()]


def test_settlements_use_it_and_the_last_user_closes_it(gate, account, agent, seller):
    tunnel = SyncTunnel(gate.url)
    sdk = Gate(tunnel.url, agent.key, transport=tunnel)
    with guarded_requests(Wallet(), sdk) as session:
        session.get(seller.url)
    assert "closed" not in tunnel.events
    with guarded_requests(Wallet(), sdk) as session, sdk:
        session.get(seller.url)
    assert settled(account) == [True, True]
    assert tunnel.events.index("closed") == len(tunnel.events) - 1


def test_async_settlements_use_it_and_outlive_the_gate(gate, account, agent, seller):
    tunnel = AsyncTunnel(gate.url)
    sdk = AsyncGate(tunnel.url, agent.key, transport=tunnel)
    client = guarded_httpx(Wallet(), sdk)

    async def buy():
        async with client, sdk:
            await asyncio.gather(*(client.get(seller.url) for _ in range(5)))

    asyncio.run(buy())
    assert settled(account) == [True] * 5
    assert tunnel.events.index("closed") == len(tunnel.events) - 1


AT_EXIT = """
import asyncio, sys
from spendgate import AsyncGate
from spendgate.x402 import guarded_httpx
from tests.sdk.test_own_transport import AsyncTunnel
from tests.x402_python.market import Wallet

class Late(AsyncTunnel):
    async def handle_async_request(self, request):
        if request.url.path == "/v1/settlements":
            while not exiting():
                await asyncio.sleep(0.01)
            request.url = request.url.copy_with(host="localhost")  # a new connection, by name
        return await super().handle_async_request(request)

def exiting():
    return sys.modules["concurrent.futures.thread"]._shutdown

tunnel = Late(sys.argv[1])
asyncio.run(guarded_httpx(Wallet(), AsyncGate(tunnel.url, transport=tunnel)).get(sys.argv[2]))
"""


def test_an_exit_waits_for_a_settlement_that_uses_it(gate, account, agent, seller):
    command = [sys.executable, "-c", AT_EXIT, gate.url, seller.url]
    environment = clean_environment(SPENDGATE_AGENT_KEY=agent.key)
    subprocess.run(command, cwd=REPOSITORY, env=environment, check=True, timeout=60)
    assert settled(account) == [True]


def test_an_async_run_uses_it_while_the_event_loop_is_blocked(
    gate, account, agent, clock, monkeypatch
):
    monkeypatch.setattr("spendgate._run._HEARTBEAT_S", 0.02)
    tunnel = AsyncTunnel(gate.url)

    async def main():
        async with AsyncGate(tunnel.url, agent.key, transport=tunnel) as sdk:
            with pytest.raises(AgentCancelled, match="remote_cancel"):
                async with sdk.run("nightly", outage_wait_s=0) as run:
                    checkpoint()
                    clock.advance(120)
                    eventually(lambda: last_run(account) == ("running", None))
                    account.owner.stop_run(run.id)
                    checkpoint()
            await sdk.budget()

    asyncio.run(main())
    assert tunnel.events[-2:] == ["/v1/budget", "closed"]
    assert tunnel.events.count("closed") == 1


def test_the_time_limit_holds_through_it(gate, agent):
    async def main(tunnel):
        options = {"transport": tunnel, "timeout_s": 0.1, "retries": 0}
        async with AsyncGate(tunnel.url, agent.key, **options) as sdk:
            await sdk.budget()

    with Middleman(gate) as middleman:
        middleman.script = [stall(b"HTTP/1.1 200 OK\r\ncontent-length: 900\r\n\r\n", b" ")]
        with pytest.raises(GateUnavailable, match="no full answer"):
            asyncio.run(main(AsyncTunnel(middleman.url)))
