"""Commands on a folder whose gate is on PostgreSQL."""

from dataclasses import replace

import pytest

from policy_service.folder import CannotStart
from tests.api.checks import checked_entries
from tests.cli.running import invoke, vacant_url
from tests.replicas.fleet import codes, paused, seen_from
from tests.support.gates import ThreadGate
from tests.upkeep.folders import upkeep


@pytest.fixture
def stopped(postgres, tmp_path):
    """An agent that has spent $1, at a gate that is down."""
    with ThreadGate(tmp_path / "gate", database_url=postgres.new_database()) as gate:
        agent = gate.first_account().agent()
        assert agent.codes() == []
    return agent


def test_a_command_reaches_the_replica_that_it_names(replicas):
    for gate in replicas:
        ran = invoke("status", "--json", "--data-dir", gate.folder.path, SPENDGATE_URL=gate.url)
        assert ran.json()["gate"]["url"] == gate.url


def test_a_freeze_passes_over_a_replica_that_hangs(replicas):
    account = replicas[0].new_account()
    agent, folder = account.agent(), replicas[0].folder
    (first,) = [gate for gate in replicas if gate.url == folder.serving().url]
    with paused(first):
        ran = invoke("freeze", "--data-dir", folder.path, SPENDGATE_OWNER_KEY=account.owner_key)
    assert ran.code == 0, ran.err
    assert codes(first, agent) == ["account_frozen"]


def test_the_address_of_a_replica_on_another_machine_is_not_used(stopped, shared_gate):
    gate = stopped.account.gate
    gate.folder.open()
    try:
        gate.folder.announce(replace(shared_gate.folder.serving(), machine="another"))
        accounts = upkeep(gate, "account", "list", "--json").json()
    finally:
        gate.folder.close()
    assert [(each["name"], each["ledger_size"]) for each in accounts] == [("default", 6)]


def test_a_gate_with_no_replica_up_can_be_read_and_frozen(stopped):
    gate = stopped.account.gate
    assert upkeep(gate, "log", "--json").json()["decision"] == "allow"
    assert upkeep(gate, "freeze").code == 0
    assert upkeep(gate, "check").code == 0
    assert "Give --database-url" in upkeep(gate, "serve", "--port", 0).err
    with gate:
        assert stopped.codes() == ["account_frozen"]


def test_a_replicas_folder_never_starts_afresh_on_an_empty_database(stopped, postgres):
    folder, empty = stopped.account.gate.folder, postgres.new_database()
    place = folder.database_place.read_text()
    folder.owner_key.unlink()  # only the first replica's folder has one
    with pytest.raises(CannotStart, match="database is missing or empty"):
        ThreadGate(folder.path, database_url=empty).start()
    assert folder.database_place.read_text() == place


def test_a_backup_is_restored_and_moved_back_to_postgres(postgres, tmp_path):
    file, url = tmp_path / "backup", postgres.new_database()
    with ThreadGate(tmp_path / "old", database_url=postgres.new_database()) as old:
        account = old.first_account()
        agent = account.agent(daily_max_minor=100)
        assert agent.codes(memo="kept") == []
        entries = checked_entries(account)
        sizes = upkeep(old, "backup", "--out", file, "--json").json()["entries"]
        assert sizes == {"default": len(entries)}
    assert "restored into SQLite" in upkeep(old, "restore", file).err

    new = ThreadGate(tmp_path / "new", database_url=url)
    assert upkeep(new, "restore", file).code == 0
    assert upkeep(new, "migrate-to", url).code == 0
    with new:
        assert seen_from(new, account).call("GET", "/v1/account").status_code == 401
        owner = new.first_account().owner
        assert list(owner.entries())[: len(entries)] == entries
        assert next(owner.decisions()).memo == "kept"
        assert codes(new, agent) == ["credential_frozen", "daily_cap_exceeded"]
    assert upkeep(new, "check").code == 0


@pytest.mark.parametrize("command", [["serve", "--port", 0, "--database-url"], ["migrate-to"]])
@pytest.mark.parametrize(
    "start",
    [
        "postgresql://gate:hunter2@127.0.0.1/db?",
        "postgresql://gate@127.0.0.1/db?password=hunter2&",
        "postgresql://gate:a@hunter2@127.0.0.1/db?",
        "postgresql://gate:1/hunter2@127.0.0.1/db?",
        "postgresql://gate:hunter2%zz@127.0.0.1/db?",
        "postgresql://gate:hunter2/db?",
        "postgresql:/gate:hunter2@127.0.0.1/db?",
    ],
)
def test_a_bad_url_never_shows_its_password(tmp_path, command, start):
    if command == ["migrate-to"]:
        (tmp_path / "spendgate.db").touch()
    with vacant_url() as vacant:
        url = f"{start}hostaddr=127.0.0.1&port={vacant.rpartition(':')[2]}"
        ran = invoke(*command, url, "--data-dir", tmp_path)
    assert ran.code in (2, 3) and ran.err.startswith("Error: ")
    assert "hunter2" not in ran.out + ran.err


def test_the_folder_does_not_keep_the_password(postgres, tmp_path):
    url = postgres.new_database().replace("gate@", "gate:hunter2@")
    with ThreadGate(tmp_path / "gate", database_url=url) as gate:
        assert not any("hunter2" in path.read_text() for path in gate.folder.path.iterdir())
