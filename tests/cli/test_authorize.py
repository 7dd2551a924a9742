import json
import os

import pytest
from nacl.signing import SigningKey

from spendgate import jws
from tests.cli.running import invoke, run, vacant_url

URL = "https://api.example.com/search"


@pytest.fixture
def settings(gate, agent):
    return {"SPENDGATE_URL": gate.url, "SPENDGATE_AGENT_KEY": agent.key}


@pytest.mark.parametrize(
    ("args", "code"),
    [
        ([URL, "1"], 0),
        (["api.example.com:8443", "0.005", "--currency", "usd"], 0),
        (["--url", URL, "--amount", "1"], 0),
        (["--domain", "api.example.com", "--amount", "1"], 0),
        ([URL, "1.01"], 1),
        ([URL, "1.01", "--json"], 1),
        ([URL, "1", "--currency", "EUR"], 1),
        (["other.example", "1"], 1),
        ([], 2),
        ([URL], 2),
        ([URL, "0"], 2),
        ([URL, "-1"], 2),
        ([URL, "1,5"], 2),
        ([URL, ""], 2),
        (["", "1"], 2),
        (["api.example.com/search", "1"], 2),
        ([URL, "1", "--amount", "2"], 2),
        ([f"--url={URL}", "1"], 2),
        ([URL, "1", "--idempotency-key", "again"], 2),
        (["--help", "1"], 2),
        ([URL, "--help"], 2),
    ],
)
def test_exit_codes(account, settings, args, code):
    size = account.size()
    assert invoke("authorize", *args, **settings).code == code
    assert account.size() == size + (code < 2)


def test_json_holds_the_recorded_receipt(account, settings):
    allow = invoke("authorize", URL, "1", "--json", "--memo", "tea", **settings).json()
    deny = json.loads(invoke("authorize", URL, "2", "--json", **settings).out)
    recorded = account.owner.decision(allow["receipt_id"])
    assert (allow["decision"], allow["amount"], allow["remaining"]) == ("allow", "1.00", "4.00")
    assert (recorded.receipt, recorded.memo) == (allow["receipt"], "tea")
    assert (deny["decision"], deny["reasons"][0]["code"]) == ("deny", "per_tx_cap_exceeded")


def test_what_cannot_be_confirmed_exits_with_3(settings):
    other_key = jws.public_key_text(SigningKey.generate().verify_key)
    with vacant_url() as nowhere:
        for change in (
            {"SPENDGATE_URL": nowhere},
            {"SPENDGATE_AGENT_KEY": "sg_agent_unknown"},
            {"SPENDGATE_PUBLIC_KEY": other_key},
        ):
            ran = invoke("authorize", URL, "1", "--json", **settings | change)
            assert (ran.code, ran.out) == (3, "")


@pytest.mark.parametrize(("amount", "code"), [("1", 0), ("2", 1)])
def test_a_closed_stdout_leaves_the_exit_code_alone(settings, amount, code):
    reading, writing = os.pipe()
    os.close(reading)
    ran = run("authorize", URL, amount, stdout=writing, **settings)
    os.close(writing)
    assert (ran.code, ran.err) == (code, "")


def test_it_uses_only_the_agents_key_and_never_opens_a_stopped_gate(own_gate):
    account = own_gate.first_account()
    key = account.agent().key
    args = ("authorize", URL, "1", "--data-dir", own_gate.folder.path)
    assert invoke(*args, SPENDGATE_AGENT_KEY=key).code == 0
    keyless = invoke(*args, SPENDGATE_OWNER_KEY=account.owner_key)
    assert keyless.code == 2
    assert "SPENDGATE_AGENT_KEY is not set" in keyless.err
    own_gate.stop()
    assert invoke(*args, SPENDGATE_AGENT_KEY=key).code == 3
