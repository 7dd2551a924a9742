"""Guarding what the user already has."""

import subprocess
import sys

import httpx
import pytest
import requests
from x402.schemas import AbortResult, RecoveredResponseResult

from spendgate import InvalidInput
from spendgate.x402 import guard
from tests.support.gates import clean_environment
from tests.test_manual import block
from tests.x402_python.buyers import WithRequests
from tests.x402_python.market import TRANSACTION, option

only_version_2 = pytest.mark.parametrize("version", [2])


@pytest.mark.parametrize("with_http_hooks", [False, True])
def test_a_client_that_is_guarded_twice_asks_once(buyer, seller, library, with_http_hooks):
    payer = library.HttpPayer(buyer.payer()) if with_http_hooks else buyer.payer()
    buyer.client = buyer.kept(library.unguarded(payer))
    assert guard(guard(buyer.client, buyer.gate), buyer.gate) is buyer.client
    buyer.buy(seller.url)
    buyer.denied(seller.unlisted_url)
    assert buyer.signatures(seller) == 1
    assert [each.decision for each in buyer.decisions()] == ["allow", "deny"]


def test_two_guarded_clients_may_share_an_x402_client(buyer, seller, library):
    payer = buyer.payer()
    for client in (buyer.guarded(payer), buyer.guarded(payer)):
        library.buy(client, seller.url)
    assert (buyer.signatures(seller), buyer.spent()) == (2, 2)


def test_a_guarded_x402_client_signs_for_no_other_caller(buyer, seller, library):
    payer = buyer.payer()
    buyer.guarded(payer)
    with pytest.raises(library.PaymentError, match="nothing was signed"):
        library.buy(buyer.kept(library.unguarded(payer)), seller.url)
    assert buyer.signatures(seller) == 0


@only_version_2
def test_a_recovery_needs_its_own_allow(buyer, seller):
    payer = buyer.payer()
    payer.on_payment_response(lambda _: RecoveredResponseResult())
    buyer.client = buyer.guarded(payer)
    buyer.allow(daily_max="3")
    buyer.buy(seller.url)
    assert (buyer.signatures(seller), buyer.spent()) == (2, 2)
    assert buyer.denied(seller.url).codes == ["daily_cap_exceeded"]
    assert (buyer.signatures(seller), buyer.spent()) == (3, 3)


@only_version_2
def test_hooks_added_later_run_before_the_gate_is_asked(buyer, seller):
    payer = buyer.payer()
    buyer.client = buyer.guarded(payer)
    payer.on_before_payment_creation(
        lambda context: setattr(context.selected_requirements, "amount", "3000000")
    )
    assert buyer.denied(seller.url).receipt.amount == 3
    payer.on_before_payment_creation(lambda _: AbortResult("not today"))
    with pytest.raises(buyer.library.PaymentError, match="not today"):
        buyer.buy(seller.url)
    assert (buyer.signatures(seller), len(buyer.decisions())) == (0, 1)


def test_a_limit_that_the_user_set_stays(buyer, seller):
    payer = buyer.payer().set_spend_controls({"max_amount_per_payment": "$0.50"})
    buyer.client = buyer.guarded(payer)
    with pytest.raises(buyer.library.PaymentError, match="max_amount_per_payment"):
        buyer.buy(seller.url)
    assert (buyer.signatures(seller), buyer.spent()) == (0, 0)


@only_version_2
def test_a_password_in_the_url_does_not_reach_the_gate(buyer, seller, middleman):
    buyer.gate = buyer.connect(middleman.url)
    assert buyer.buy(seller.url.replace("//", "//me:hunter2@")).status_code == 200
    assert b"hunter2" not in b"".join(body for _, body in middleman.seen)


@only_version_2
@pytest.mark.parametrize("library", [WithRequests()], ids=["requests"])
def test_a_closed_session_still_asks_the_gate(buyer, seller, gate, monkeypatch):
    monkeypatch.setenv("SPENDGATE_URL", gate.url)
    monkeypatch.setenv("SPENDGATE_AGENT_KEY", buyer.agent.key)
    buyer.gate = None
    for purchases in (1, 2):
        buyer.buy(seller.url)
        assert [each.settlement.success for each in buyer.decisions()] == [True] * purchases


def test_mistakes_are_named_at_once(buyer, library, account):
    private_key = "0x" + "7" * 64
    with pytest.raises(InvalidInput, match="wallet: must be") as raised:
        library.guarded(private_key, buyer.gate)
    assert private_key not in str(raised.value)
    with pytest.raises(InvalidInput, match="SPENDGATE_AGENT_KEY"):
        library.guarded(buyer.wallet)
    with pytest.raises(InvalidInput, match="gate: must be"):
        library.guarded(buyer.wallet, account.owner)
    with pytest.raises(InvalidInput, match="gate: differs"):
        guard(buyer.client, buyer.connect(account.gate.url, account.agent().key))


@pytest.mark.parametrize("make", [requests.Session, httpx.AsyncClient, object])
def test_a_client_that_cannot_be_guarded_is_refused(make):
    with pytest.raises(InvalidInput, match=r"client: .*guarded_requests"):
        guard(make())


@only_version_2
def test_the_manuals_examples(account, seller):
    agent = account.agent(allowed_domains=["127.0.0.1"], daily_max_minor=3)
    seller.accepts = [option(2, "10000")]
    containing = ("except SpendDenied", "async with", "guard(session)", "except SpendDenied")
    program = "\n".join(block("docs/python-x402.md", each) for each in containing)
    settings = {"SPENDGATE_URL": account.gate.url, "SPENDGATE_AGENT_KEY": agent.key}
    printed = subprocess.check_output(
        [sys.executable, "-c", program.replace("https://api.example.com", seller.url)],
        env=clean_environment(WALLET_KEY="0x" + "7" * 64, **settings),
        text=True,
    )
    assert printed.startswith("goods 0.02")
    assert "Nothing was signed" in printed.splitlines()[-1]
    assert len(seller.payments) == 3
    # The third example never closes its session.
    allows = account.owner.decisions(outcome="allow")
    assert [each.settlement.transaction for each in allows] == [TRANSACTION] * 3
