"""An owner's word on one purchase, counted at the wallet and at the seller."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.receiver import eventually
from tests.support.terms import TERMS
from tests.x402_python.market import option

CENT, OTHER_PAYEE = "10000", "0x" + "2" * 40


def signed_terms(seller):
    signed = (each["payload"]["authorization"] for each in seller.payments)
    return [(each["value"], each["to"]) for each in signed]


@pytest.mark.parametrize("changes", [{"price": "500000"}, {"price": CENT, "payTo": OTHER_PAYEE}])
def test_x12_an_approval_does_not_cover_the_next_challenge(
    buyer, seller, version, account, changes
):
    buyer.allow(approval_above="0.005")
    approved, changed = option(version, CENT), option(version, **changes)
    seller.accepts = [approved]
    approval_id = account.owner.approve(buyer.denied(seller.url).approval_id).approval_id
    seller.accepts = [changed]
    denied = buyer.denied(seller.url)
    assert (denied.codes, buyer.signatures(seller)) == (["approval_required"], 0)
    assert denied.approval_id != approval_id
    seller.accepts = [approved]
    buyer.buy(seller.url)
    assert buyer.denied(seller.url).codes == ["approval_required"]
    assert (buyer.signatures(seller), signed_terms(seller)) == (1, [(CENT, TERMS["payTo"])])


@pytest.mark.parametrize("answer", ["approve", "reject"])
def test_x12_a_client_waits_and_signs_only_what_was_approved(
    buyer, seller, version, account, answer
):
    buyer.allow(approval_above="0.005")
    buyer.gate = buyer.connect(account.gate.url, approval_wait_s=30)
    seller.accepts = [option(version, CENT)]

    def answer_after_the_seller_changes_its_terms():
        (waiting,) = eventually(lambda: list(account.owner.approvals()))
        signed_early = len(buyer.wallet.signed)
        seller.accepts = [option(version, "500000", payTo=OTHER_PAYEE)]
        getattr(account.owner, answer)(waiting.approval_id)
        return signed_early

    with ThreadPoolExecutor(1) as beside:
        answering = beside.submit(answer_after_the_seller_changes_its_terms)
        if answer == "approve":
            assert buyer.buy(seller.url).json() == "goods"
        else:
            assert buyer.denied(seller.url).codes == ["approval_rejected"]
    expected = [(CENT, TERMS["payTo"])] if answer == "approve" else []
    assert (answering.result(), buyer.signatures(seller)) == (0, len(expected))
    assert signed_terms(seller) == expected


def test_x13_an_unsigned_allow_released_twice_comes_back_once(buyer, seller, account, monkeypatch):
    def fail(*_, **__):
        raise OSError("the wallet is locked")

    buyer.allow(daily_max="2")
    buyer.buy(seller.url)
    with monkeypatch.context() as locked:
        locked.setattr(buyer.wallet, "sign_typed_data", fail)
        with pytest.raises(buyer.library.PaymentError, match="locked"):
            buyer.buy(seller.url)
    unsigned = next(account.owner.decisions(outcome="allow"))
    assert buyer.denied(seller.url).codes == ["daily_cap_exceeded"]
    assert [account.owner.release(unsigned.receipt_id).changed for _ in range(2)] == [True, False]
    assert buyer.spent() == 1
    buyer.buy(seller.url)
    assert buyer.denied(seller.url).codes == ["daily_cap_exceeded"]
    assert buyer.signatures(seller) == 2
