"""`spendgate migrate-to`."""

import shutil
from base64 import b64encode
from contextlib import contextmanager

import pytest

from policy_service.folder import CannotStart
from policy_service.store.sqlite import Sqlite
from policy_service.upkeep import moving
from tests.api.checks import checked_entries, merkle_root, ok
from tests.replicas.fleet import ask, codes, seen_from
from tests.support.gates import ThreadGate
from tests.upkeep.folders import upkeep

MEMO = "caf\xe9 \U0001f600"


@pytest.fixture
def spent(tmp_path):
    """An agent that has spent its cap, at a stopped gate on SQLite."""
    with ThreadGate(tmp_path / "gate") as gate:
        agent = gate.new_account().agent(daily_max_minor=100)
        agent.receipt = ok(agent.ask(idempotency_key="k", memo=MEMO))["receipt"]
        agent.ask(memo="a\0b")
        agent.entries = checked_entries(agent.account)
    return agent


def assert_carries_on(agent, url):
    with ThreadGate(agent.account.gate.folder.path, database_url=url) as gate:
        assert checked_entries(seen_from(gate, agent.account)) == agent.entries
        assert ok(ask(gate, agent, idempotency_key="k", memo=MEMO))["receipt"] == agent.receipt
        assert codes(gate, agent) == ["daily_cap_exceeded"]
        assert upkeep(gate, "check").code == 0


def test_the_roots_stay_and_the_old_database_cannot_serve(spent, postgres, tmp_path):
    gate, url = spent.account.gate, postgres.new_database()
    moved = upkeep(gate, "migrate-to", url, "--json").json()
    root = b64encode(merkle_root(spent.entries)).decode()
    assert {"account": spent.account.name, "entries": len(spent.entries), "root": root} in moved
    assert_carries_on(spent, url)
    assert "holds no gate on SQLite" in upkeep(gate, "migrate-to", postgres.new_database()).err

    copy = ThreadGate(shutil.copytree(gate.folder.path, tmp_path / "copy"))
    copy.folder.database_place.unlink()
    (copy.folder.path / "spendgate.db.moved").rename(copy.folder.database)
    with pytest.raises(CannotStart, match="moved to PostgreSQL"):
        copy.start()


def test_a_taken_target_or_a_serving_gate_is_refused_and_nothing_changes(spent, postgres, tmp_path):
    gate, taken = spent.account.gate, postgres.new_database()
    with ThreadGate(tmp_path / "other", database_url=taken) as other:
        assert "holds a gate" in upkeep(gate, "migrate-to", taken).err
        assert len(upkeep(other, "account", "list", "--json").json()) == 1
    with pytest.raises(CannotStart, match="migrate-to"):
        ThreadGate(gate.folder.path, database_url=taken).start()
    with gate:
        assert "Another gate is serving" in upkeep(gate, "migrate-to", taken).err
        assert spent.codes() == ["daily_cap_exceeded"]


def cut(*_):
    raise OSError("cut short")


def cut_after_the_mark(patch):
    write = Sqlite.write

    @contextmanager
    def writing(self):
        with write(self) as tx:
            yield tx
        cut()

    patch.setattr(Sqlite, "write", writing)


CUTS = {
    "before the mark": lambda patch: patch.setattr(Sqlite, "write", cut),
    "before the copy commits": cut_after_the_mark,
    "after it commits": lambda patch: patch.setattr(moving, "write_secret", cut),
}


@pytest.mark.parametrize("moment", CUTS)
def test_a_move_that_was_cut_short_is_run_again(spent, postgres, monkeypatch, moment):
    gate, url = spent.account.gate, postgres.new_database()
    with monkeypatch.context() as patch:
        CUTS[moment](patch)
        assert "cut short" in upkeep(gate, "migrate-to", url).err
    if moment != "before the mark":
        with pytest.raises(CannotStart, match="run it again"):
            gate.start()
        assert "Finish that move" in upkeep(gate, "migrate-to", postgres.url("another")).err
    assert upkeep(gate, "migrate-to", url).code == 0
    assert_carries_on(spent, url)
