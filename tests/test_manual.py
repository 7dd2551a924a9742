"""The manual's examples, run as typed against a gate in the default folder."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.running import terminal
from tests.support.gates import ProcessGate, clean_environment
from tests.support.shared import REPOSITORY


@pytest.fixture
def home_gate():
    with ProcessGate(Path.home() / ".spendgate") as gate:
        yield gate


def block(page, containing):
    blocks = re.findall(r"```\w+\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL)
    (found,) = [text for text in blocks if containing in text]
    return found


def typed(script, folder, **variables):
    (folder / ".venv").symlink_to(sys.prefix)
    with terminal() as keyboard:
        ran = subprocess.run(
            ["bash", "-c", script],
            cwd=folder,
            env=clean_environment(**variables),
            stdin=keyboard,
            capture_output=True,
            text=True,
        )
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def test_the_story_with_the_command(home_gate, tmp_path):
    typed(block("README.md", "agent add shopper"), tmp_path)
    owner = home_gate.first_account().owner
    outcomes = [decision.decision for decision in owner.decisions(order="oldest")]
    assert outcomes == ["allow"] * 5 + ["deny"]
    assert owner.account().state == "frozen"


def test_the_story_with_curl(home_gate, tmp_path):
    printed = typed(block("docs/http.md", "buy()"), tmp_path, SPENDGATE_URL=home_gate.url)
    assert re.findall(r"^\d+$", printed, re.MULTILINE) == ["200"] * 5 + ["403"] * 2
    assert "account_frozen" in printed.splitlines()[-2]


def test_the_python_examples(agent, monkeypatch):
    account = agent.account
    monkeypatch.setenv("SPENDGATE_URL", account.gate.url)
    monkeypatch.setenv("SPENDGATE_AGENT_KEY", agent.key)
    monkeypatch.setenv("SPENDGATE_OWNER_KEY", account.owner_key)
    names = {}
    exec(block("README.md", "Gate().authorize_spend"), names)
    for _ in range(5):
        exec(block("docs/python.md", "except SpendDenied"), names)
    exec(block("docs/python.md", "Owner()"), names)
    assert names["decision"].reasons[0].code == "daily_cap_exceeded"
    assert account.owner.credential("researcher").state == "frozen"

    names = {"gate_url": account.gate.url, "receipt": names["receipt"].jws}
    exec(block("docs/ledger.md", "PyJWKClient"), names)
    assert names["claims"]["amount"] == "1.00"
