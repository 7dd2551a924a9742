"""What is signed, counted both at the wallet and at the seller."""

from contextlib import ExitStack
from functools import partial

import pytest
from x402.mechanisms.evm.batch_settlement.client import BatchSettlementEvmScheme

from spendgate import GateUnavailable, InvalidReceipt, RequestRefused, SpendDenied
from spendgate.x402 import receipt_of
from tests.sdk.middleman import hang_up, relay
from tests.support.terms import TERMS
from tests.x402_python.conftest import Buyer
from tests.x402_python.market import TOKEN_DOMAIN, Wallet, deliver, option

only_version_2 = pytest.mark.parametrize("version", [2])


def test_what_is_signed_is_what_was_allowed(buyer, seller):
    response = buyer.buy(f"{seller.url}/search?q=1#top", body=b"query")
    assert response.json() == "goods"
    assert buyer.signatures(seller) == 1
    (payment,), (decision,) = seller.payments, buyer.decisions()
    signed = payment["payload"]["authorization"]
    assert (signed["value"], signed["to"], payment["body"]) == ("1000000", TERMS["payTo"], b"query")
    assert (receipt_of(response).amount, decision.path) == (1, "/search")
    assert decision.receipt_id == receipt_of(response).receipt_id


def test_50_purchases_at_once_under_a_5_dollar_cap_give_5_signatures(buyer, seller):
    results = buyer.library.buy_at_once(buyer.client, [seller.url] * 50)
    assert buyer.signatures(seller) == 5
    denials = [each.codes for each in results if isinstance(each, SpendDenied)]
    assert denials == [["daily_cap_exceeded"]] * 45
    settled = [each.receipt_id for each in buyer.decisions() if each.settlement]
    paid = [receipt_of(each).receipt_id for each in results if not isinstance(each, SpendDenied)]
    assert sorted(settled) == sorted(paid)


def test_concurrent_purchases_are_each_judged_by_their_own_url(buyer, seller):
    buyer.allow(daily_max="100")
    urls = [f"{url}/{n}" for n in range(8) for url in (seller.url, seller.unlisted_url)]
    results = buyer.library.buy_at_once(buyer.client, urls)
    assert [each.codes for each in results[1::2]] == [["domain_not_allowed"]] * 8
    assert buyer.signatures(seller) == 8
    assert all(each["host"].startswith("127.0.0.1:") for each in seller.payments)
    paths = {each.receipt_id: each.path for each in buyer.decisions()}
    judged = [paths[receipt_of(each).receipt_id] for each in results[::2]]
    assert judged == [f"/{n}" for n in range(8)]


def test_x1_the_sellers_decimals_are_ignored(buyer, seller, version):
    seller.accepts = [option(version, "1000000000", extra=TOKEN_DOMAIN | {"decimals": 12})]
    assert buyer.denied(seller.url).receipt.amount == 1000
    assert buyer.signatures(seller) == 0


def test_x2_the_sellers_declared_url_is_ignored(buyer, seller, version):
    seller.accepts = [option(version, resource=seller.url)]
    seller.declares = {"resource": {"url": seller.url}}
    assert buyer.denied(seller.unlisted_url).codes == ["domain_not_allowed"]
    assert buyer.signatures(seller) == 0


def test_x3_a_redirect_to_an_unlisted_host_is_denied(buyer, seller, other_seller):
    other_seller.moved_to = seller.unlisted_url
    assert buyer.denied(other_seller.url).codes == ["domain_not_allowed"]
    assert buyer.signatures(seller) == 0


def test_a_payment_goes_to_the_host_that_was_judged(buyer, seller, other_seller):
    other_seller.moved_to = seller.url
    assert buyer.buy(other_seller.unlisted_url).status_code == 200
    assert (buyer.signatures(seller), other_seller.payments) == (1, [])


def test_a_redirect_after_payment_carries_no_signature_and_earns_none(buyer, seller, other_seller):
    seller.when_paid = [partial(deliver, status=307, location=other_seller.url)] * 2
    send = buyer.library.prepared(buyer.client, seller.url)
    for purchases in (1, 2):  # the same request, sent again, is a new purchase
        response = send()
        assert (response.status_code, other_seller.payments) == (402, [])
        assert (buyer.signatures(seller), receipt_of(response).amount) == (purchases, 1)


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        pytest.param({"price": "10000", "asset": "0x" + "2" * 40}, "unknown_asset", id="X4"),
        pytest.param({"price": "-1"}, "invalid_terms", id="negative"),
        pytest.param({"price": "\u0661\u0660"}, "invalid_terms", id="arabic-digits"),
        pytest.param({"maxTimeoutSeconds": 315_360_000}, "validity_too_long", id="ten-years"),
    ],
)
def test_bad_terms_are_denied(buyer, seller, version, changes, code):
    seller.accepts = [option(version, **changes)]
    assert buyer.denied(seller.url).codes == [code]
    assert buyer.signatures(seller) == 0


def test_a_validity_of_zero_does_not_get_round_the_limit(buyer, seller, version):
    """x402 reads it as ten minutes in version 1, and an hour in version 2."""
    buyer.allow(max_validity_s=300)
    seller.accepts = [option(version, maxTimeoutSeconds=0)]
    buyer.denied(seller.url)
    assert buyer.signatures(seller) == 0


def test_x6_the_option_that_the_wallet_selects_is_judged(buyer, seller, version):
    lacking = "solana" if version == 1 else "solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp"
    seller.accepts = [option(version, "10000", network=lacking), option(version, "5000000")]
    denial = buyer.denied(seller.url)
    assert (denial.codes, denial.receipt.amount) == (["per_tx_cap_exceeded"], 5)
    assert buyer.signatures(seller) == 0


def test_x7_the_version_picks_the_price_field(buyer, seller, version):
    other_field = "amount" if version == 1 else "maxAmountRequired"
    seller.accepts = [option(version, "", **{other_field: "10000"})]
    assert buyer.denied(seller.url).codes == ["invalid_terms"]
    assert buyer.signatures(seller) == 0


def test_x8_trying_again_after_a_lost_reply_signs_twice_and_counts_twice(buyer, seller):
    seller.when_paid = [hang_up]
    with pytest.raises(buyer.library.PaymentError):
        buyer.buy(seller.url)
    assert buyer.buy(seller.url).status_code == 200
    assert (buyer.signatures(seller), buyer.spent()) == (2, 2)


def test_x9_a_payment_counts_though_the_seller_never_answers_it(buyer, seller):
    seller.when_paid = [lambda _: seller.closed.wait(30)]
    with pytest.raises(buyer.library.PaymentError) as raised:
        buyer.buy(seller.url, timeout=0.5)
    assert type(raised.value.__cause__).__name__ == "ReadTimeout"
    assert (buyer.signatures(seller), buyer.spent()) == (1, 1)


@only_version_2
def test_x10_a_deposit_is_denied(buyer, seller):
    payer = buyer.payer().register(TERMS["network"], BatchSettlementEvmScheme(buyer.wallet))
    buyer.client = buyer.guarded(payer)
    extra = TOKEN_DOMAIN | {"minDeposit": "900000000"}
    seller.accepts = [option(2, "10000", scheme="batch-settlement", extra=extra)]
    assert buyer.denied(seller.url).codes == ["unsupported_scheme"]
    assert buyer.signatures(seller) == 0


@only_version_2
def test_x11_upto_counts_its_ceiling(buyer, seller):
    upto = {"scheme": "upto", "extra": TOKEN_DOMAIN | {"facilitatorAddress": TERMS["payTo"]}}
    seller.accepts = [option(2, "5000000", **upto)]
    assert buyer.denied(seller.url).codes == ["per_tx_cap_exceeded"]
    assert buyer.signatures(seller) == 0
    seller.accepts = [option(2, **upto)]
    buyer.buy(seller.url)
    assert (buyer.signatures(seller), buyer.spent()) == (1, 1)


def test_x14_the_x402_default_of_a_dollar_does_not_overrule_the_policy(buyer, seller, version):
    buyer.allow(per_tx_max="5")
    seller.accepts = [option(version, "2000000")]
    buyer.buy(seller.url)
    assert (buyer.signatures(seller), buyer.spent()) == (1, 2)


@only_version_2
def test_a_token_that_the_owner_lists_is_paid(buyer, seller, account):
    token = "0x" + "3" * 40
    account.owner.set_asset(TERMS["network"], token, currency="USD", decimals=18)
    seller.accepts = [option(2, str(10**16), asset=token)]
    buyer.buy(seller.url)
    assert (buyer.signatures(seller), buyer.spent()) == (1, 0.01)


class ApprovingWallet(Wallet):
    """It can sign transactions, and says that its chain has seen none."""

    approvals = 0

    def sign_transaction(self, tx):
        self.approvals += 1
        return "0x02"

    def get_transaction_count(self, address):
        return 0

    def estimate_fees_per_gas(self):
        return 1, 1


@only_version_2
@pytest.mark.parametrize("scheme", ["exact", "upto"])
def test_an_unlimited_token_approval_is_not_signed(buyer, seller, library, scheme):
    buyer.wallet = ApprovingWallet()
    extra = {"assetTransferMethod": "permit2", "facilitatorAddress": TERMS["payTo"]}
    seller.declares = {"extensions": {"erc20ApprovalGasSponsoring": {"info": {}, "schema": {}}}}
    seller.accepts = [option(2, scheme=scheme, extra=extra)]
    buyer.buy(seller.url)
    assert (buyer.signatures(seller), buyer.wallet.approvals) == (1, 0)

    seller.accepts = [option(2, extra=extra)]
    library.buy(buyer.kept(library.unguarded(buyer.payer())), seller.url)
    assert buyer.wallet.approvals == 1  # what x402 does without the guard


def test_nothing_is_signed_after_a_freeze(buyer, seller, account):
    buyer.buy(seller.url)
    account.owner.freeze()
    assert buyer.denied(seller.url).codes == ["account_frozen"]
    assert buyer.signatures(seller) == 1


def test_nothing_is_signed_once_the_gate_has_stopped(library, own_gate, seller):
    with ExitStack() as closing:
        buyer = Buyer(library, own_gate.first_account(), closing)
        buyer.buy(seller.url)
        own_gate.stop()
        with pytest.raises(GateUnavailable):
            buyer.buy(seller.url)
    assert buyer.signatures(seller) == 1


def test_a_receipt_for_other_terms_signs_nothing(buyer, seller, middleman, version):
    buyer.gate = buyer.connect(middleman.url)
    cheaper = {"version": version, "requirements": option(version, "1")}
    middleman.script = [relay, partial(relay, x402=cheaper)]
    with pytest.raises(InvalidReceipt, match="another request"):
        buyer.buy(seller.url)
    assert buyer.signatures(seller) == 0


def test_a_receipt_from_another_key_signs_nothing(buyer, seller, gate):
    buyer.gate = buyer.connect(gate.url, public_key="11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo")
    with pytest.raises(InvalidReceipt):
        buyer.buy(seller.url)
    assert buyer.signatures(seller) == 0


def test_a_refused_key_signs_nothing(buyer, seller, account):
    buyer.gate = buyer.connect(account.gate.url, account.owner_key)
    with pytest.raises(RequestRefused):
        buyer.buy(seller.url)
    assert buyer.signatures(seller) == 0
