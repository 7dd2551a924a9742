"""The promises, whichever replica is asked."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import pytest

from tests.api.checks import allowed_total, checked_entries, ledger, ok
from tests.process.load import ROOMY, at_once, burst
from tests.replicas.fleet import ask, codes, holding_lock, paused, seen_from
from tests.upkeep.folders import upkeep


def test_replicas_that_start_together_set_up_one_gate(fleet):
    (key_set,) = {gate.http.get("/.well-known/jwks.json").text for gate in fleet}
    assert key_set.count('"kid"') == 1
    for gate in fleet:
        opening = ledger(gate.first_account())
        assert [entry["kind"] for entry in opening] == ["ledger_opened", "key_issued"]


def test_fifty_first_requests_at_once_get_exactly_five_allows(fleet):
    account = fleet[0].new_account()
    agent = account.agent()
    replies = at_once([partial(ask, fleet[n % len(fleet)], agent) for n in range(50)])
    assert Counter(reply.status_code for reply in replies) == {200: 5, 403: 45}
    assert {reply.json()["receipt"] for reply in replies} == set(checked_entries(account)[-50:])


def test_an_accounts_cap_holds_beside_other_accounts(fleet):
    accounts = [gate.new_account() for gate in fleet]
    for account in accounts:
        account.owner.set_account_policy(currency="USD", daily_max=7)
    agents = [account.agent() for account in accounts for _ in range(3)]
    at_once([partial(ask, gate, agent) for gate in fleet for agent in agents] * 2)
    assert {allowed_total(ledger(account)) for account in accounts} == {7}


def test_a_warm_replica_counts_what_another_allowed(fleet):
    agent = fleet[0].new_account().agent(daily_max_minor=100)
    for gate in fleet:
        assert codes(gate, agent, amount="0.01") == []
    assert codes(fleet[0], agent, amount="0.80") == []
    for gate in fleet[::-1]:
        assert codes(gate, agent, amount="0.30") == ["daily_cap_exceeded"]


def test_one_request_sent_to_every_replica_counts_once(fleet):
    account = fleet[0].new_account()
    agent = account.agent()
    asks = [partial(ask, fleet[n % len(fleet)], agent, idempotency_key="k") for n in range(7)]
    replies = [ok(reply) for reply in at_once(asks)]
    assert len({reply["receipt"] for reply in replies}) == 1
    assert Counter(reply["replayed"] for reply in replies) == {False: 1, True: 6}
    assert allowed_total(ledger(account)) == 1


@pytest.mark.parametrize(
    ("path", "refusal"),
    [
        ("/v1/account/freeze", 403),
        ("/v1/credentials/{agent.id}/revoke", 403),
        ("/v1/keys/{agent.key_id}/revoke", 401),
    ],
)
def test_a_stop_on_one_replica_holds_on_the_warm_others(replicas, path, refusal):
    account = replicas[0].new_account()
    agent = account.agent()
    for number, gate in enumerate(replicas):
        ok(ask(gate, agent, idempotency_key=f"k{number}"))
    ok(account.call("POST", path.format(agent=agent)))
    for number, gate in enumerate(replicas):
        assert ask(gate, agent, idempotency_key=f"k{number}").status_code == refusal
        assert ask(gate, agent).status_code == refusal


def test_a_revoked_key_cannot_read_from_a_replica_that_knew_it(replicas):
    account = replicas[0].new_account()
    auditor = account.owner.issue_key("auditor")
    read = partial(replicas[1].call, auditor.key, "GET", "/v1/ledger/entries")
    ok(read())
    account.owner.revoke_key(auditor.key_id)
    ok(read(), 401)


def test_a_cap_lowered_during_a_burst_governs_every_later_entry(replicas):
    account = replicas[0].new_account()
    agent = account.agent(**ROOMY)
    with burst(lambda number: ask(replicas[number % 3], agent)) as running:
        account.owner.change_policy(agent.id, daily_max="1")
        returned = next(running.numbers)
        running.wait_for(60)
    assert {reply.status_code for reply in running.sent_after(returned)} == {403}
    entries = ledger(account)
    (change,) = [entry["seq"] for entry in entries if entry.get("version") == 2]
    verdicts = {
        (entry["seq"] > change, entry["policy_version"], entry["decision"])
        for entry in entries
        if "decision" in entry
    }
    assert verdicts == {(False, 1, "allow"), (True, 2, "deny")}


def test_every_receipt_of_a_killed_replica_is_in_the_ledger(replicas):
    account, victim = replicas[0].new_account(), replicas[2]
    agent = account.agent(**ROOMY)
    try:
        with burst(lambda n: ask(replicas[n % 3], agent), until_gate_dies=True) as running:
            victim.kill()
    finally:
        victim.stop()
        victim.start()
    assert running.receipts() <= set(checked_entries(account))
    spent = ok(victim.call(agent.key, "GET", "/v1/budget"))["spent"]
    assert spent == f"{allowed_total(ledger(account)):.2f}"


def test_an_approval_and_a_release_count_once_on_all_replicas(replicas):
    account = replicas[0].new_account()
    agent = account.agent(approval_above="0.50", daily_max_minor=200)
    (approval_id,) = {ask(gate, agent).json()["approval_id"] for gate in replicas}
    seen_from(replicas[1], account).owner.approve(approval_id)
    replies = at_once([partial(ask, gate, agent) for gate in replicas] * 3)
    (allow,) = [reply.json() for reply in replies if reply.is_success]

    def small_allows():
        asks = [partial(ask, gate, agent, amount="0.50") for gate in replicas] * 2
        return sum(reply.is_success for reply in at_once(asks))

    assert small_allows() == 2
    owners = [seen_from(gate, account).owner for gate in replicas]
    releases = at_once([partial(owner.release, allow["receipt_id"]) for owner in owners])
    assert sum(release.changed for release in releases) == 1
    assert small_allows() == 2
    checked = upkeep(replicas[0], "check", "--json").json()
    assert {"account": account.name, "entries": account.size(), "faults": []} in checked


def test_an_account_whose_lock_is_held_holds_up_no_other(replicas):
    gate = replicas[0]
    held, free = (gate.new_account().agent() for _ in range(2))
    with ThreadPoolExecutor() as threads:
        with holding_lock(held.account) as await_waiter:
            waiting = threads.submit(held.codes)
            await_waiter()
            assert free.codes() == []
            free.account.owner.freeze()
            assert not waiting.done()
        assert waiting.result() == []


def test_a_replica_that_hangs_with_a_lock_is_evicted_by_a_freeze(fleet):
    hung, account = fleet[1], fleet[0].new_account()
    agent = account.agent()
    with ThreadPoolExecutor() as threads, ExitStack() as hanging:
        with holding_lock(account) as await_waiter:
            stuck = threads.submit(ask, hung, agent)
            await_waiter()
            hanging.enter_context(paused(hung))
        # The lock has passed to the paused replica, which its own time-out would end after 10 s.
        ok(account.call("POST", "/v1/account/freeze", timeout=8))
    assert stuck.result().status_code == 503
    assert codes(hung, agent) == ["account_frozen"]
    assert allowed_total(ledger(account)) == 0
