"""`spendgate mcp`: serving the MCP tools over stdio, and supervising another MCP server."""

import signal
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, get_args

import typer

from policy_service.cli import run
from policy_service.cli.connection import no_gate
from policy_service.cli.errors import Misuse
from policy_service.cli.local import data_folder, live_gate, setting
from policy_service.cli.options import DataDir, at_terminal
from policy_service.cli.output import note
from policy_service.folder import CannotStart
from spendgate import Gate, GateUnavailable, Owner
from spendgate.models import Role

app = typer.Typer()

_VARIABLES: dict[Role, str] = {role: f"SPENDGATE_{role.upper()}_KEY" for role in get_args(Role)}


@app.callback(invoke_without_command=True, subcommand_metavar="[wrap ...]")
def mcp(
    context: typer.Context,
    role: Annotated[
        Role | None, typer.Option(help="Whose key to use, if those of several roles are set.")
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Serve one key's MCP tools over stdio, for a desktop client to start.

    The key comes from SPENDGATE_AGENT_KEY, or the owner's, responder's or auditor's variable.

    Example: SPENDGATE_AGENT_KEY=sg_agent_... spendgate mcp
    """
    if context.invoked_subcommand is None:
        _serve(role or _only_role(), data_dir)


@app.command(context_settings=run.WRAPPER_SETTINGS)
def wrap(
    command: run.CommandLine,
    name: run.Label = None,
    max_runtime: run.MaxRuntime = None,
    max_repeats: run.MaxRepeats = None,
    stop_grace: run.StopGrace = None,
    policy: run.PolicyFile = None,
    log: run.LogFile = None,
    remote_control: run.RemoteControl = False,
    data_dir: DataDir = None,
) -> None:
    """Supervise a stdio MCP server as a run. A pause holds its tool calls, and a stop ends it.

    Example: spendgate mcp wrap --name files --remote-control -- python server.py
    """
    flags = {
        "max_runtime": max_runtime,
        "max_repeats": max_repeats,
        "stop_grace": stop_grace,
        "on_limit": "stop",  # A blocked tool call would never be answered.
    }
    named = ("--name", name)
    run.launch(command, named, flags, policy, log, remote_control, data_dir, is_mcp_server=True)


def _serve(role: Role, data_dir: Path | None) -> None:
    key, url, folder = _key_of(role), setting("SPENDGATE_URL"), data_folder(data_dir)

    @cache
    def client_at(kind: Callable[..., Gate | Owner], address: str) -> Gate | Owner:
        # The folder's gate is on this machine, so plain http is safe on any interface.
        return kind(address, key, allow_http=url is None)

    def connect(kind: Callable[..., Gate | Owner]) -> Gate | Owner:
        if url is not None:
            return client_at(kind, url)
        try:
            serving = live_gate(folder)
        except (CannotStart, OSError) as error:
            raise GateUnavailable(f"The gate in {folder.path} cannot be reached: {error}") from None
        if serving is None:
            raise no_gate(folder)
        return client_at(kind, serving.url)

    if url is not None:
        # Making the client refuses bad settings now, and sends nothing.
        client_at(Gate if role == "agent" else Owner, url)

    from policy_service.mcp.remote import RemoteBackend
    from policy_service.mcp.stdio import serve_stdio

    if at_terminal():
        note(f"Serving the {role}'s tools on stdin and stdout. An MCP client should start this.")
    # Python's own handler would wait for the thread that is blocked on stdin.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    serve_stdio(RemoteBackend(role, connect))


def _only_role() -> Role:
    found = [role for role, variable in _VARIABLES.items() if setting(variable)]
    if not found:
        raise Misuse(
            "No key is set. In the MCP client's settings for this server, set one of "
            f"{', '.join(_VARIABLES.values())}. The folder's owner.key is never used."
        )
    if len(found) > 1:
        raise Misuse(
            f"{' and '.join(_VARIABLES[role] for role in found)} are set, and a model gets the "
            "tools of one role. Unset all but one, or choose with --role."
        )
    return found[0]


def _key_of(role: Role) -> str:
    """The role's key. Its prefix is checked here, so tools can be listed while the gate is down."""
    variable, prefix = _VARIABLES[role], f"sg_{role}_"
    key = setting(variable)
    if key is None:
        raise Misuse(f"--role {role} needs {variable}, which is not set.")
    if not key.startswith(prefix):
        raise Misuse(f"{variable} must hold a key of the role {role}, which starts with {prefix}.")
    return key
