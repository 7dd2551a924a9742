import pytest

from tests.audit.ledgers import Ledger
from tests.support.terms import offer

NOON_S = 1_800_014_400


@pytest.fixture(scope="package")
def honest(shared_gate):
    """Three allows of $1 under a cap of $5 a day, an x402 allow, a deny, and a calendar day."""
    shared_gate.clock.set(NOON_S)
    try:
        account = shared_gate.new_account()
        agent = account.agent("shopper")
        assert [agent.codes() for _ in range(3)] == [[], [], []]
        assert agent.codes(amount="2") == ["per_tx_cap_exceeded"]
        assert account.agent("payer").codes(**offer()) == []
        local = account.agent("local", timezone="UTC", daily_max_minor=100)
        assert local.codes(amount="0.60") == []
        return Ledger.of(account)
    finally:
        shared_gate.clock.set(None)
