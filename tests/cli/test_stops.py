import pytest

from tests.cli.running import invoke


def test_freezing_and_unfreezing(agent, as_owner):
    assert as_owner("freeze", "shopper").out.startswith("Froze the agent shopper")
    assert as_owner("freeze", "--reason", "a loop").out.startswith("Froze the account")
    assert as_owner("freeze").out.startswith("No change")
    assert agent.codes() == ["account_frozen", "credential_frozen"]
    assert "a loop" in as_owner("status").out
    assert "The whole account is frozen" in as_owner("unfreeze", agent.id).err
    assert as_owner("unfreeze", "--json").json()["state"] == "active"
    assert agent.codes() == []


@pytest.mark.parametrize("name", ["", " ", ".", "..", "../account"])
def test_a_blank_agent_never_unfreezes_the_account(account, as_owner, name):
    account.owner.freeze()
    assert as_owner("unfreeze", name).code == 2
    assert account.owner.account().state == "frozen"


def test_an_agent_freezes_itself_and_no_other(account, agent):
    other = account.agent("other")
    settings = {"SPENDGATE_URL": account.gate.url, "SPENDGATE_AGENT_KEY": agent.key}
    assert invoke("freeze", "other", **settings).code == 3
    ran = invoke("freeze", **settings)
    assert ran.out.startswith("Froze the agent shopper")
    assert "NOT the account" in ran.err
    assert invoke("unfreeze", "shopper", **settings).code == 2
    assert (agent.codes(), other.codes()) == (["credential_frozen"], [])


def test_an_owner_whose_shell_holds_an_agents_key_freezes_the_account(own_gate):
    account = own_gate.first_account()
    settings = {"SPENDGATE_URL": own_gate.url, "SPENDGATE_AGENT_KEY": account.agent().key}
    assert invoke("freeze", "--data-dir", own_gate.folder.path, **settings).code == 0
    assert account.owner.account().state == "frozen"


def test_status_shows_totals_whole(account, agent, as_owner):
    agent.ask(amount="0.123456")
    ran = as_owner("status", COLUMNS=20)
    row = f"shopper active 0.123456 USD 4.876544 USD {agent.id} -"
    assert ran.out.splitlines()[-1].split() == row.split()
    assert f"{account.size()} entries" in ran.out
    assert ran.err == ""
