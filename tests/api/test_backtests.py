from datetime import UTC, datetime

import pytest

from spendgate import RequestRefused

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


@pytest.fixture
def agent(agent):
    for _ in range(7):
        agent.ask()
    return agent


def summary(found):
    return found.decisions, found.newly_denied.amounts, found.newly_allowed.amounts


def test_a_draft_is_judged_with_its_own_running_totals(agent, account):
    size = account.size()
    assert summary(account.owner.backtest(agent.id)) == (7, {}, {})
    lower = account.owner.backtest(agent.id, daily_max=2)
    assert summary(lower) == (7, {"USD": "3.00"}, {})
    assert [(c.would_be, c.reasons) for c in lower.changes] == [
        ("deny", ["daily_cap_exceeded"])
    ] * 3
    assert summary(account.owner.backtest(agent.id, daily_max=6)) == (7, {}, {"USD": "1.00"})
    assert account.size() == size


def test_it_starts_at_the_present_version_unless_told_otherwise(agent, account):
    account.owner.change_policy(agent.id, daily_max=6)
    agent.ask()
    assert summary(account.owner.backtest(agent.id)) == (1, {}, {})
    found = account.owner.backtest(agent.id, since=LONG_AGO)
    assert summary(found) == (8, {"USD": "1.00"}, {"USD": "1.00"})


def test_an_allow_that_the_draft_denies_has_nothing_to_release(agent, account):
    account.owner.release(next(account.owner.decisions(outcome="allow")).receipt_id)
    agent.ask()
    assert summary(account.owner.backtest(agent.id, daily_max=4)) == (8, {"USD": "2.00"}, {})


def test_a_drafts_brake_freezes_the_agent(agent, account, clock):
    clock.advance(2 * 86400)
    agent.ask()
    found = account.owner.backtest(agent.id, denial_brake={"count": 2, "window": "1h"})
    assert [change.reasons for change in found.changes] == [["credential_frozen"]]


def test_one_agents_draft_can_leave_less_for_another(agent, account):
    other = account.agent("other")
    account.owner.set_account_policy(currency="USD", daily_max=7)
    assert [other.codes(), other.codes()] == [[], []]
    changes = account.owner.backtest(agent.id, daily_max=6).changes
    assert [(c.credential_name, c.would_be) for c in changes] == [
        ("shopper", "allow"),
        ("other", "deny"),
    ]
    assert summary(account.owner.backtest(daily_max=6)) == (2, {"USD": "1.00"}, {})


@pytest.mark.parametrize("shared", [False, True])
def test_a_long_history_is_left_to_the_command(agent, account, monkeypatch, shared):
    monkeypatch.setattr("policy_service.gate.views.backtests.MOST_ENTRIES", 5)
    with pytest.raises(RequestRefused, match="spendgate policy backtest"):
        account.owner.backtest(None if shared else agent.id, currency="USD")


def test_a_purchase_that_waited_for_approval_counts_once(account, clock):
    agent = account.agent(approval_above="0.5", daily_max_minor=200)
    for _ in range(2):
        (approval_id,) = {agent.ask().json()["approval_id"] for _ in range(3)}
        clock.advance(120)
        account.owner.approve(approval_id)
        receipt_id = agent.ask().json()["receipt_id"]
    account.owner.release(receipt_id)
    assert [agent.codes(amount="0.5") for _ in range(3)] == [[], [], ["daily_cap_exceeded"]]
    assert summary(account.owner.backtest(agent.id)) == (11, {}, {})
    assert summary(account.owner.backtest(agent.id, approval_above=None)) == (
        5,
        {},
        {"USD": "2.00"},
    )


def test_a_rejection_that_a_draft_prolongs_is_not_overturned(account, clock):
    agent = account.agent(approval_above="0.5", approval_ttl_s=60)
    account.owner.reject(agent.ask().json()["approval_id"])
    clock.advance(61)
    account.owner.approve(agent.ask().json()["approval_id"])
    assert agent.codes() == []
    changes = account.owner.backtest(agent.id, approval_ttl_s=3600).changes
    assert [change.reasons for change in changes] == [["approval_rejected"]]
