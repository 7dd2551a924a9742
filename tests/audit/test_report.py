import csv
from datetime import UTC, datetime

import pytest

from policy_service.escaping import csv_line
from tests.cli.running import invoke
from tests.support.terms import TERMS, offer


@pytest.fixture
def report(gate, tmp_path):
    gate.clock.set(datetime(2027, 1, 1, 23, tzinfo=UTC).timestamp())
    account = gate.new_account()
    shopper = account.agent("shopper", allowed_domains=["*"])
    shopper.ask()
    shopper.ask(**offer())
    gate.clock.advance(7200)
    shopper.ask(amount="0.5", url="https://other.example/")
    shopper.ask(amount="9")
    account.owner.change_policy("shopper", daily_max="7")
    export = tmp_path / "ledger.txt"
    variables = {"SPENDGATE_URL": gate.url, "SPENDGATE_OWNER_KEY": account.owner_key}
    assert invoke("audit", "export", "--out", export, **variables).code == 0
    trust = f"--public-key={account.owner.key_set().keys[0].x}"
    return lambda *args: invoke("audit", "report", export, trust, *args)


def amounts(sections, name):
    return {row[name]: row["amount"] for row in sections[name]}


def test_every_section(report):
    sections = report("--json").json()
    assert amounts(sections, "credential") == {"shopper": "1.51"}
    assert amounts(sections, "domain") == {"api.example.com": "1.01", "other.example": "0.50"}
    assert amounts(sections, "payee") == {None: "1.50", TERMS["payTo"]: "0.01"}
    assert amounts(sections, "day") == {"2027-01-01": "1.01", "2027-01-02": "0.50"}
    assert {row["reason"]: row["denials"] for row in sections["denials"]} == {
        "per_tx_cap_exceeded": 1,
        "daily_cap_exceeded": 1,
    }
    last = sections["policies"][-1]
    assert (last["version"], last["before"], last["after"]) == (2, "5.00 USD", "7.00 USD")


def test_spans_and_zones(report):
    assert amounts(report("--json", "--timezone", "asia/tokyo").json(), "day") == {
        "2027-01-02": "1.51"
    }
    later = report("--json", "--since", "2027-01-02T00:00Z").json()
    assert amounts(later, "credential") == {"shopper": "0.50"}
    assert len(later["policies"]) == 1
    assert "--timezone" in report("--timezone", "Mars").err


def test_tables_and_csv(report):
    assert "Spend by domain" in report().out
    rows = list(csv.DictReader(report("--only", "payee", "--format", "csv").out.splitlines()))
    assert [(row["payee"], row["amount"]) for row in rows] == [
        ("", "1.50"),
        ("'" + TERMS["payTo"], "0.01"),
    ]


def test_a_bad_export_gives_no_report(report, tmp_path):
    lines = (tmp_path / "ledger.txt").read_text().split("\n")
    (tmp_path / "ledger.txt").write_text("\n".join(lines[:5] + lines[6:]))
    ran = report()
    assert (ran.code, "shopper" in ran.out) == (1, False)


@pytest.mark.parametrize("delimiter", ",;")
@pytest.mark.parametrize("text", ["=1+1", " +1", "-1", "@A1", "\t=1", "\r=1", "a;=1", "a\n=1"])
def test_no_cell_is_a_formula(text, delimiter):
    (cells,) = csv.reader(csv_line(["a", text]).splitlines(), delimiter=delimiter)
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
