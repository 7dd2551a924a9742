from collections import Counter
from functools import partial

import pytest

from tests.api.checks import allowed_total, budget, checked_entries, claims_of, ledger, ok
from tests.process.load import ROOMY, at_once, burst
from tests.support.gates import POLICY, PURCHASE


def statuses(replies):
    return Counter(reply.status_code for reply in replies)


def test_fifty_first_requests_at_once_get_exactly_five_allows(account, agent):
    replies = at_once([agent.ask] * 50)
    assert statuses(replies) == {200: 5, 403: 45}
    assert {reply.json()["receipt"] for reply in replies} == set(checked_entries(account)[-50:])
    assert allowed_total(ledger(account)) == 5


def test_a_cap_holds_across_a_credentials_keys_and_beside_other_accounts(gate):
    accounts = [gate.new_account() for _ in range(2)]
    agents = [account.agent() for account in accounts for _ in range(2)]
    keys = [
        key
        for agent in agents
        for key in (agent.key, agent.account.owner.issue_key("agent", credential=agent.id).key)
    ]
    body = PURCHASE | {"amount": "0.7"}
    asks = [partial(gate.call, key, "POST", "/v1/authorize_spend", json=body) for key in keys]
    assert statuses(at_once(asks * 6)) == {200: 28, 403: 20}
    assert [budget(agent)["spent"] for agent in agents] == ["4.90"] * 4


def test_twenty_credentials_under_one_account_cap_spend_exactly_that(account):
    account.owner.set_account_policy(currency="USD", daily_max=10)
    agents = [account.agent() for _ in range(20)]
    assert statuses(at_once([agent.ask for agent in agents] * 3)) == {200: 10, 403: 50}
    assert allowed_total(ledger(account)) == 10


def test_one_request_sent_many_times_at_once_counts_once(agent):
    replies = [ok(each) for each in at_once([partial(agent.ask, idempotency_key="k")] * 30)]
    assert len({each["receipt"] for each in replies}) == 1
    assert Counter(each["replayed"] for each in replies) == {False: 1, True: 29}
    assert budget(agent)["spent"] == "1.00"


def test_of_different_requests_that_race_for_one_key_one_wins(agent):
    asks = [partial(agent.ask, idempotency_key="k", amount=f"0.{n}") for n in range(10, 30)]
    assert statuses(at_once(asks)) == {200: 1, 422: 19}


def test_of_owners_who_race_for_one_version_or_one_name_one_wins(account, agent):
    body = POLICY | {"expected_version": 1}
    put = partial(account.call, "PUT", "/v1/credentials/shopper/policy", json=body)
    assert statuses(at_once([put] * 10)) == {200: 1, 409: 9}
    post = partial(account.call, "POST", "/v1/credentials", json={"name": "twin"})
    assert statuses(at_once([post] * 10)) == {201: 1, 409: 9}


def test_a_cap_lowered_during_a_burst_governs_every_later_entry(account):
    agent = account.agent(**ROOMY)
    with burst(lambda _: agent.ask()) as running:
        account.owner.change_policy(agent.id, daily_max="1")
        returned = next(running.numbers)
        running.wait_for(60)
    assert set(statuses(running.sent_after(returned))) == {403}
    entries = ledger(account)
    [change] = [each["seq"] for each in entries if each.get("version") == 2]

    def verdicts(some):
        return {(each["policy_version"], each["decision"]) for each in some if "decision" in each}

    assert verdicts(entries[:change]) == {(1, "allow")}
    assert verdicts(entries[change:]) == {(2, "deny")}


@pytest.mark.parametrize(
    ("path", "refusal"),
    [
        ("/v1/account/freeze", 403),
        ("/v1/credentials/{agent.id}/freeze", 403),
        ("/v1/credentials/{agent.id}/revoke", 403),
        ("/v1/keys/{agent.key_id}/revoke", 401),
        ("/v1/keys/{agent.key_id}/rotate", 401),
    ],
)
def test_nothing_sent_after_a_stop_returned_is_allowed_replays_included(account, path, refusal):
    agent = account.agent(**ROOMY)

    def ask(number):
        return agent.ask(idempotency_key=f"old-{number % 10}" if number % 2 else f"new-{number}")

    with burst(ask) as running:
        assert account.call("POST", path.format(agent=agent)).is_success
        returned = next(running.numbers)
        running.wait_for(60)
    assert any(reply.json().get("replayed") for _, reply in running.replies if reply.is_success)
    assert set(statuses(running.sent_after(returned))) == {refusal}
    entries = [claims_of(token) for token in checked_entries(account)]
    stop = max(each["seq"] for each in entries if each["kind"] != "decision")
    assert allowed_total(entries[stop:]) == 0 < allowed_total(entries[:stop])
