"""`spendgate run`, and what it shares with `spendgate mcp wrap`."""

from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn

import typer

from policy_service.cli.connection import no_gate
from policy_service.cli.errors import Misuse, labelling_faults
from policy_service.cli.local import data_folder, first_answering, live_gates, setting
from policy_service.cli.options import DataDir
from policy_service.cli.output import note
from policy_service.cli.policy_file import read_policy_file
from policy_service.escaping import escaped
from spendgate._connection import DEFAULT_RETRIES, DEFAULT_TIMEOUT_S, Connection
from spendgate.models import RunInput
from spendgate.models.fields import validated

app = typer.Typer()

# Everything after the command's name is the command's, with or without `--`.
WRAPPER_SETTINGS = {"allow_interspersed_args": False}


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


CommandLine = Annotated[list[str], typer.Argument(metavar="-- COMMAND...", show_default=False)]
Label = Annotated[str | None, _option("NAME", "A label; by default the command's name.")]
MaxRuntime = Annotated[str | None, _option("TIME", "Such as 90s, 45m or 2h.")]
MaxRepeats = Annotated[int | None, _option("N", "Identical tool calls in a row.")]
StopGrace = Annotated[str | None, _option("TIME", "From terminating to killing; by default 10s.")]
PolicyFile = Annotated[Path | None, _option("FILE", "Limits and prices. Flags override it.")]
LogFile = Annotated[Path | None, _option("FILE", "Append a JSON line for each call.")]
RemoteControl = Annotated[
    bool, typer.Option("--remote-control", help="Let an owner pause, resume and stop it.")
]


@app.command(context_settings=WRAPPER_SETTINGS)
def run(
    command: CommandLine,
    agent: Label = None,
    max_runtime: MaxRuntime = None,
    max_cost_usd: Annotated[str | None, _option("USD", "For all its model calls.")] = None,
    max_total_tokens: Annotated[int | None, _option("N", "Input and output together.")] = None,
    max_input_tokens: Annotated[int | None, _option("N", "Cached tokens included.")] = None,
    max_output_tokens: Annotated[int | None, _option("N", "Reasoning included.")] = None,
    max_model_calls: Annotated[int | None, _option("N", "Failed calls count too.")] = None,
    allow_model: Annotated[
        list[str] | None, _option("MODEL", "Allow only these; repeatable, and * matches anything.")
    ] = None,
    max_repeats: MaxRepeats = None,
    default_output_cap: Annotated[
        int | None, _option("N", "Output tokens for a call that sets no cap; by default 16,384.")
    ] = None,
    allow_overshoot: Annotated[
        bool,
        typer.Option(
            "--allow-overshoot", help="Send calls that could pass a limit, such as web searches."
        ),
    ] = False,
    on_limit: Annotated[
        Literal["stop", "block"] | None,
        typer.Option(help="End the process tree (the default), or only refuse model calls."),
    ] = None,
    stop_grace: StopGrace = None,
    policy: PolicyFile = None,
    log: LogFile = None,
    remote_control: RemoteControl = False,
    data_dir: DataDir = None,
) -> None:
    """Run a command under limits, meter its model calls, and end its whole process tree.

    With SPENDGATE_AGENT_KEY set, the gate records the run and a freeze ends it. It exits with the
    command's code, or with 124 at a limit and 125 at a stop from the gate.

    Example: spendgate run --agent nightly --max-runtime 45m --max-cost-usd 5 -- python agent.py
    """
    flags = {
        "max_runtime": max_runtime,
        "max_cost_usd": max_cost_usd,
        "max_total_tokens": max_total_tokens,
        "max_input_tokens": max_input_tokens,
        "max_output_tokens": max_output_tokens,
        "max_model_calls": max_model_calls,
        "allow_models": allow_model or None,
        "max_repeats": max_repeats,
        "default_output_cap": default_output_cap,
        "allow_overshoot": allow_overshoot or None,
        "on_limit": on_limit,
        "stop_grace": stop_grace,
    }
    launch(command, ("--agent", agent), flags, policy, log, remote_control, data_dir)


def launch(
    command: list[str],
    named: tuple[str, str | None],
    flags: dict[str, Any],
    policy: Path | None,
    log: Path | None,
    remote_control: bool,
    data_dir: Path | None,
    *,
    is_mcp_server: bool = False,
) -> NoReturn:
    """Supervise the command and exit as it did. `named` is the label's flag and its value."""
    from spendgate_supervisor.limits import Limits
    from spendgate_supervisor.signals import die_of
    from spendgate_supervisor.supervisor import Job, supervise

    label_flag, label = named
    if label is None:
        label = escaped(Path(command[0]).name)[:100] or "command"
    with labelling_faults(lambda _: label_flag):
        validated(RunInput, {"label": label})
    fields = {} if policy is None else read_policy_file(policy)
    with labelling_faults(lambda field: f"{policy}: {field}"):
        validated(Limits, fields)
    with labelling_faults(
        lambda field: "--" + field.replace("allow_models", "allow_model").replace("_", "-")
    ):
        limits = validated(Limits, fields | {k: v for k, v in flags.items() if v is not None})

    gate = _gate(data_dir)
    if remote_control and gate is None:
        raise Misuse("--remote-control needs a gate. Set SPENDGATE_AGENT_KEY.")
    job = Job(command, label, limits, gate, remote_control, log, is_mcp_server)
    code = supervise(job, lambda line: note(f"spendgate: {line}"))
    if code < 0:
        die_of(-code)
    raise typer.Exit(code if code >= 0 else 128 - code)


def _gate(data_dir: Path | None) -> Connection | None:
    key, url = setting("SPENDGATE_AGENT_KEY"), setting("SPENDGATE_URL")
    if key is None:
        return None
    address = url
    if address is None:
        folder = data_folder(data_dir)
        if (serving := first_answering(folder, live_gates(folder))) is None:
            raise no_gate(folder)
        address = serving.url
    # The folder's gate is on this machine, so plain http is safe on any interface.
    return Connection(
        address, key, timeout_s=DEFAULT_TIMEOUT_S, retries=DEFAULT_RETRIES, allow_http=url is None
    )
