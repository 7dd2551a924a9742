from datetime import datetime, timedelta, timezone
from decimal import Decimal

import pytest

from spendgate import GateUnavailable, InvalidInput, Owner, RequestRefused
from tests.sdk.middleman import answer, lose_reply
from tests.support.gates import POLICY


@pytest.fixture
def owner(middleman, account):
    with Owner(middleman.url, account.owner_key) as owner:
        yield owner


def test_a_policy_is_set_changed_and_read_back(owner):
    owner.issue_credential("night shift", POLICY | {"timezone": "UTC"})
    changed = owner.change_policy("night shift", per_tx_max=Decimal("5E-3"), expected_version=1)
    assert (changed.policy.per_tx_max, changed.policy.timezone) == ("0.005", "UTC")
    assert owner.change_policy("night shift", timezone=None).policy.timezone is None
    restored = owner.set_policy("night shift", **owner.policy("night shift", 2).policy.model_dump())
    assert restored.policy == changed.policy
    assert owner.policy("night shift") == restored
    with pytest.raises(RequestRefused) as raised:
        owner.change_policy("night shift", daily_max=9, expected_version=1)
    assert (raised.value.status, raised.value.code) == (409, "stale_version")
    with pytest.raises(InvalidInput, match="dayly_max"):
        owner.change_policy("night shift", dayly_max=1)


def test_lists_follow_their_pages_to_the_end(owner, account, agent, monkeypatch):
    monkeypatch.setattr("spendgate._owner._PAGE_ITEMS", 2)
    names = ["shopper", *(account.agent().name for _ in range(4))]
    receipts = [agent.ask().json()["receipt"] for _ in range(7)]
    assert [each.name for each in owner.credentials()] == names
    assert len(list(owner.keys())) == 6
    assert [each.receipt for each in owner.decisions(page_items=2)] == receipts[::-1]
    assert list(owner.entries(account.size() - 7)) == receipts
    an_hour_ago = datetime.now(timezone(timedelta(hours=9))) - timedelta(hours=1)
    denials = owner.decisions(outcome="deny", since=an_hour_ago, order="oldest", page_items=1)
    assert [each.receipt for each in denials] == receipts[5:]
    for dollars in "678":
        owner.change_policy("shopper", daily_max=dollars)
    assert [each.version for each in owner.policy_versions("shopper")] == [1, 2, 3, 4]


def test_a_name_cannot_reach_another_route(owner, middleman, agent):
    for name in ("", " ", ".", "..", "../account", "shopper/freeze", "a\nb"):
        for call in (owner.freeze, owner.unfreeze, owner.revoke, owner.rotate_key):
            with pytest.raises(InvalidInput):
                call(name)
    assert middleman.seen == []
    for name in ("shopper?", "shopper#", "%73hopper"):
        with pytest.raises(RequestRefused, match="no credential"):
            owner.revoke(name)
    assert agent.codes() == []


def test_a_stop_is_retried_and_never_fails_over_its_reason(owner, middleman, agent):
    for stop in (owner.freeze, owner.revoke):
        middleman.script = [answer(503, b""), lose_reply]
        stop("shopper", reason="\x00\ud800" + "x" * 5000)
    assert agent.codes() == ["credential_frozen", "credential_revoked"]


def test_a_change_that_is_unsafe_to_repeat_is_sent_once(owner, middleman, agent):
    for change in [
        owner.unfreeze,
        lambda: owner.unfreeze("shopper"),
        lambda: owner.set_policy("shopper", **POLICY),
        lambda: owner.change_policy("shopper", daily_max=9),
        lambda: owner.issue_credential("another"),
        lambda: owner.issue_key("auditor"),
        lambda: owner.rotate_key(agent.key_id),
    ]:
        middleman.script, middleman.seen = [lose_reply], []
        with pytest.raises(GateUnavailable):
            change()
        assert len(middleman.seen) == 1


@pytest.mark.parametrize("call", ["freeze", "account", "checkpoint", "key_set"])
def test_a_web_page_is_not_taken_for_the_gates_answer(owner, middleman, call):
    for content_type in ("text/html", "text/plain"):
        middleman.script = [answer(200, b"Sign in to the Wi-Fi\n", content_type)]
        with pytest.raises(GateUnavailable, match="not as a gate does"):
            getattr(owner, call)()
