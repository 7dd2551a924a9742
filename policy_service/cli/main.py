"""The `spendgate` command. Each module below brings its own commands."""

import gc
import io
import sys
from typing import Annotated

import typer

from policy_service.cli import (
    account,
    agent,
    alert,
    approval,
    asset,
    audit,
    authorize,
    console,
    demo,
    key,
    log,
    mcp,
    policy,
    receipt,
    run,
    runs,
    serve,
    status,
    stops,
    upkeep,
)
from policy_service.cli.errors import ReportingGroup
from policy_service.cli.output import say

app = typer.Typer(
    cls=ReportingGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
for commands in (
    serve.app,
    demo.app,
    status.app,
    console.app,
    authorize.app,
    run.app,
    stops.app,
    log.app,
    approval.release_app,
    upkeep.app,
):
    app.add_typer(commands)
app.add_typer(agent.app, name="agent")
app.add_typer(policy.app, name="policy")
app.add_typer(approval.app, name="approval")
app.add_typer(runs.app, name="runs")
app.add_typer(alert.app, name="alert")
app.add_typer(asset.app, name="asset")
app.add_typer(audit.app, name="audit")
app.add_typer(receipt.app, name="receipt")
app.add_typer(key.app, name="key")
app.add_typer(account.app, name="account")
app.add_typer(mcp.app, name="mcp")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"spendgate {version('spendgate')}")
        raise typer.Exit


@app.callback()
def spendgate(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """A payment gate for AI agents: signed decisions, spending caps and an emergency stop.

    Example: spendgate demo
    """


def main() -> None:
    gc.freeze()  # Nothing imported is garbage, and scanning it would delay a stop.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A memo may be in any alphabet.
    app()
