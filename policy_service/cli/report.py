"""`spendgate audit report`: spend, denials and policy changes from a verified export."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

import typer

from policy_service.cli.audit_options import (
    KeysFile,
    PublicKeyText,
    exiting_on_finding,
    trusted_keys,
    verify_file,
)
from policy_service.cli.options import AsJson, Since, Until
from policy_service.cli.output import Table, say, say_json
from policy_service.escaping import csv_line
from spendgate.models.fields import parse_field

app = typer.Typer()

Section = Literal["credential", "domain", "payee", "day", "denials", "policies"]

_TITLES = {"denials": "Denials by reason", "policies": "Policy changes"}
_NUMBERS = ("Allows", "Amount", "Of which testnet", "Of which released", "Denials", "Version")


@app.command()
def report(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="From `audit export`.")],
    keys: KeysFile = None,
    public_key: PublicKeyText = None,
    only: Annotated[Section | None, typer.Option(help="One section of the report.")] = None,
    since: Since = None,
    until: Until = None,
    timezone: Annotated[str, typer.Option(metavar="ZONE", help="The days' time zone.")] = "UTC",
    form: Annotated[Literal["table", "csv", "json"], typer.Option("--format")] = "table",
    as_json: AsJson = False,
) -> None:
    """Verify an export, then show spend, denials and policy changes.

    Example: spendgate audit report ledger.txt --keys jwks.json --only domain --format csv
    """
    from policy_service.audit.report import Report
    from policy_service.policies.drafting import normal_time_zone

    as_json |= form == "json"
    zone = ZoneInfo(parse_field("--timezone", normal_time_zone, timezone))
    start_s = 0 if since is None else math.ceil(since.timestamp())
    end_s = 2**62 if until is None else math.ceil(until.timestamp())
    found = Report(zone, range(start_s, end_s))
    with exiting_on_finding(as_json):
        verify_file(file, trusted=trusted_keys(keys, public_key), on_entry=found.add)
    sections = {name: rows for name, rows in found.sections().items() if only in (None, name)}
    if as_json:
        say_json(sections)
    elif form == "csv":
        _show_csv(sections)
    else:
        _show_tables(sections)


def _show_csv(sections: dict[str, list[dict[str, Any]]]) -> None:
    rows = [{"section": name, **row} for name, rows in sections.items() for row in rows]
    columns = dict.fromkeys(["section", *(column for row in rows for column in row)])
    for cells in (columns, *(map(row.get, columns) for row in rows)):
        typer.echo(csv_line(cells).encode(), nl=False)


def _show_tables(sections: dict[str, list[dict[str, Any]]]) -> None:
    for name, rows in sections.items():
        say(_TITLES.get(name, f"Spend by {name}"), "cyan")
        if rows:
            headers = (column.replace("_", " ").capitalize() for column in rows[0])
            Table(*headers, right=_NUMBERS).show(list(row.values()) for row in rows)
        else:
            say("None.")
        say()
