"""Arguments and options that several commands share."""

import re
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from policy_service.cli.errors import Failure
from policy_service.escaping import escaped
from policy_service.folder import DEFAULT_DATA_DIR


def _folder_path(text: str) -> Path:
    if not str(text).strip():
        raise typer.BadParameter("must not be empty")  # A shell variable is most likely unset.
    return Path(text)


_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
_TIME_HELP = "2030-01-31, 2030-01-31T09:00 (local unless it has an offset), or 90m, 2h, 7d ago"


def duration(text: str) -> timedelta:
    match = re.fullmatch(r"([0-9]{1,8})([smhd])", text.strip())
    if match is None:
        raise ValueError("must be a whole number with s, m, h or d, such as 45m")
    return timedelta(**{_UNITS[match[2]]: int(match[1])})


def _moment(text: str) -> datetime:
    try:
        if text[-1:] in _UNITS:
            return datetime.now(UTC) - duration(text)
        return datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OverflowError):
        raise typer.BadParameter(f"must be a time such as {_TIME_HELP}") from None


Since = Annotated[
    datetime | None,
    typer.Option("--since", parser=_moment, metavar="TIME", help=f"From this time: {_TIME_HELP}."),
]
Until = Annotated[
    datetime | None,
    typer.Option("--until", parser=_moment, metavar="TIME", help="Before this time."),
]
DataDir = Annotated[
    Path | None,
    typer.Option(
        "--data-dir",
        envvar="SPENDGATE_DATA_DIR",
        parser=_folder_path,
        metavar="DIR",
        help=f"The gate's folder; by default {DEFAULT_DATA_DIR}.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Reason = Annotated[
    str | None, typer.Option("--reason", help="A note for the owner. It stays out of the ledger.")
]
Agent = Annotated[str, typer.Argument(metavar="AGENT", help="An agent's name or id.")]


def at_terminal() -> bool:
    """Whether a person is typing. It asks stdin, since `eval "$(...)"` captures stdout."""
    return sys.stdin is not None and sys.stdin.isatty()


def confirm(question: str, yes: bool) -> None:
    """Ask a person before something final. Scripts are not asked."""
    if not yes and at_terminal() and not typer.confirm(escaped(question), err=True):
        raise Failure("Nothing was changed.")
