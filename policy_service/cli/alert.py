"""`spendgate alert`: alert destinations, and the alerts sent to them."""

from itertools import islice
from typing import Annotated

import typer

from policy_service.cli.connection import Need, connect
from policy_service.cli.options import AsJson, DataDir
from policy_service.cli.output import Table, local_time, note, say, say_exports, say_json

app = typer.Typer(no_args_is_help=True, help="Send alerts to webhooks or to Slack.")

DestinationId = Annotated[str, typer.Argument(metavar="ID", help="From `alert list`.")]


@app.command()
def add(
    url: Annotated[str, typer.Argument(metavar="URL", help="A public https address.")],
    slack: Annotated[bool, typer.Option("--slack", help="It is a Slack incoming webhook.")] = False,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Send every alert from now on to this address, and print the secret that signs them.

    Example: spendgate alert add https://hooks.example.com/spendgate
    """
    with connect(data_dir, Need.CHANGE) as link:
        added = link.owner.add_alert_destination(url, "slack" if slack else "standard")
    if as_json:
        say_json(added)
    elif not slack:
        say_exports({"WEBHOOK_SECRET": added.secret})
    note(f"Added {added.host}. Try it with `spendgate alert test {added.destination_id}`.")


@app.command("list")
def list_destinations(as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """List where alerts go.

    Example: spendgate alert list
    """
    with connect(data_dir, Need.READ) as link:
        found = link.owner.alert_destinations()
    if as_json:
        say_json(found)
    elif not found:
        say("There are no alert destinations. Add one with `spendgate alert add`.")
    else:
        Table("Id", "Host", "Format", "Added").show(
            (each.destination_id, each.host, each.format, local_time(each.created_at))
            for each in found
        )


@app.command()
def remove(destination: DestinationId, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Stop sending alerts to a destination.

    Example: spendgate alert remove dest_x48ya9h2s6g1zq7m
    """
    with connect(data_dir, Need.CHANGE) as link:
        removed = link.owner.remove_alert_destination(destination)
    say_json(removed) if as_json else say(f"Alerts no longer go to {removed.host}.")


@app.command()
def test(destination: DestinationId, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Send a harmless alert to a destination.

    Example: spendgate alert test dest_x48ya9h2s6g1zq7m
    """
    with connect(data_dir, Need.CHANGE) as link:
        queued = link.owner.send_test_alert(destination)
    say_json(queued) if as_json else say("Queued. `spendgate alert log` shows whether it arrived.")


@app.command()
def log(
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=10**9, help="Row limit.")] = 50,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Show the latest alerts, and whether each arrived.

    Example: spendgate alert log -n 10
    """
    with connect(data_dir, Need.READ) as link:
        found = list(islice(link.owner.alert_deliveries(), limit))[::-1]
    if as_json:
        say_json(found)
    elif not found:
        say("No alerts yet.")
    else:
        Table("Time", "To", "State", "Tries", "Last error", "Alert", right=["Tries"]).show(
            (
                local_time(a.created_at),
                a.destination_id,
                a.state,
                a.attempts,
                a.last_error,
                a.message,
            )
            for a in found
        )
