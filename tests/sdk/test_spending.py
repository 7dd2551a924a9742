import asyncio
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal, localcontext

import pytest

from spendgate import AsyncGate, InvalidInput, Receipt, RequestRefused, SpendDenied
from tests.support.gates import PURCHASE


def test_an_allow_is_a_receipt_that_is_in_the_ledger(connect, gate, account, agent):
    receipt = connect(gate.url, agent.key).authorize_spend(**PURCHASE, memo="a search")
    assert (receipt.amount, receipt.currency, receipt.domain) == (1, "USD", "api.example.com")
    assert (receipt.remaining, receipt.policy_version, receipt.retry_at) == (4, 1, None)
    recorded = account.owner.decision(receipt.receipt_id)
    assert (recorded.receipt, recorded.expires_at) == (receipt.jws, receipt.expires_at)
    assert recorded.memo == "a search"


def test_each_payment_has_its_own_key_so_a_loop_ends_in_spend_denied(client, middleman):
    for _ in range(5):
        client.authorize_spend(**PURCHASE)
    with pytest.raises(SpendDenied, match=r"daily cap.*It could pass at") as raised:
        client.authorize_spend(**PURCHASE)
    assert raised.value.codes == ["daily_cap_exceeded"]
    assert raised.value.retry_at.timestamp() == raised.value.receipt.claims["retry_at"]
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)
    assert len({json.loads(body)["idempotency_key"] for _, body in middleman.seen}) == 6
    with pytest.raises(TypeError):
        client.authorize_spend(**PURCHASE, idempotency_key="mine")


def test_a_deny_carries_every_reason(client):
    with pytest.raises(SpendDenied, match="Waiting will not help") as raised:
        client.authorize_spend(domain="other.example", amount=2, currency="USD")
    assert raised.value.codes == ["domain_not_allowed", "per_tx_cap_exceeded"]
    assert raised.value.retry_at is None


def test_an_amount_of_any_type_is_asked_for_exactly(client):
    for given, counted in [
        ({"amount": 1}, "1"),
        ({"amount": 0.1}, "0.1"),
        ({"amount": 1e-7}, "0.000001"),
        ({"amount": Decimal("0.123456")}, "0.123456"),
        ({"amount": Decimal("1e-999999")}, "0.000001"),
        ({"amount_minor": 25}, "0.25"),
    ]:
        with localcontext(prec=2):
            receipt = client.authorize_spend(domain="api.example.com", currency="usd", **given)
        assert receipt.amount == Decimal(counted)


def test_a_bad_argument_is_named_and_nothing_is_sent(client, middleman):
    for field, value in [
        ("amount", 0),
        ("amount", -1),
        ("amount", True),
        ("amount", None),
        ("amount", float("nan")),
        ("amount", float("inf")),
        ("amount", Decimal("sNaN")),
        ("currency", "dollars"),
        ("url", None),
        ("url", "https://api.example.com@other.example/"),
        ("memo", "m" * 1001),
        ("memo", "\ud800"),
    ]:
        with pytest.raises(InvalidInput, match=f"^{field}: "):
            client.authorize_spend(**PURCHASE | {field: value})
    assert middleman.seen == []


def test_a_refusal_is_raised_and_not_retried(connect, middleman, account, public_key):
    for key, status in [("sg_agent_mistyped", 401), (account.owner_key, 403)]:
        with pytest.raises(RequestRefused) as raised:
            connect(middleman.url, key, public_key=public_key).authorize_spend(**PURCHASE)
        assert raised.value.status == status
        assert key not in str(raised.value)
    assert len(middleman.seen) == 2


def test_an_agent_reads_its_budget_and_freezes_itself_for_any_reason(client, account):
    client.authorize_spend(**PURCHASE)
    assert (client.budget().remaining, client.budget().state) == ("4.00", "active")
    assert client.freeze_self("Traceback\x00\ud800" + "x" * 5000).state == "frozen"
    assert account.owner.credential("shopper").stop.reason.startswith("Traceback")
    with pytest.raises(SpendDenied, match="credential_frozen"):
        client.authorize_spend(**PURCHASE)


def test_threads_may_share_a_client(agent):
    client = agent.sdk()
    with ThreadPoolExecutor(12) as threads:
        calls = [threads.submit(client.authorize_spend, **PURCHASE) for _ in range(12)]
    outcomes = [type(call.exception() or call.result()) for call in calls]
    assert (outcomes.count(Receipt), outcomes.count(SpendDenied)) == (5, 7)


def test_tasks_may_share_a_client(gate, agent):
    async def spend():
        async with AsyncGate(gate.url, agent.key) as client:
            calls = [client.authorize_spend(**PURCHASE) for _ in range(12)]
            return await asyncio.gather(*calls, return_exceptions=True)

    outcomes = [type(each) for each in asyncio.run(spend())]
    assert (outcomes.count(Receipt), outcomes.count(SpendDenied)) == (5, 7)
