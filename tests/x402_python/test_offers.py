"""The choice among offers. The TypeScript guard's tests read the same table."""

import json
from decimal import Decimal

import pytest
from pydantic.alias_generators import to_snake
from x402.mechanisms.evm.exact import register_exact_evm_client

from spendgate import SpendDenied
from tests.support.shared import REPOSITORY
from tests.support.terms import TERMS
from tests.x402_python.market import option

TABLE = json.loads(
    (REPOSITORY / "tests" / "support" / "x402_offers.json").read_text(),
    object_pairs_hook=lambda pairs: {k if " " in k else to_snake(k): v for k, v in pairs},
)
TOKENS = TABLE["tokens"] | {"usdc": TERMS["asset"]}
POLICIES = {
    "reversed": lambda _, offers: offers[::-1],
    "added": lambda _, offers: [each for each in offers if each.asset == TOKENS["added"]],
}
SELECTORS = {
    "last": lambda _, offers: offers[-1],
    "added": lambda version, offers: POLICIES["added"](version, offers)[0],
}


def terms(version, offer):
    dollars, token = offer.split()
    return option(version, str(int(Decimal(dollars) * 10**6)), asset=TOKENS[token])


def payer_for(buyer, network, case, signed):
    payer = buyer.library.Payer(SELECTORS.get(case.get("selector")))
    if "policy" in case:
        payer.register_policy(POLICIES[case["policy"]])
    if (controls := case.get("controls")) and type(controls.get("allowed_assets")) is list:
        listed = controls["allowed_assets"]
        assets = [each | {"network": network, "asset": TOKENS[each["asset"]]} for each in listed]
        controls = controls | {"allowed_assets": assets}
    if controls is not None:
        payer.set_spend_controls(controls)
    payer.on_after_payment_creation(lambda context: signed.append(context.selected_requirements))
    return register_exact_evm_client(payer, buyer.wallet)


@pytest.mark.parametrize("case", TABLE["cases"].values(), ids=TABLE["cases"])
def test_the_choice_among_offers(buyer, seller, account, version, case):
    account.owner.set_asset(TERMS["network"], TOKENS["added"], currency="USD", decimals=6)
    buyer.allow(per_tx_max="10", daily_max="1000")
    seller.accepts = [terms(version, offer) for offer in case["offers"]]

    def outcome(make_client):
        signed = []
        payer = payer_for(buyer, option(version)["network"], case, signed)
        try:
            buyer.library.buy(buyer.kept(make_client(payer)), seller.url)
        except SpendDenied as denied:
            return " ".join(denied.codes)
        except buyer.library.PaymentError:
            return None
        (paid,) = signed
        token = next(name for name, address in TOKENS.items() if address == paid.asset)
        return f"{Decimal(paid.get_amount()) / 10**6} {token}"

    outcomes = [outcome(buyer.library.unguarded), outcome(buyer.guarded)]
    assert outcomes == [case["plain"], case["guarded"]]
    assert case["plain"] in (None, case["guarded"])
    assert buyer.signatures(seller) == sum(each in case["offers"] for each in outcomes)
