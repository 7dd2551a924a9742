import pytest

from tests.cli.running import invoke


def test_rotating_by_agent_name_keeps_the_totals(agent, as_owner):
    agent.ask()
    new_key = as_owner("key", "rotate", "shopper").exports()["SPENDGATE_AGENT_KEY"]
    assert agent.ask().status_code == 401
    agent.key = new_key
    assert agent.ask().json()["remaining"] == "3.00"


def test_an_agent_with_two_keys_needs_the_keys_id(agent, as_owner):
    second = as_owner("key", "issue", "agent", "--agent", "shopper", "--json").json()
    ran = as_owner("key", "revoke", "shopper")
    assert ran.code == 2
    assert f"{agent.key_id}, {second['key_id']}" in ran.err
    assert as_owner("key", "revoke", second["key_id"]).code == 0
    rows = [line.split()[:4] for line in as_owner("key", "list").out.splitlines()]
    assert rows[2:] == [
        [agent.key_id, "agent", "shopper", "active"],
        [second["key_id"], "agent", "shopper", "revoked"],
    ]
    assert "--agent: is required" in as_owner("key", "issue", "agent").err


@pytest.mark.parametrize(("role", "freeze_code"), [("responder", 0), ("auditor", 3)])
def test_an_issued_keys_lines_work_as_they_are(as_owner, role, freeze_code):
    settings = as_owner("key", "issue", role).exports()
    assert invoke("status", **settings).code == 0
    assert invoke("freeze", **settings).code == freeze_code
    assert invoke("unfreeze", **settings).code == 3


def test_the_key_file_follows_its_own_key_and_no_other(own_gate):
    account = own_gate.first_account()
    in_file = next(account.owner.keys())
    other = account.owner.issue_key("owner")

    def rotate(key_id, using):
        settings = {"SPENDGATE_DATA_DIR": own_gate.folder.path, "SPENDGATE_OWNER_KEY": using}
        return invoke("key", "rotate", key_id, **settings).exports()["SPENDGATE_OWNER_KEY"]

    other_secret = rotate(other.key_id, using=other.key)
    assert own_gate.folder.owner_key.read_text() == f"{account.owner_key}\n"
    new_secret = rotate(in_file.key_id, using=other_secret)
    assert own_gate.folder.owner_key.read_text() == f"{new_secret}\n"
    assert own_gate.folder.owner_key.stat().st_mode & 0o777 == 0o600


def test_a_lost_owner_key_is_replaced_while_the_gate_is_down(own_gate):
    lost = own_gate.first_account()
    own_gate.stop()
    own_gate.folder.owner_key.unlink()
    here = {"SPENDGATE_DATA_DIR": own_gate.folder.path}
    assert "reset-owner-key" in invoke("status", **here).err
    assert invoke("account", "reset-owner-key", **here).code == 0
    own_gate.start()
    assert own_gate.first_account().owner.account().name == "default"
    assert lost.call("GET", "/v1/account").status_code == 401


def test_the_new_key_is_printed_when_it_cannot_be_saved(own_gate):
    own_gate.folder.owner_key.unlink()
    own_gate.folder.owner_key.mkdir()
    ran = invoke("account", "reset-owner-key", "--data-dir", own_gate.folder.path)
    assert ran.code == 3
    assert "was not updated" in ran.err
    key = ran._replace(code=0).exports()["SPENDGATE_OWNER_KEY"]
    assert own_gate.call(key, "GET", "/v1/account").status_code == 200


def test_a_second_account_leaves_the_key_file_alone(own_gate):
    here = ("--data-dir", own_gate.folder.path)
    in_file = own_gate.folder.owner_key.read_text()
    first = invoke("account", "create", "research", *here).exports()
    assert invoke("status", "--json", **first).json()["account"]["name"] == "research"
    second = invoke("account", "reset-owner-key", "research", *here).exports()
    assert (invoke("status", **first).code, invoke("status", **second).code) == (3, 0)
    assert own_gate.folder.owner_key.read_text() == in_file
    listed = invoke("account", "list", "--json", *here).json()
    assert {each["name"] for each in listed} == {"default", "research"}


@pytest.mark.parametrize("args", [["create", "research"], ["reset-owner-key"]])
def test_a_script_must_name_the_folder_to_act_as_operator(args):
    ran = invoke("account", *args)
    assert ran.code == 2
    assert "name the gate's folder" in ran.err
