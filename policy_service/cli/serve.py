"""`spendgate serve`."""

import shlex
import shutil
import sys
from contextlib import ExitStack
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated

import typer

from policy_service.cli.errors import Misuse
from policy_service.cli.local import data_folder, taking_turn
from policy_service.cli.options import DataDir
from policy_service.cli.output import say, unfailing
from policy_service.folder import CannotStart, DataFolder, Serving
from policy_service.settings import Listening, Settings
from spendgate import hosts
from spendgate.models.fields import parse_field

app = typer.Typer()


@app.command()
def serve(
    data_dir: DataDir = None,
    host: Annotated[
        str, typer.Option(envvar="SPENDGATE_HOST", help="The address to listen on.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(envvar="SPENDGATE_PORT", min=0, max=65535, help="0 takes any free port.")
    ] = 8402,
    database_url: Annotated[
        str | None,
        typer.Option(
            envvar="SPENDGATE_DATABASE_URL", metavar="URL", help="PostgreSQL, in place of SQLite."
        ),
    ] = None,
    workers: Annotated[
        int,
        typer.Option(
            envvar="SPENDGATE_WORKERS", min=1, max=256, help="How many processes serve HTTP."
        ),
    ] = 1,
    tls_cert: Annotated[
        Path | None,
        typer.Option(envvar="SPENDGATE_TLS_CERT", metavar="FILE", help="Serve https with this."),
    ] = None,
    tls_key: Annotated[
        Path | None,
        typer.Option(envvar="SPENDGATE_TLS_KEY", metavar="FILE", help="The certificate's key."),
    ] = None,
    metrics_port: Annotated[
        int | None,
        typer.Option(
            envvar="SPENDGATE_METRICS_PORT", min=1, max=65000, help="Serve Prometheus metrics here."
        ),
    ] = None,
    alerts_allow: Annotated[
        str,
        typer.Option(
            envvar="SPENDGATE_ALERTS_ALLOW",
            metavar="NETWORKS",
            help="Private addresses that alerts may go to, such as 127.0.0.1,10.0.0.0/8.",
        ),
    ] = "",
) -> None:
    """Run the gate. The first start makes its folder, its keys and an account.

    Example: spendgate serve --data-dir /var/lib/spendgate
    """
    folder = data_folder(data_dir, database_url)
    if database_url is None and (place := folder.postgres_url()):
        raise Misuse(f"The gate in {folder.path} is on PostgreSQL ({place}). Give --database-url.")
    if tls_key and not tls_cert:
        raise Misuse("--tls-key needs --tls-cert.")
    if not host.strip():  # to a socket, an empty host means every interface
        raise Misuse("--host is empty. Give 127.0.0.1, or 0.0.0.0 for every interface.")

    networks = (each.strip() for each in alerts_allow.split(",") if each.strip())
    settings = Settings(tuple(parse_field("--alerts-allow", ip_network, each) for each in networks))

    listening = Listening(host, port, tls_cert, tls_key, metrics_port)

    from policy_service import logs, processes

    logs.set_up()
    with ExitStack() as starting:
        try:
            folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if database_url is None:  # replicas do not stand in one another's way
                starting.enter_context(taking_turn(folder))
        except OSError as error:
            raise CannotStart(f"Cannot use {folder.path}: {error}") from None

        def on_ready(serving: Serving) -> None:
            starting.close()
            with unfailing(sys.stdout):
                _welcome(serving, folder)

        processes.serve(folder, listening, settings, workers, on_ready)


def _welcome(serving: Serving, folder: DataFolder) -> None:
    program = shlex.quote(_program())
    add = f"{program} agent add shopper --per-purchase 1 --daily 5 --domain api.example.com"
    if folder.path != data_folder(None).path:
        add += f" --data-dir {shlex.quote(str(folder.path))}"
    authorize = f"{program} authorize https://api.example.com/search 1"
    if not hosts.is_loopback(hosts.parse_url(serving.url).host):
        authorize = f"SPENDGATE_ALLOW_HTTP=1 {authorize}"
    say(f"Spendgate is serving at {serving.tls_url or serving.url}", "green")
    say(f"Its {'keys' if folder.postgres_url() else 'ledger and keys'} are in {folder.path}")
    say()
    say("In another terminal, add an agent and ask to spend as that agent:")
    say()
    say(f'  eval "$({add})"')
    say(f"  {authorize}")
    say()


def _program() -> str:
    """What starts this same program in a new terminal, in any directory."""
    started, on_path = Path(sys.argv[0]).absolute(), shutil.which("spendgate")
    if on_path is None or Path(on_path).resolve() != started.resolve():
        return str(started)
    # A virtual environment is on PATH only in the terminal that activated it.
    activated = sys.prefix != sys.base_prefix and Path(on_path).absolute().is_relative_to(
        sys.prefix
    )
    return str(started) if activated else "spendgate"
