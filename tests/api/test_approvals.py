import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from spendgate import RequestRefused, SpendDenied
from tests.api.checks import ok, problem
from tests.support.gates import PURCHASE
from tests.support.terms import offer


@pytest.fixture
def agent(account):
    return account.agent(approval_above="0.005")


def approved(agent, **fields):
    approval_id = agent.ask(**fields).json()["approval_id"]
    assert agent.account.owner.approve(approval_id).state == "approved"
    return approval_id


def test_a_loop_makes_one_request_and_an_approval_works_once(agent, account):
    (approval_id,) = {agent.ask(memo=str(n)).json()["approval_id"] for n in range(5)}
    (waiting,) = account.owner.approvals()
    assert (waiting.approval_id, waiting.amount, waiting.memo) == (approval_id, "1.00", "0")
    account.owner.approve(approval_id)
    assert list(account.owner.approvals()) == []
    with ThreadPoolExecutor(8) as threads:
        replies = list(threads.map(lambda _: agent.ask(), range(8)))
    (allow,) = [reply.json() for reply in replies if reply.status_code == 200]
    assert allow["approval_id"] == approval_id
    assert account.owner.approval(approval_id).state == "superseded"


@pytest.mark.parametrize(
    "changed",
    [
        offer(amount="500000"),
        offer(payTo="0x" + "2" * 40),
        offer(maxTimeoutSeconds=301),
        offer() | {"url": PURCHASE["url"] + "?other"},
        {"amount": "0.01"},
    ],
)
def test_an_approval_does_not_cover_other_terms(agent, changed):
    approved(agent, **offer())
    assert agent.codes(**changed) == ["approval_required"]
    assert agent.codes(**offer()) == []


def test_nor_another_agent(agent, account):
    approval_id, other = approved(agent), account.agent(approval_above="0.005")
    assert other.codes() == ["approval_required"]
    problem(account.gate.call(other.key, "GET", f"/v1/approvals/{approval_id}"), 404)


def test_an_approval_lifts_no_cap_or_stop_and_expires(agent, account, clock):
    approval_id = approved(agent)
    account.owner.freeze()
    account.owner.change_policy(agent.id, daily_max=0)
    assert agent.codes() == ["account_frozen", "daily_cap_exceeded"]
    account.owner.unfreeze()
    account.owner.change_policy(agent.id, daily_max=5)
    clock.advance(3601)
    assert account.owner.approval(approval_id).state == "expired"
    with pytest.raises(RequestRefused, match="expired"):
        account.owner.approve(approval_id)
    assert agent.codes() == ["approval_required"]


def test_an_owner_is_not_asked_about_what_could_not_pass(agent, account):
    assert agent.codes(amount="2") == ["per_tx_cap_exceeded", "approval_required"]
    assert list(account.owner.approvals(pending=False)) == []


def test_an_agent_cannot_flood_its_owner(agent, account):
    for cents in range(1, 21):
        assert agent.codes(amount=None, amount_minor=cents) == ["approval_required"]
    assert agent.codes() == ["approval_required", "too_many_approvals"]
    assert len(list(account.owner.approvals())) == 20


@pytest.mark.parametrize("answer", ["approve", "reject"])
def test_the_sdk_waits_for_the_answer(agent, account, answer):
    with ThreadPoolExecutor(1) as beside:
        asking = beside.submit(agent.sdk(approval_wait_s=30).authorize_spend, **PURCHASE)
        while not (waiting := list(account.owner.approvals())):
            time.sleep(0.01)
        getattr(account.owner, answer)(waiting[0].approval_id)
    if answer == "approve":
        assert asking.result().approval_id == waiting[0].approval_id
    else:
        assert asking.exception().codes == ["approval_rejected"]
    assert len(list(account.owner.decisions())) == 2


def test_a_wait_that_runs_out_is_the_deny(agent):
    with pytest.raises(SpendDenied, match="once an owner has approved appr_") as raised:
        agent.sdk(approval_wait_s=0.2).authorize_spend(**PURCHASE)
    assert raised.value.awaits_approval
    ok(agent.account.call("GET", f"/v1/approvals/{raised.value.approval_id}"))
