"""What format 1 stored must open, whole, in every later version. Never remake its files."""

import gzip
import json
from pathlib import Path

import pytest

from spendgate import Gate, SpendDenied, jws
from tests.cli.running import invoke
from tests.support.gates import PURCHASE, ThreadGate

SAVED = Path(__file__).with_name("1")
ENTRIES = (SAVED / "export.txt").read_text(encoding="utf-8").partition("\n\n")[0].split()


@pytest.fixture
def folder(tmp_path):
    for path in SAVED.glob("*.gz"):
        (tmp_path / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    return tmp_path


def verify(export):
    return invoke("audit", "verify", export, "--keys", SAVED / "jwks.json", "--json").json()


def test_its_export_verifies_and_has_every_kind_of_entry():
    assert verify(SAVED / "export.txt")["size"] == len(ENTRIES)
    assert len({jws.unverified_claims(entry)["kind"] for entry in ENTRIES}) == 29


def test_its_folder_serves_with_its_history_keys_and_totals(folder):
    with ThreadGate(folder) as gate:
        owner = gate.first_account().owner
        assert list(owner.entries())[: len(ENTRIES)] == ENTRIES
        assert "A memo" in [decision.memo for decision in owner.decisions()]
        assert [run.code for run in owner.runs()] == ["remote_cancel"]
        with Gate(gate.url, json.loads((SAVED / "agent.json").read_text())["key"]) as agent:
            # 1.26 of the lifetime's 3.00 was spent.
            for amount in ("0.9", "0.84"):
                agent.authorize_spend(**PURCHASE | {"amount": amount})
            with pytest.raises(SpendDenied, match="domain_limit_exceeded"):
                agent.authorize_spend(**PURCHASE | {"amount": "0.000001"})
        invoke("audit", "export", "--out", folder / "export", "--data-dir", folder)
    assert verify(folder / "export")["allows"] == verify(SAVED / "export.txt")["allows"] + 2
    assert invoke("check", "--data-dir", folder).code == 0


def test_its_backup_restores(folder):
    assert invoke("restore", folder / "backup", "--data-dir", folder / "new").code == 0
    assert invoke("check", "--data-dir", folder / "new").code == 0
