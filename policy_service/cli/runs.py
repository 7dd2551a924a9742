"""`spendgate runs`: reading and controlling supervised runs."""

from datetime import timedelta
from itertools import islice
from typing import Annotated

import typer

from policy_service.cli.connection import Need, connect
from policy_service.cli.options import AsJson, DataDir
from policy_service.cli.output import Table, local_time, money, say, say_json
from spendgate.models import Run

app = typer.Typer(no_args_is_help=True, help="List, pause, resume and stop runs.")

RunId = Annotated[str, typer.Argument(metavar="RUN", help="From `runs list`.")]


@app.command("list")
def list_runs(
    live: Annotated[bool, typer.Option("--live", help="Only runs that have not ended.")] = False,
    agent: Annotated[str | None, typer.Option(help="Only this agent's runs.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=10**9, help="Row limit.")] = 50,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """List the latest runs, newest first.

    Example: spendgate runs list --live
    """
    with connect(data_dir, Need.READ) as link:
        found = list(islice(link.owner.runs(live=live, credential=agent), limit))
    if as_json:
        say_json(found)
    elif not found:
        say("No runs found. `spendgate run` starts one.")
    else:
        numbers = ("Runtime", "Calls", "Cost")
        Table("Run", "Status", "Started", *numbers, "Agent", "Notes", "Label", right=numbers).show(
            (
                run.run_id,
                run.status,
                local_time(run.started_at),
                timedelta(seconds=run.runtime_s),
                run.model_calls,
                money(run.cost_usd, "USD"),
                run.credential_name,
                " ".join(filter(None, [run.code, *run.signals])) or None,
                run.label,
            )
            for run in found
        )


@app.command()
def show(run_id: RunId, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Show a run's usage and signals, and what stopped it.

    Example: spendgate runs show run_x48ya9h2s6g1zq7m
    """
    with connect(data_dir, Need.READ) as link:
        run = link.owner.run(run_id)
    if as_json:
        say_json(run)
        return
    for name, text in _facts(run).items():
        if text:
            say(f"{name:<9}{text}")


def _facts(run: Run) -> dict[str, str | None]:
    usual = run.usual_runtime_s and " to ".join(
        str(timedelta(seconds=s)) for s in run.usual_runtime_s
    )
    by = f" by {run.stopped_by}" if run.stopped_by else ""
    cost = "not priced" if run.cost_usd is None else money(run.cost_usd, "USD")
    used = f"{run.model_calls:,} calls, {run.input_tokens:,} tokens in, {run.output_tokens:,} out"
    return {
        "Run": f"{run.label} ({run.run_id}), as {run.credential_name}",
        "Status": run.status + ("" if run.exit_code is None else f", exit code {run.exit_code}"),
        "Cause": f"{run.code}{by} at {local_time(run.stopped_at)}" if run.stopped_at else run.code,
        "Started": local_time(run.started_at),
        "Runtime": str(timedelta(seconds=run.runtime_s)) + (f"; usually {usual}" if usual else ""),
        "Models": f"{used}, {cost}" if run.model_calls else "nothing was metered",
        "Peak": f"{run.calls_per_minute:,} calls and {run.cost_usd_per_minute} USD a minute"
        if run.model_calls
        else None,
        "Signals": ", ".join(run.signals),
    }


@app.command()
def pause(run_id: RunId, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Hold a run's new model calls and checkpoints.

    Example: spendgate runs pause run_x48ya9h2s6g1zq7m
    """
    with connect(data_dir, Need.STOP) as link:
        _show_status(link.owner.pause_run(run_id), as_json)


@app.command()
def resume(run_id: RunId, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Let a paused run continue.

    Example: spendgate runs resume run_x48ya9h2s6g1zq7m
    """
    with connect(data_dir, Need.CHANGE) as link:
        _show_status(link.owner.resume_run(run_id), as_json)


@app.command()
def stop(run_id: RunId, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """End a run and its whole process tree. Its agent can still pay; a freeze stops that too.

    Example: spendgate runs stop run_x48ya9h2s6g1zq7m
    """
    with connect(data_dir, Need.STOP) as link:
        _show_status(link.owner.stop_run(run_id), as_json)


def _show_status(run: Run, as_json: bool) -> None:
    say_json(run) if as_json else say(f"{run.label} ({run.run_id}) is {run.status}.")
