"""`audit export`, `audit verify`, `receipt` and journals, as users meet them."""

import json
from codecs import BOM_UTF8
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from spendgate import InvalidInput, SpendDenied, SpendgateError
from tests.audit.ledgers import Ledger, save_keys, stranger
from tests.cli.running import invoke, run
from tests.support.gates import PURCHASE

VERIFY = ("audit", "verify", "ledger", "--keys", "keys", "--since", "since", "--receipts", "kept")
RECEIPT = ("receipt", "verify", "receipt", "--keys", "keys", "--proof", "proof")
FILES = ("ledger", "keys", "since", "kept", "receipt", "proof")


@pytest.fixture
def receipt(agent, tmp_path, monkeypatch):
    """An allow, with each of FILES in the working folder."""
    monkeypatch.chdir(tmp_path)
    account = agent.account
    Path("since").write_bytes(account.owner.checkpoint().encode())
    sdk = agent.sdk(journal="kept")
    allowed = sdk.authorize_spend(**PURCHASE)
    with pytest.raises(SpendDenied):
        sdk.authorize_spend(**PURCHASE | {"amount": "2"})
    Path("receipt").write_text(f"{allowed.jws}\n")
    save_keys(account, Path("keys"))
    key = account.owner.issue_key("auditor").key
    env = {"SPENDGATE_URL": account.gate.url, "SPENDGATE_AUDITOR_KEY": key}
    assert invoke("audit", "export", "--out", "ledger", **env).code == 0
    Path("proof").write_text(invoke("receipt", "proof", allowed.receipt_id, **env).out)
    return allowed


def resave(change, names=FILES):
    for path in map(Path, names):
        path.write_bytes(change(path.read_bytes()))


def test_exit_codes_of_the_real_command(receipt):
    passed = run(*VERIFY)
    assert passed.code == 0, passed.err
    assert "8. Every kept receipt is in the ledger (2)." in passed.out
    resave(lambda data: data.replace(f"{receipt.jws}\n".encode(), b""), ["ledger"])
    failed = run(*VERIFY)
    assert failed.code == 1
    assert f"Check 3 (order) failed at entry {receipt.claims['seq']}" in failed.out
    found = json.loads(invoke(*VERIFY, "--json").out)
    assert (found["verified"], found["check"], found["seq"]) == (False, 3, receipt.claims["seq"])
    assert invoke("audit", "verify", "ledger").code == 2
    assert invoke("audit", "verify", "ledger", "--keys", "since").code == 2
    assert invoke("audit", "verify", "absent", "--keys", "keys").code == 3


@pytest.mark.parametrize(
    "change",
    [
        lambda data: BOM_UTF8 + data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data.replace(b"\n", b" \t\n  ") + b"\n\n",
        lambda data: data.replace(b"\neyJ", b"\n\neyJ").rstrip(),
    ],
    ids=["bom-crlf", "padded", "empty-lines"],
)
def test_files_as_editors_save_them(receipt, change):
    clean = [invoke(*command, "--json").json() for command in (VERIFY, RECEIPT)]
    resave(change)
    assert [invoke(*command, "--json").json() for command in (VERIFY, RECEIPT)] == clean


def test_bare_carriage_returns(receipt):
    resave(lambda data: data.replace(b"\n", b"\r"), ["since"])
    assert invoke(*VERIFY).code == 0
    resave(lambda data: data.replace(b"\n", b"\r"), ["ledger"])
    assert "save it with LF or CRLF" in invoke(*VERIFY).out


@pytest.mark.parametrize("name", ["ledger", "since", "kept", "receipt"])
def test_utf16_is_named_as_the_cause(receipt, name):
    resave(lambda data: data.decode().encode("utf-16"), [name])
    ran = invoke(*(RECEIPT if name == "receipt" else VERIFY))
    assert ran.code != 0
    assert "save it as UTF-8" in ran.out + ran.err


def test_a_receipt_with_and_without_its_proof(receipt):
    placed = invoke(*RECEIPT, "--json").json()
    assert (placed["in_ledger"], placed["not_proved"]) == (True, [])
    assert (placed["receipt_id"], placed["claims"]) == (receipt.receipt_id, receipt.claims)
    deny = Path("kept").read_text().split()[1]
    alone = invoke("receipt", "verify", deny, "--keys", "keys")
    assert alone.code == 0
    assert "genuine deny (per_tx_cap_exceeded)" in alone.out
    assert "Not proved: That it is in the ledger" in alone.out


def test_what_is_not_a_genuine_receipt_in_its_place(receipt, account):
    def failed_check(token, *options):
        ran = invoke("receipt", "verify", token, "--keys", "keys", "--json", *options)
        assert ran.code == 1
        return json.loads(ran.out)["check"]

    ledger = Ledger.of(account)
    assert failed_check(stranger().sign(receipt.claims).decode()) == 2
    assert failed_check(receipt.jws[:-4]) == 2
    assert failed_check(ledger.entries[0]) == 1
    unlogged = ledger.signer.sign({**receipt.claims, "amount": "0.50"}).decode()
    assert failed_check(unlogged, "--proof", "proof") == 8
    checkpoint = ledger.but(signer=stranger()).sealed(ledger.entries).checkpoint
    proof = json.loads(Path("proof").read_text())
    Path("proof").write_text(json.dumps(proof | {"checkpoint": checkpoint}))
    assert failed_check(receipt.jws, "--proof", "proof") == 6
    assert invoke("receipt", "verify", "kept", "--keys", "keys").code == 2
    assert invoke("receipt", "verify", "receipt", "--keys", "keys", "--proof", "keys").code == 2


def test_threads_share_a_private_journal(agent, tmp_path, monkeypatch):
    journal = tmp_path / "journal"
    monkeypatch.setenv("SPENDGATE_JOURNAL", str(journal))
    sdk = agent.sdk()
    with ThreadPoolExecutor(8) as pool:
        cent = PURCHASE | {"amount": "0.01"}
        given = list(pool.map(lambda _: sdk.authorize_spend(**cent).jws, range(40)))
    assert sorted(journal.read_text().split()) == sorted(given)
    assert journal.stat().st_mode & 0o777 == 0o600


def test_half_a_line_does_not_spoil_the_next_receipt(agent, tmp_path):
    journal = tmp_path / "journal"
    journal.write_text("eyJhbGci")
    allowed = agent.sdk(journal=journal).authorize_spend(**PURCHASE)
    assert journal.read_text() == f"eyJhbGci\n{allowed.jws}\n"


def test_an_allow_that_cannot_be_kept_is_no_leave_to_pay(agent, tmp_path):
    with pytest.raises(InvalidInput, match="journal"):
        agent.sdk(journal=tmp_path / "absent" / "journal")
    journal = tmp_path / "journal"
    sdk = agent.sdk(journal=journal)
    journal.unlink()
    journal.mkdir()
    with pytest.raises(SpendgateError, match="do not pay"):
        sdk.authorize_spend(**PURCHASE)
