import asyncio
from contextlib import ExitStack
from functools import cached_property

import pytest
from x402.mechanisms.evm.exact import register_exact_evm_client

from spendgate import SpendDenied
from tests.sdk.middleman import Middleman
from tests.x402_python.buyers import WithHttpx, WithRequests
from tests.x402_python.market import Seller, Wallet


class Buyer:
    """An agent capped at $1 a purchase and $5 a day on 127.0.0.1, with a wallet and a client."""

    def __init__(self, library, account, closing):
        self.library, self.closing, self.wallet = library, closing, Wallet()
        self.agent = account.agent(allowed_domains=["127.0.0.1"])

    @cached_property
    def gate(self):
        return self.connect(self.agent.account.gate.url)

    @cached_property
    def client(self):
        return self.guarded(self.wallet)

    def connect(self, url, key=None, **options):
        return self.kept(self.library.Gate(url, key or self.agent.key, retries=0, **options))

    def guarded(self, wallet):
        return self.kept(self.library.guarded(wallet, self.gate))

    def kept(self, client):
        self.closing.callback(self.library.close, client)
        return client

    def payer(self, **options):
        return register_exact_evm_client(self.library.Payer(), self.wallet, **options)

    def allow(self, **policy):
        self.agent.account.owner.change_policy(self.agent.id, **policy)

    def buy(self, url, **options):
        return self.library.buy(self.client, url, **options)

    def denied(self, url):
        with pytest.raises(SpendDenied) as raised:
            self.buy(url)
        return raised.value

    def signatures(self, seller):
        assert len(self.wallet.signed) == len(seller.payments)
        return len(seller.payments)

    def spent(self):
        return float(self.agent.sdk().budget().spent)

    def decisions(self):
        """It closes the client first, which waits for its reports."""
        self.library.close(self.client)
        return list(self.agent.account.owner.decisions(order="oldest"))


@pytest.fixture(params=["requests", "httpx"])
def library(request):
    with asyncio.Runner() as runner:
        yield WithRequests() if request.param == "requests" else WithHttpx(runner)


@pytest.fixture
def buyer(library, account):
    with ExitStack() as closing:
        yield Buyer(library, account, closing)


@pytest.fixture(params=[1, 2], ids=["v1", "v2"])
def version(request):
    return request.param


@pytest.fixture
def seller(version):
    with Seller(version) as server:
        yield server


@pytest.fixture
def other_seller(version):
    with Seller(version) as server:
        yield server


@pytest.fixture
def middleman(gate):
    with Middleman(gate) as server:
        yield server
