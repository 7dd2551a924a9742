"""`spendgate console`: opening the web console."""

from typing import Annotated

import typer

from policy_service.cli.connection import Need, connect
from policy_service.cli.options import DataDir
from policy_service.cli.output import note, say

app = typer.Typer()


@app.command()
def console(
    only_print: Annotated[bool, typer.Option("--print", help="Do not open a browser.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Open the web console, signed in by a one-time link.

    Example: spendgate console
    """
    import webbrowser

    # The link can do all that its key can, so a script must supply a key itself.
    with connect(data_dir, Need.CHANGE, open_stopped=False) as link:
        address = link.owner.console_link().replace(link.owner.url, link.url or "", 1)
    say(address)
    note("This link signs one browser in, once, within two minutes.")
    if not only_print:
        webbrowser.open(address)
