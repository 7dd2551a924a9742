import asyncio
import sqlite3
from contextlib import contextmanager

import pytest

from policy_service.gate.access import OWNER
from policy_service.gate.admin import credentials, keys, stops
from policy_service.gate.operations import Lane, Subject
from policy_service.gate.refusals import Conflict, Unavailable, UnknownKey
from policy_service.gate.service import REFRESHING
from policy_service.gate.spending import assets, budgets
from policy_service.gate.spending import decisions as spending
from policy_service.gate.views import history
from policy_service.rules.entries import AccountStop
from policy_service.store import secrets
from spendgate.models import EntryQuery, StopInput
from spendgate.models.spend import new_idempotency_key
from tests.support.direct import direct_gate

pytestmark = pytest.mark.anyio


@pytest.fixture
async def direct(tmp_path, new_database):
    async with direct_gate(tmp_path, database_url=new_database()) as gate:
        yield gate


@Subject("Tests").write(Lane.CONTROL, OWNER)
def broken(account, error):
    account.append(AccountStop(**account.stamp(), kind="account_unfrozen"))
    raise error


def soon(coroutine):
    return asyncio.ensure_future(coroutine)


async def spent(direct, agent):
    return (await direct.service.run(agent, budgets.get_budget)).spent


@pytest.mark.parametrize("persisted", [False, True])
async def test_a_failed_commit_hands_out_nothing_and_a_retry_counts_once(
    direct, monkeypatch, persisted
):
    agent = await direct.agent()
    kind = type(direct.service._database)
    real_write = kind.write

    @contextmanager
    def failing_write(database):
        with real_write(database) as tx:
            yield tx
            if not persisted:
                raise sqlite3.OperationalError("disk I/O error")
        raise sqlite3.OperationalError("disk I/O error")

    with monkeypatch.context() as patch:
        patch.setattr(kind, "write", failing_write)
        with pytest.raises(Unavailable):
            await direct.ask(agent, idempotency_key="k")
    assert await spent(direct, agent) == ("1.00" if persisted else "0.00")

    reply = await direct.ask(agent, idempotency_key="k")
    assert (reply.decision, reply.replayed, reply.remaining) == ("allow", persisted, "4.00")
    assert (await direct.run(history.list_ledger_entries, EntryQuery())).entries[
        -1
    ] == reply.receipt


@pytest.mark.parametrize(
    "error", [RuntimeError("a bug"), Conflict("late", "refused after writing")]
)
async def test_a_broken_operation_is_undone_and_fails_nobody_else(direct, error):
    agent = await direct.agent()
    freeze, failure = (
        soon(direct.run(stops.freeze_account, StopInput())),
        soon(direct.run(broken, error)),
    )
    await asyncio.sleep(0)
    reply = await direct.ask(agent)
    assert (await freeze).changed
    with pytest.raises(Unavailable):
        await failure
    assert [reason.code for reason in reply.reasons] == ["account_frozen"]


async def test_a_stop_gets_through_a_full_queue_and_goes_first(direct, monkeypatch):
    monkeypatch.setattr("policy_service.gate.engine.waiting.MOST_WAITING_DECISIONS", 40)
    agent = await direct.agent(daily_max_minor=100_000)
    freeze = soon(direct.run(stops.freeze_account, StopInput()))
    waiting = [direct.ask(agent) for _ in range(40)]
    with pytest.raises(Unavailable, match="overloaded"):
        await direct.ask(agent)
    assert (await freeze).changed
    assert {reply.decision for reply in await asyncio.gather(*waiting)} == {"deny"}


async def test_one_key_cannot_fill_the_queue_or_crowd_out_its_own_stop(direct, monkeypatch):
    monkeypatch.setattr("policy_service.gate.engine.waiting.MOST_WAITING_PER_CALLER", 3)
    busy, quiet = await direct.agent("busy"), await direct.agent("quiet")
    waiting = [direct.ask(busy) for _ in range(3)]
    with pytest.raises(Unavailable):
        await direct.ask(busy)
    assert (await direct.ask(quiet)).decision == "allow"
    await asyncio.gather(*waiting)

    *unfreezes, freeze = await asyncio.gather(
        *[direct.run(stops.unfreeze_account, StopInput()) for _ in range(4)],
        direct.run(stops.freeze_account, StopInput()),
        return_exceptions=True,
    )
    assert isinstance(unfreezes[-1], Unavailable)
    assert freeze.changed


async def test_an_older_unfreeze_never_undoes_a_newer_freeze(direct):
    await direct.run(stops.freeze_account, StopInput())
    await asyncio.gather(
        direct.run(stops.unfreeze_account, StopInput()),
        direct.run(stops.freeze_account, StopInput()),
    )
    assert (await direct.run(stops.get_account)).state == "frozen"


async def test_a_key_revoked_while_its_request_waits_is_refused(direct):
    agent = await direct.agent()
    revocation = soon(direct.run(keys.revoke_key, agent.key_id))
    with pytest.raises(UnknownKey):
        await direct.ask(agent)
    await revocation


async def test_a_caller_that_gives_up_disturbs_nobody(direct):
    agent = await direct.agent()
    asking = direct.ask(agent)
    await asyncio.sleep(0)
    asking.cancel()
    assert (await direct.ask(agent)).remaining == "3.00"


async def test_keys_whose_hashes_collide_stay_apart(direct, monkeypatch):
    monkeypatch.setattr(spending, "hash_retry", lambda *_: 7)
    first, second = await direct.agent("first"), await direct.agent("second")
    asked = [(first, "a"), (first, "b"), (second, "a")]
    fresh = [await direct.ask(agent, idempotency_key=key) for agent, key in asked]
    again = [await direct.ask(agent, idempotency_key=key) for agent, key in asked]
    assert [reply.replayed for reply in fresh + again] == [False] * 3 + [True] * 3
    assert [reply.receipt for reply in again] == [reply.receipt for reply in fresh]


def test_the_keys_of_one_second_are_neighbours_in_the_index(monkeypatch):
    monkeypatch.setattr("time.time", lambda: 1_800_000_000.5)
    hashes = {spending.hash_retry(f"cred_{n}", new_idempotency_key()) for n in range(20)}
    assert len(hashes) == 20
    assert max(hashes) - min(hashes) < 2**32


async def test_totals_dropped_from_memory_come_back(direct, monkeypatch):
    monkeypatch.setattr("policy_service.gate.account._MOST_CACHED_RECORDS", 1)
    agents = [await direct.agent(name) for name in "ab"]
    outcomes = [(await direct.ask(agent)).decision for _ in range(6) for agent in agents]
    assert outcomes == ["allow"] * 10 + ["deny"] * 2


async def test_a_busy_credential_does_not_make_a_quiet_one_wait_its_turn(direct, monkeypatch):
    monkeypatch.setattr("policy_service.gate.engine.waiting.MOST_WAITING_DECISIONS", 400)
    busy, quiet = await direct.agent("busy"), await direct.agent("quiet")
    crowd = [direct.ask(busy) for _ in range(400)]
    await direct.ask(quiet)
    assert sum(each.done() for each in crowd) < 300
    await asyncio.gather(*crowd)


async def test_guessed_keys_share_queries(direct, monkeypatch):
    queries, live_keys = [], secrets.live_keys
    monkeypatch.setattr(secrets, "live_keys", lambda *args: queries.append(1) or live_keys(*args))
    guesses = (direct.service.authenticate(f"sg_owner_{number}") for number in range(1000))
    answers = await asyncio.gather(*guesses, return_exceptions=True)
    assert ({type(each) for each in answers}, len(queries)) == ({UnknownKey}, 2)


async def test_one_keys_reads_cannot_queue_without_end(direct, monkeypatch):
    monkeypatch.setattr("policy_service.gate.engine.reader.MOST_WAITING_PER_SENDER", 3)
    busy, quiet = await direct.agent("busy"), await direct.agent("quiet")
    reads = [direct.service.run(each, assets.list_assets) for each in (*[busy] * 4, quiet)]
    answers = await asyncio.gather(*reads, return_exceptions=True)
    assert [isinstance(each, Unavailable) for each in answers] == [False] * 3 + [True, False]


async def test_only_a_refresh_beside_a_long_backlog_may_lag(direct, monkeypatch):
    async def shown(*, refreshing):
        REFRESHING.set(refreshing)
        return (await direct.run(credentials.get_credential, "shopper")).spent

    agent = await direct.agent()
    await direct.ask(agent)
    assert await shown(refreshing=True) == "1.00"
    monkeypatch.setattr("policy_service.gate.service._CHEAP_BACKLOG", 0)
    await direct.ask(agent)
    assert [await shown(refreshing=True), await shown(refreshing=False)] == ["1.00", "2.00"]
