import subprocess
import sys

import pytest

import spendgate
from spendgate import InvalidInput, Owner
from tests.support.gates import PURCHASE


def test_settings_come_from_the_environment_as_people_paste_them(connect, gate, agent, monkeypatch):
    monkeypatch.setenv("SPENDGATE_URL", f" {gate.url}/\n")
    monkeypatch.setenv("SPENDGATE_AGENT_KEY", f"{agent.key}\r\n")
    assert connect().authorize_spend(**PURCHASE).amount == 1


def test_an_agent_never_picks_up_the_owners_key(connect, gate, account, monkeypatch):
    monkeypatch.setenv("SPENDGATE_OWNER_KEY", account.owner_key)
    with pytest.raises(InvalidInput, match="SPENDGATE_AGENT_KEY"):
        connect(gate.url)


@pytest.mark.parametrize("variable", ["OWNER", "RESPONDER", "AUDITOR"])
def test_an_owner_client_takes_any_readers_key(gate, account, monkeypatch, variable):
    monkeypatch.setenv(f"SPENDGATE_{variable}_KEY", account.owner.issue_key(variable.lower()).key)
    with Owner(gate.url) as owner:
        assert owner.account().name == account.name


@pytest.mark.parametrize(
    ("setting", "values", "named"),
    [
        (
            "url",
            ["gate.example", "ftp://gate.example", "https://a:b@gate.example"],
            "SPENDGATE_URL",
        ),
        ("url", ["https://gate.example/?a=1", "https://gate.example/#a"], "SPENDGATE_URL"),
        ("url", ["http://gate.example", "http://localhost.other.example"], "plain http"),
        ("key", ["", " ", "sg_agent_é", "sg_agent_a\r\nx-other: 1"], "key"),
        ("public_key", ["", "short", "é" * 43, "A" * 44], "public_key"),
        ("timeout_s", [0, -1, float("inf"), float("nan"), None, "5"], "timeout_s"),
        ("retries", [-1, float("inf"), None, "2"], "retries"),
    ],
)
def test_a_bad_setting_is_named_before_anything_is_sent(connect, gate, setting, values, named):
    for value in values:
        with pytest.raises(InvalidInput, match=named) as raised:
            connect(**{"url": gate.url, "key": "sg_agent_key", setting: value})
        assert "sg_agent_" not in str(raised.value)


def test_plain_http_to_another_host_takes_a_deliberate_choice(monkeypatch):
    with Owner("http://gate.example", "sg_owner_key", allow_http=True) as owner:
        assert owner.url == "http://gate.example"
    monkeypatch.setenv("SPENDGATE_ALLOW_HTTP", "0")
    with pytest.raises(InvalidInput, match="plain http"):
        Owner("http://gate.example", "sg_owner_key")
    monkeypatch.setenv("SPENDGATE_ALLOW_HTTP", "1")
    with Owner("http://gate.example", "sg_owner_key") as owner:
        assert owner.url == "http://gate.example"


def test_importing_the_sdk_loads_no_server_library():
    script = "import sys, spendgate; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    server = {"policy_service", "ledger", "fastapi", "starlette", "uvicorn", "uvloop", "typer"}
    assert "spendgate" in loaded
    assert not loaded & {*server, "sqlalchemy", "sqlmodel", "alembic"}


def test_the_export_list_is_every_public_class_and_each_error_has_one_base():
    classes = {name: each for name, each in vars(spendgate).items() if isinstance(each, type)}
    assert spendgate.__all__ == sorted([*classes, "checkpoint", "checkpoint_async"])
    errors = {name for name, each in classes.items() if issubclass(each, spendgate.SpendgateError)}
    running = {"AgentCancelled", "AsyncRun", "LoopGuard", "Run"}
    assert classes.keys() - errors == {"AsyncGate", "Gate", "Owner", "Receipt", *running}
