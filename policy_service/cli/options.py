"""Arguments and options that several commands share."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from policy_service.cli.errors import Failure
from policy_service.cli.output import plain
from policy_service.folder import DEFAULT_DATA_DIR


def _folder_path(text: str) -> Path:
    if not str(text).strip():
        raise typer.BadParameter("must not be empty")  # an unset shell variable, most likely
    return Path(text)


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
    if not yes and at_terminal() and not typer.confirm(plain(question), err=True):
        raise Failure("Nothing was changed.")
