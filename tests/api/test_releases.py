from copy import copy

import pytest

from spendgate import RequestRefused
from tests.api.checks import ok
from tests.support.gates import PURCHASE, ThreadGate
from tests.support.terms import offer


def left(agent):
    return agent.sdk().budget().remaining


def test_releasing_twice_gives_the_budget_back_once(agent, account):
    receipt_id, *_ = (ok(agent.ask())["receipt_id"] for _ in range(5))
    assert [account.owner.release(receipt_id).changed for _ in range(2)] == [True, False]
    assert (left(agent), account.owner.decision(receipt_id).released) == ("1.00", "1.00")
    assert [agent.codes(), agent.codes()] == [[], ["daily_cap_exceeded"]]


def test_a_part_goes_back_once_and_to_the_window_that_it_was_in(account, clock):
    agent = account.agent(limits=[{"window": "7d", "max": 10, "max_count": 9}])
    receipt_id = ok(agent.ask())["receipt_id"]
    clock.advance(2 * 86400)
    ok(agent.ask())
    account.owner.release(receipt_id, "0.4")
    usage = account.owner.credential(agent.id).usage
    assert [(each.spent, each.count) for each in usage] == [("1.00", 1), ("1.60", 2)]
    with pytest.raises(RequestRefused, match="only once"):
        account.owner.release(receipt_id, "0.6")


def test_a_released_allow_is_not_replayed(agent, account):
    account.owner.release(ok(agent.ask(idempotency_key="k"))["receipt_id"])
    assert agent.codes(idempotency_key="k") == ["receipt_expired"]


def test_what_cannot_be_released(agent, account):
    sdk = agent.sdk()
    exact, upto = (
        sdk.authorize_spend(url=PURCHASE["url"], x402=offer(scheme=scheme)["x402"])
        for scheme in ("exact", "upto")
    )
    for receipt in (exact, upto):
        sdk.report_settlement(receipt, success=True)
    for receipt_id, amount, words in [
        (agent.ask(amount="2").json()["receipt_id"], None, "is a deny"),
        (exact.receipt_id, "0.001", "reported as paid"),
        (upto.receipt_id, None, "reported as paid"),
        (upto.receipt_id, "0.011", "at most 0.01"),
        (upto.receipt_id, "0.0000001", "above zero"),
    ]:
        with pytest.raises(RequestRefused, match=words):
            account.owner.release(receipt_id, amount)
    assert left(agent) == "4.98"
    account.owner.release(upto.receipt_id, "0.004")
    assert left(agent) == "4.984"


def test_a_release_outlives_a_restart(own_gate):
    account = own_gate.first_account()
    account.owner.set_account_policy(currency="USD", daily_max=2)
    agent = account.agent()
    receipt_id, _ = (ok(agent.ask())["receipt_id"] for _ in range(2))
    own_gate.clock.advance(7200)
    account.owner.release(receipt_id)
    own_gate.stop()
    own_gate.start()
    assert own_gate.first_account().owner.release(receipt_id).changed is False
    assert [agent.codes(), agent.codes()] == [[], ["account_limit_exceeded"]]


def test_another_replica_sees_releases_and_approvals_once(tmp_path, postgres):
    where = {"path": tmp_path / "gate", "database_url": postgres.new_database()}
    with ThreadGate(**where) as first, ThreadGate(**where) as second:
        here, there = first.first_account(), second.first_account()
        agent = here.agent(approval_above="0.5", daily_max_minor=200)
        twin = copy(agent)
        twin.account = there
        there.owner.approve(agent.ask().json()["approval_id"])
        assert twin.sdk().check_spend(**PURCHASE).obstacles == []
        receipt_id = ok(agent.ask())["receipt_id"]
        assert twin.codes() == ["approval_required"]
        assert [each.owner.release(receipt_id).changed for each in (here, there)] == [True, False]
        answers = [each.codes(amount="0.5") for each in (twin, agent) * 3]
        assert answers == [[]] * 4 + [["daily_cap_exceeded"]] * 2
