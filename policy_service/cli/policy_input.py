"""A policy as a command is given it: in flags or in a file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from policy_service.cli.errors import Misuse, blaming
from policy_service.cli.policy_file import read_policy_file
from spendgate.models import PolicyInput
from spendgate.models.fields import validated

PerPurchase = Annotated[
    str | None,
    typer.Option("--per-purchase", metavar="AMOUNT", help="The most that one purchase may cost."),
]
Daily = Annotated[
    str | None,
    typer.Option("--daily", metavar="AMOUNT", help="The most that a day's purchases may cost."),
]
Domains = Annotated[
    list[str] | None,
    typer.Option(
        "--domain",
        metavar="HOST",
        help="A host, host:port, '*.example.com' or '*'. Repeat it to give the whole list.",
    ),
]
Currency = Annotated[
    str | None, typer.Option("--currency", metavar="CODE", help="USD unless given; it is final.")
]
Timezone = Annotated[
    str | None,
    typer.Option(
        "--timezone",
        metavar="ZONE",
        help="Count calendar days in this IANA zone. With 'none', a day is any 24 hours.",
    ),
]
File = Annotated[
    Path | None,
    typer.Option("--file", metavar="FILE", help="The whole policy, in JSON or YAML, not flags."),
]

_FLAGS = {
    "per_tx_max": "--per-purchase",
    "daily_max": "--daily",
    "allowed_domains": "--domain",
    "currency": "--currency",
    "timezone": "--timezone",
}
_NEEDED_AT_FIRST = ("per_tx_max", "daily_max", "allowed_domains")


@dataclass(frozen=True)
class GivenPolicy:
    fields: dict[str, Any]
    file: Path | None

    def first_policy(self) -> dict[str, Any]:
        """The fields as a whole policy, for an agent that has none."""
        if self.file is not None:
            return self.fields
        if missing := [_FLAGS[field] for field in _NEEDED_AT_FIRST if field not in self.fields]:
            raise Misuse(f"A first policy also needs {' and '.join(missing)}.")
        return {"currency": "USD"} | self.fields

    def label(self, path: str) -> str | None:
        """The flag, or the file and field, behind a field that was refused."""
        if path == "name" and path not in self.fields:
            return None
        path = path.removeprefix("policy.")
        field, _, index = path.partition(".")
        entry = ""
        if field == "allowed_domains" and index.isdecimal() and path not in self.fields:
            path, entry = field, f" {self.fields[field][int(index)]!r}"
        return f"{self.file}: {path}{entry}" if self.file else _FLAGS.get(path, path) + entry


def gather(
    per_purchase: str | None,
    daily: str | None,
    domains: list[str] | None,
    currency: str | None,
    timezone: str | None,
    file: Path | None,
) -> GivenPolicy:
    values = (per_purchase, daily, domains or None, currency, timezone)
    fields: dict[str, Any] = {
        field: value for field, value in zip(_FLAGS, values, strict=True) if value is not None
    }
    if file is None:
        if timezone is not None and timezone.lower() == "none":
            fields["timezone"] = None
        return GivenPolicy(fields, None)
    if fields:
        flags = " or ".join(_FLAGS[field] for field in fields)
        raise Misuse(f"--file holds the whole policy, so it cannot go with {flags}.")
    given = GivenPolicy(read_policy_file(file), file)
    with blaming(given.label):
        validated(PolicyInput, given.fields)
    return given
