import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import NullPool, create_engine

from policy_service.folder import CannotStart, DataFolder, Given
from policy_service.store.entries import StoredEntry
from policy_service.store.opening import database_of, postgres_at
from policy_service.store.sqlite import Sqlite
from policy_service.store.tables import EntryRow, metadata, table_of
from tests.support.direct import direct_gate


@pytest.fixture
def database(tmp_path):
    with closing(Sqlite(tmp_path / "spendgate.db")) as database:
        database.migrate()
        yield database


def test_the_migrations_build_the_declared_tables(tmp_path, new_database):
    url = new_database()
    with closing(database_of(DataFolder(tmp_path, Given(url)))) as database:
        database.migrate()
    address = url.replace(":", "+psycopg:", 1) if url else f"sqlite:///{database.name}"
    with create_engine(address, poolclass=NullPool).connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    assert StoredEntry._fields == tuple(table_of(EntryRow).columns.keys())


def test_postgres_commits_synchronously_whatever_the_servers_default(postgres):
    url = postgres.new_database()
    postgres.execute(f"ALTER DATABASE {url.rpartition('/')[2]} SET synchronous_commit = off")
    with closing(postgres_at(url)) as database, database.write() as tx:
        assert tx.cursor.execute("SHOW synchronous_commit").fetchone() == ("on",)


def test_every_commit_is_synced(database):
    with database.writer.connect() as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


@pytest.mark.anyio
async def test_a_database_from_a_newer_version_is_refused(tmp_path):
    async with direct_gate(tmp_path):
        pass
    with closing(sqlite3.connect(tmp_path / "spendgate.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(CannotStart, match="newer Spendgate"):
        async with direct_gate(tmp_path):
            pass


@pytest.mark.anyio
async def test_a_file_that_is_no_database_is_refused_and_left_alone(tmp_path):
    (tmp_path / "spendgate.db").write_text("my notes" * 100)
    with pytest.raises(CannotStart, match="not a database"):
        async with direct_gate(tmp_path):
            pass
    assert (tmp_path / "spendgate.db").read_text() == "my notes" * 100


@pytest.mark.anyio
async def test_a_decision_takes_no_more_database_steps_after_a_long_history(tmp_path, monkeypatch):
    steps = []
    real_connect = sqlite3.dbapi2.connect

    def counting_connect(*args, **options):
        connection = real_connect(*args, **options)
        connection.set_progress_handler(lambda: steps.append(1), 1)
        return connection

    async def steps_of_one_decision(key):
        steps.clear()
        assert (await gate.ask(agent, amount="0.001", idempotency_key=key)).decision == "allow"
        return len(steps)

    monkeypatch.setattr(sqlite3.dbapi2, "connect", counting_connect)
    async with direct_gate(tmp_path) as gate:
        agent = await gate.agent()
        await steps_of_one_decision("loads the totals")
        gate.clock.advance(1)
        at_first = await steps_of_one_decision("early")
        for number in range(1400):
            gate.clock.advance(1)
            await steps_of_one_decision(str(number))
        gate.clock.advance(1)
        assert 0 < await steps_of_one_decision("late") <= at_first * 1.1
