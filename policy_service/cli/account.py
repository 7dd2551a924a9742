"""`spendgate account`: commands for the operator, who can read the gate's folder."""

from pathlib import Path
from typing import Annotated

import typer

from policy_service.cli.connection import Need, connect
from policy_service.cli.errors import Misuse
from policy_service.cli.key import print_new_key, save_and_print_owner_key
from policy_service.cli.options import AsJson, DataDir, Yes, at_terminal, confirm
from policy_service.cli.output import Table, note, say_json
from policy_service.folder import FIRST_ACCOUNT
from spendgate._owner import path_segment
from spendgate.models import AccountInput, AccountSummary, IssuedKey, Page
from spendgate.models.fields import validated

app = typer.Typer(no_args_is_help=True, help="Manage accounts, on the gate's own machine.")

_ACCOUNTS = "/v1/operator/accounts"

Name = Annotated[str, typer.Argument(metavar="NAME", help="The account's name.")]


@app.command()
def create(name: Name, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Make an account with its own ledger, agents and keys, and print its owner key.

    Example: eval "$(spendgate account create research)"
    """
    require_explicit_folder(data_dir)
    wanted = validated(AccountInput, {"name": name})
    with connect(data_dir, Need.OPERATE) as link:
        issued = link.owner.request("POST", _ACCOUNTS, IssuedKey, wanted)
    print_new_key(link, issued, as_json)
    note(f"Made the account {wanted.name}. Its owner key is shown only this once.")


@app.command("list")
def list_accounts(as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """List the gate's accounts.

    Example: spendgate account list
    """
    with connect(data_dir, Need.OPERATE) as link:
        accounts = link.owner.request("GET", _ACCOUNTS, Page[AccountSummary]).items
    if as_json:
        say_json(accounts)
    else:
        Table("Account", "Entries", "Ledger", right=["Entries"]).show(
            (account.name, account.ledger_size, account.origin) for account in accounts
        )


@app.command()
def reset_owner_key(
    name: Name = FIRST_ACCOUNT, yes: Yes = False, as_json: AsJson = False, data_dir: DataDir = None
) -> None:
    """Replace a lost owner key. All of the account's other owner keys stop working.

    Example: spendgate account reset-owner-key research
    """
    require_explicit_folder(data_dir)
    account = path_segment(name)
    confirm(f"Every owner key of the account {name} will stop working. Continue?", yes)
    with connect(data_dir, Need.OPERATE) as link:
        issued = link.owner.request("POST", f"{_ACCOUNTS}/{account}/owner_key", IssuedKey)
    save_and_print_owner_key(link, issued, as_json, lambda: account == FIRST_ACCOUNT)
    note(f"The account {name} now has one owner key, {issued.key_id}.")


def require_explicit_folder(data_dir: Path | None) -> None:
    if data_dir is None and not at_terminal():
        raise Misuse("In a script, name the gate's folder with --data-dir or SPENDGATE_DATA_DIR.")
