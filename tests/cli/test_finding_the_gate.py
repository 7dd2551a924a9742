import pytest

from tests.cli.running import FLAGS, finish, invoke, run, start, terminal, vacant_url


@pytest.fixture
def local(own_gate):
    """The command, with nothing to go by but the gate's folder."""
    return lambda *args, **variables: invoke(*args, "--data-dir", own_gate.folder.path, **variables)


def test_without_a_terminal_the_key_file_reads_and_stops_but_changes_nothing(own_gate, local):
    account = own_gate.first_account()
    account.agent("shopper")
    assert local("freeze").code == 0
    size = account.size()
    for change in (
        ["unfreeze"],
        ["agent", "add", "second", *FLAGS],
        ["policy", "set", "shopper", "--daily", "500"],
        ["key", "issue", "owner"],
        ["key", "rotate", "shopper"],
    ):
        ran = local(*change)
        assert ran.code == 2
        assert "set SPENDGATE_OWNER_KEY" in ran.err
    assert account.size() == size
    assert local("agent", "revoke", "shopper").code == 0
    status = local("status", "--json").json()
    assert (status["account"]["state"], status["agents"][0]["state"]) == ("frozen", "revoked")


def test_at_a_terminal_changes_work_and_revoking_asks_first(own_gate):
    account = own_gate.first_account()
    account.agent("shopper")
    account.owner.freeze()

    def typing(answer, *args):
        with terminal(answer) as device:
            return run(*args, stdin=device, SPENDGATE_DATA_DIR=own_gate.folder.path).code

    assert typing("", "unfreeze") == 0
    assert typing("n\n", "agent", "revoke", "shopper") == 3
    assert account.owner.credential("shopper").state == "active"
    assert typing("y\n", "agent", "revoke", "shopper") == 0
    assert account.owner.credential("shopper").state == "revoked"


def test_the_files_key_goes_only_to_the_folders_own_gate(gate, own_gate, local):
    elsewhere = local("freeze", SPENDGATE_URL=gate.url)
    assert elsewhere.code == 2
    assert "keys are not sent there" in elsewhere.err
    with vacant_url() as nowhere:
        moved = local("freeze", SPENDGATE_URL=nowhere)
    assert moved.code == 3
    assert own_gate.url in moved.err
    assert own_gate.first_account().owner.account().state == "active"
    by_name = own_gate.url.replace("127.0.0.1", "localhost") + "/"
    assert local("freeze", "--json", SPENDGATE_URL=by_name).json()["changed"]


def test_the_variables_win_over_the_folder(account, as_owner, own_gate):
    assert as_owner("freeze", "--data-dir", own_gate.folder.path).code == 0
    assert account.owner.account().state == "frozen"
    assert own_gate.first_account().owner.account().state == "active"


def test_a_stopped_gate_is_frozen_and_read_by_several_commands_at_once(own_gate):
    own_gate.first_account().agent("shopper")
    own_gate.stop()
    commands = (["freeze", "--reason", "a loop"], ["status", "--json"], ["status"])
    started = [start(*each, SPENDGATE_DATA_DIR=own_gate.folder.path) for each in commands]
    freeze, status_json, status = map(finish, started)
    assert freeze.out == f"Froze the account on the stopped gate in {own_gate.folder.path}.\n"
    assert status_json.json()["gate"]["serving"] is False
    assert "down" in status.out
    own_gate.start()
    assert own_gate.first_account().owner.account().stop.reason == "a loop"


def test_a_stopped_gates_stand_in_is_never_given_as_the_address(own_gate, local):
    owner_key = own_gate.first_account().owner_key
    own_gate.stop()
    added = local("agent", "add", "shopper", *FLAGS, SPENDGATE_OWNER_KEY=owner_key)
    assert added.exports().keys() == {"SPENDGATE_AGENT_KEY", "SPENDGATE_PUBLIC_KEY"}
    assert "127.0.0.1" not in added.err


def test_a_freeze_says_when_it_went_to_the_folder_in_place_of_the_url(gate, own_gate, local):
    another_gates_key = gate.new_account().owner.key_set().keys[0].x
    own_gate.stop()
    refused = local("freeze", SPENDGATE_URL=gate.url)
    assert refused.code == 2
    with vacant_url() as nowhere:
        refused = local("freeze", SPENDGATE_URL=nowhere, SPENDGATE_PUBLIC_KEY=another_gates_key)
        ran = local("freeze", SPENDGATE_URL=nowhere)
    assert refused.code == 3
    assert "different gate" in refused.err
    assert f"Nothing answers at SPENDGATE_URL ({nowhere})" in ran.err
    assert ran.out.startswith("Froze the account on the stopped gate in")


def test_a_remote_url_never_leads_to_the_folder(own_gate, local, monkeypatch):
    def no_network(*_, **__):
        raise ConnectionRefusedError("no network")

    owner_key = own_gate.first_account().owner_key
    own_gate.stop()
    with monkeypatch.context() as patch:
        patch.setattr("socket.create_connection", no_network)
        remote = {"SPENDGATE_URL": "https://gate.invalid"}
        assert local("freeze", **remote).code == 2
        assert local("freeze", **remote, SPENDGATE_OWNER_KEY=owner_key).code == 3
    assert local("status", "--json").json()["account"]["state"] == "active"


@pytest.mark.parametrize("args", [["freeze"], ["status"], ["account", "create", "second"]])
def test_a_mistyped_folder_does_not_become_a_new_gate(tmp_path, args):
    ran = invoke(*args, "--data-dir", tmp_path)
    assert ran.code == 3
    assert "No gate is serving" in ran.err
    assert list(tmp_path.iterdir()) == []


def test_an_unknown_key_is_traced_to_its_variable(as_owner):
    ran = as_owner("status", SPENDGATE_OWNER_KEY="sg_owner_unknown")
    assert ran.code == 3
    assert "The key from SPENDGATE_OWNER_KEY is unknown" in ran.err
