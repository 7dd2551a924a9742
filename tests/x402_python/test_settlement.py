import threading
import time

import pytest

from spendgate.x402 import _link
from tests.sdk.middleman import hang_up, relay
from tests.x402_python.market import TRANSACTION, encoded


def test_a_settlement_is_recorded(buyer, seller):
    buyer.buy(seller.url)
    (decision,) = buyer.decisions()
    assert (decision.settlement.success, decision.settlement.transaction) == (True, TRANSACTION)


@pytest.mark.parametrize("transaction", ["", "not a hash"])
def test_x9_a_payment_counts_though_the_seller_reports_failure(buyer, seller, transaction):
    said = {"success": False, "transaction": transaction, "errorReason": "pending\0"}
    seller.settlement = encoded(said)
    buyer.buy(seller.url)
    (decision,) = buyer.decisions()
    assert (decision.settlement.success, decision.settlement.error_reason) == (False, "pending")
    assert (buyer.signatures(seller), buyer.spent()) == (1, 1)


@pytest.mark.parametrize("header", ["not base64!", encoded([]), encoded({"success": "yes"})])
def test_an_unreadable_settlement_does_not_fail_the_purchase(buyer, seller, caplog, header):
    seller.settlement = header
    assert buyer.buy(seller.url).json() == "goods"
    assert buyer.decisions()[0].settlement is None
    assert "was not reported" in caplog.text


def test_a_report_neither_holds_up_the_purchase_nor_fails_it(buyer, seller, middleman, caplog):
    served, waits = threading.Event(), []

    def fail_once_served(exchange):
        waits.append(served.wait(10))
        hang_up(exchange)

    middleman.script = [relay, relay, fail_once_served]
    buyer.gate = buyer.connect(middleman.url, timeout_s=30)
    assert buyer.buy(seller.url).json() == "goods"
    served.set()
    assert buyer.decisions()[0].settlement is None
    assert waits == [True]
    assert "was not reported" in caplog.text


@pytest.mark.parametrize("version", [2])
def test_purchases_that_end_together_share_the_reporter_that_close_waits_for(
    buyer, seller, monkeypatch
):
    made = []

    class SlowToStart(_link.Reporter):
        def __init__(self, gate):
            made.append(self)
            time.sleep(0.1)  # as when it loads certificates
            super().__init__(gate)

    monkeypatch.setattr(_link, "Reporter", SlowToStart)
    buyer.library.buy_at_once(buyer.client, [seller.url] * 5)
    assert [each.settlement.success for each in buyer.decisions()] == [True] * 5
    assert len(made) == 1
