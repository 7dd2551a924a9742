"""Totals and indexes that are saved behind the entries, and what else a writer loads."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack
from decimal import Decimal
from random import Random

import pytest

from policy_service.folder import DataFolder, Given
from policy_service.gate.admin import credentials, policies, stops
from policy_service.gate.refusals import Conflict
from policy_service.gate.runs import leases, runs
from policy_service.gate.spending import budgets, releases
from policy_service.gate.spending.decisions import check_spend
from policy_service.gate.views import history
from policy_service.upkeep.check import check
from spendgate.models import (
    AccountPolicyChange,
    DecisionQuery,
    LeaseInput,
    LeaseUse,
    PolicyChange,
    PolicyInput,
    ReleaseInput,
    RunInput,
    SpendRequest,
    StopInput,
)
from tests.gate.writers import bare_gate, shrink_sweeps
from tests.support.gates import POLICY, PURCHASE, Clock
from tests.upkeep.folders import execute

pytestmark = pytest.mark.anyio

HOSTS = [f"{name}.example.com" for name in "abcde"]


class Replicas:
    """Two writers on one PostgreSQL database."""

    def __init__(self, path, database_url):
        self.path, self.database_url, self.clock = path, database_url, Clock()
        self.clock.set(1_800_000_000)
        self.gates, self.closings = {}, [AsyncExitStack(), AsyncExitStack()]

    async def restart(self, number):
        await self.closings[number].aclose()
        opening = bare_gate(self.path, self.clock, self.database_url)
        self.gates[number] = await self.closings[number].enter_async_context(opening)


@pytest.fixture
async def replicas(tmp_path, postgres):
    both = Replicas(tmp_path, postgres.new_database())
    async with both.closings[0], both.closings[1]:
        for number in (0, 1):
            await both.restart(number)
        yield both


def faults(path, database_url=None):
    checked = check(DataFolder(path, Given(database_url)), lambda *_: None)
    return [fault for each in checked for fault in each.faults]


def backlog_of(gate):
    account = gate.writer.committer._cache.get(gate.owner.account_id)
    return account and account.backlog


async def codes(gate, agent, host="api.example.com"):
    return [reason.code for reason in (await gate.ask(agent, url=f"https://{host}")).reasons]


@pytest.mark.parametrize(("seed", "rows"), [(0, 1), (1, 2), (2, 4), (3, 9)])
async def test_two_writers_that_take_turns_keep_exact_totals_and_keys(
    replicas, monkeypatch, seed, rows
):
    shrink_sweeps(monkeypatch, at_entries=3, rows=rows)
    monkeypatch.setattr("policy_service.gate.account._MOST_CACHED_RECORDS", 4 if seed % 2 else 999)
    rng, cap = Random(seed), 6
    agent = await replicas.gates[0].agent(
        allowed_domains=HOSTS,
        daily_max_minor=100_000,
        limits=[{"window": "lifetime", "max": cap, "per_domain": True}],
    )
    spent, first_replies, unreleased, met = Counter(), {}, [], set()

    async def ask(gate, key):
        host = HOSTS[key % len(HOSTS)]
        reply = await gate.ask(agent, url=f"https://{host}", idempotency_key=str(key))
        if key in first_replies:
            assert reply.decision == "deny" or reply.receipt == first_replies[key].receipt
            met.add("replayed" if reply.replayed else "expired")
            return
        first_replies[key] = reply
        assert (reply.decision, reply.replayed) == (
            "deny" if spent[host] + 1 > cap else "allow",
            False,
        )
        met.add(reply.decision)
        if reply.decision == "allow":
            spent[host] += 1
            unreleased.append((host, reply.receipt_id))
        assert Decimal(reply.remaining) == cap - spent[host]

    for _ in range(120):
        number, draw = rng.randrange(2), rng.random()
        gate = replicas.gates[number]
        # Past an hour marks are thinned, so that sweeps delete rows too.
        replicas.clock.advance(rng.choice([0, 0, 1, 1, 5, 400]))
        if draw < 0.08:
            met.add("cut_short" if backlog_of(gate) and backlog_of(gate).is_sweeping else "crash")
            await replicas.restart(number)
        elif draw < 0.25 and unreleased:
            host, receipt_id = unreleased.pop(rng.randrange(len(unreleased)))
            amount = Decimal(rng.choice(["1", "0.4"]))
            await gate.run(releases.release_spend, receipt_id, ReleaseInput(amount=amount))
            spent[host] -= amount
        elif draw < 0.28:
            query = DecisionQuery(credential="shopper", limit=500)
            listed = {
                each.receipt for each in (await gate.run(history.list_decisions, query)).items
            }
            assert listed >= {reply.receipt for reply in first_replies.values()}
        else:
            keys = {len(first_replies), rng.randint(0, len(first_replies))}
            await asyncio.gather(*(ask(gate, key) for key in keys))

    assert met >= {"allow", "deny", "replayed", "expired", "cut_short"}
    assert faults(replicas.path, replicas.database_url) == []
    for gate in replicas.gates.values():
        budget = await gate.service.run(agent, budgets.get_budget)
        saved = await gate.run(credentials.get_credential, "shopper")
        assert Decimal(budget.spent) == Decimal(saved.spent) == spent.total()
    assert faults(replicas.path, replicas.database_url) == []


@pytest.mark.parametrize("shared", [False, True])
async def test_domains_past_the_limit_share_one_total(tmp_path, monkeypatch, shared):
    most = "MOST_ACCOUNT_DOMAINS" if shared else "MOST_CREDENTIAL_DOMAINS"
    monkeypatch.setattr(f"policy_service.rules.state.{most}", 2)
    limits = [{"window": "lifetime", "max": 2, "per_domain": True}]
    over = ["account_domain_limit_exceeded" if shared else "domain_limit_exceeded"]
    a, b, c, d, e = HOSTS
    async with bare_gate(tmp_path, Clock()) as gate:
        own = {} if shared else {"limits": limits}
        agent = await gate.agent(allowed_domains=["*"], daily_max_minor=100_000, **own)
        if shared:
            policy = AccountPolicyChange(currency="USD", limits=limits)
            await gate.run(policies.set_account_policy, policy)
        assert [await codes(gate, agent, host) for host in (a, b, c)] == [[]] * 3
        last = await gate.ask(agent, url=f"https://{d}")
        assert last.decision == "allow"
    async with bare_gate(tmp_path, Clock()) as gate:
        assert [await codes(gate, agent, host) for host in (c, d, e)] == [over] * 3
        assert [await codes(gate, agent, host) for host in (a, a, b, b)] == [[], over] * 2
        await gate.run(releases.release_spend, last.receipt_id, ReleaseInput())
        assert [await codes(gate, agent, host) for host in (c, c, e, a)] == [[], over, over, over]
        await gate.tidy_up()
    spender = "USD" if shared else agent.credential_id
    query = "SELECT DISTINCT scope FROM marks WHERE scope LIKE ? ORDER BY scope"
    scopes = execute(DataFolder(tmp_path).database, query, f"{spender} %")
    assert scopes == [(f"{spender} {name}",) for name in ("(other domains)", a, b)]
    assert faults(tmp_path) == []


@pytest.mark.parametrize("table", ["credentials", "shared_policies"])
async def test_a_policy_with_an_unknown_field_denies_until_it_is_replaced(tmp_path, table):
    shared = AccountPolicyChange(currency="USD", daily_max="50")
    async with bare_gate(tmp_path, Clock()) as gate:
        agent = await gate.agent()
        await gate.run(policies.set_account_policy, shared)
    statement = f"UPDATE {table} SET policy = json_set(policy, '$.weekdays_only', json('true'))"
    execute(DataFolder(tmp_path).database, statement)
    patch, replace = {
        "credentials": (
            (policies.change_spend_policy, "shopper", PolicyChange(daily_max="9")),
            (policies.set_spend_policy, "shopper", PolicyInput(**POLICY)),
        ),
        "shared_policies": (
            (policies.change_account_policy, shared),
            (policies.set_account_policy, shared),
        ),
    }[table]

    async with bare_gate(tmp_path, Clock()) as gate:
        assert await codes(gate, agent) == ["unknown_rule"]
        with pytest.raises(Conflict, match="does not know"):
            await gate.run(*patch)
        assert (await gate.run(stops.freeze_agent, "shopper", StopInput())).changed
        assert await codes(gate, agent) == ["credential_frozen", "unknown_rule"]
        await gate.run(stops.unfreeze_agent, "shopper", StopInput())
        await gate.run(*replace)
        assert await codes(gate, agent) == []


async def test_a_writer_that_only_follows_another_does_not_grow(replicas, monkeypatch):
    shrink_sweeps(monkeypatch, at_entries=4, rows=99)
    buying, following = replicas.gates.values()
    limits = [{"window": "1h", "max_count": 1, "per_domain": True}]
    agent = await buying.agent(allowed_domains=["*"], daily_max_minor=100_000, limits=limits)
    unsaved = []
    for number in range(60):
        request = SpendRequest(**PURCHASE | {"url": f"https://{number}.example.com"})
        dry_run = await following.service.run(agent, check_spend, request)
        assert Decimal(dry_run.remaining) == 999 - number
        await buying.ask(agent, url=request.url)
        unsaved.append(len(backlog_of(following).unsaved_scopes()))
    assert max(unsaved) < 30


@pytest.mark.parametrize(("age_h", "rewrites"), [(26, True), (49, False)])
async def test_closing_a_lease_rewrites_no_more_than_two_days_of_marks(tmp_path, age_h, rewrites):
    async with bare_gate(tmp_path, Clock()) as gate:
        agent, run = await gate.agent(daily_model_cost_max="1"), gate.service.run
        run_id = (await run(agent, runs.start_run, RunInput(label="nightly"))).run_id
        lease = await run(agent, leases.take_lease, run_id, LeaseInput(at_least="1"))
        await gate.tidy_up()
        gate.clock.advance(age_h * 3600)
        closed = await run(agent, leases.close_lease, run_id, lease.lease_id, LeaseUse(used="0.4"))
        assert closed.changed
        assert bool(backlog_of(gate).unsaved_scopes()) == rewrites
        assert (await run(agent, budgets.get_budget)).model_usage.spent == "0.00"
    assert faults(tmp_path) == []
