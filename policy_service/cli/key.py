"""`spendgate key`: managing keys, and printing new ones."""

from collections.abc import Callable
from typing import Annotated

import typer

from policy_service.cli.connection import Link, Need, connect, read_owner_key
from policy_service.cli.errors import Failure, Misuse, labelling_faults
from policy_service.cli.options import AsJson, DataDir, Yes, confirm
from policy_service.cli.output import Table, local_time, note, say, say_exports, say_json, warn
from policy_service.folder import CannotStart, write_secret
from spendgate import Owner, RequestRefused, SpendgateError
from spendgate.models import IssuedCredential, IssuedKey, Key, Role

app = typer.Typer(no_args_is_help=True, help="Issue, list, rotate and revoke keys.")

KeyOrAgent = Annotated[
    str, typer.Argument(metavar="KEY", help="A key's id, or an agent that has one key.")
]


@app.command()
def issue(
    role: Annotated[
        Role, typer.Argument(metavar="ROLE", help="owner, agent, auditor or responder.")
    ],
    agent: Annotated[str | None, typer.Option(help="For an agent's key: which agent.")] = None,
    label: Annotated[str | None, typer.Option(help="A note on who holds it.")] = None,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Make a key. An auditor reads; a responder reads and freezes.

    Example: spendgate key issue responder --label "on-call phone"
    """
    flags = {"credential_id": "--agent", "label": "--label"}
    with connect(data_dir, Need.CHANGE) as link, labelling_faults(flags.get):
        public_key = link.owner.key_set().keys[0].x if role == "agent" else None
        issued = link.owner.issue_key(role, credential=agent, label=label)
    print_new_key(link, issued, as_json, public_key)
    note(f"Issued the {role} key {issued.key_id}. It is shown only this once.")


@app.command("list")
def list_keys(as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """List the account's keys, without their secrets.

    Example: spendgate key list
    """
    with connect(data_dir, Need.READ) as link:
        keys = list(link.owner.keys())
        names = {agent.credential_id: agent.name for agent in link.owner.credentials()}
    if as_json:
        say_json(keys)
        return
    Table("Id", "Role", "Agent", "State", "Issued", "Label").show(
        (
            key.key_id,
            key.role,
            key.credential_id and names[key.credential_id],
            "active" if key.revoked_at is None else "revoked",
            local_time(key.created_at),
            key.label,
        )
        for key in keys
    )


@app.command()
def rotate(key: KeyOrAgent, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Replace a key. The old one stops at once; an agent keeps its policy and totals.

    Example: eval "$(spendgate key rotate shopper)"
    """
    with connect(data_dir, Need.CHANGE) as link:
        old = _find(link.owner, key)
        if old.role == "owner":
            # The gate does not say which id a secret has. If the file's key stops working now,
            # it was the one that was rotated.
            worked = _file_key_works(link)
            issued = link.owner.rotate_key(old.key_id)
            save_and_print_owner_key(
                link, issued, as_json, lambda: worked and not _file_key_works(link)
            )
        else:
            public_key = link.owner.key_set().keys[0].x if old.role == "agent" else None
            issued = link.owner.rotate_key(old.key_id)
            print_new_key(link, issued, as_json, public_key)
    note(f"Replaced {old.key_id} with {issued.key_id}. The old key no longer works.")


@app.command()
def revoke(
    key: KeyOrAgent, yes: Yes = False, as_json: AsJson = False, data_dir: DataDir = None
) -> None:
    """Revoke one key. To stop an agent whatever keys it has, use `spendgate agent revoke`.

    Example: spendgate key revoke key_3f9a6c0d2b7e4h1k
    """
    confirm(f"Revoking the key {key} cannot be undone. Revoke it?", yes)
    with connect(data_dir, Need.STOP) as link:
        revoked = link.owner.revoke_key(_find(link.owner, key).key_id)
    if as_json:
        say_json(revoked)
    else:
        say(f"Revoked the {revoked.role} key {revoked.key_id} on {link.place}.")


def print_new_key(
    link: Link,
    issued: IssuedKey | IssuedCredential,
    as_json: bool,
    public_key: str | None = None,
) -> None:
    """Print a new key, with the address and public key that its holder needs."""
    role = issued.role if isinstance(issued, IssuedKey) else "agent"
    variable = f"SPENDGATE_{role.upper()}_KEY"
    if as_json:
        say_json({**dict(issued), "url": link.url, "public_key": public_key})
    else:
        say_exports(
            {"SPENDGATE_URL": link.url, variable: issued.key, "SPENDGATE_PUBLIC_KEY": public_key}
        )
    if link.gate_down:
        warn("The gate is down, so its address is unknown. Set SPENDGATE_URL once it is serving.")


def save_and_print_owner_key(
    link: Link, issued: IssuedKey, as_json: bool, belongs_in_file: Callable[[], bool]
) -> None:
    """Save a replacement in DIR/owner.key if it belongs there, and print it whatever happens."""
    path = link.folder.owner_key
    try:
        if belongs_in_file():
            write_secret(path, issued.key)
            note(f"Saved the new key in {path}.")
    except (OSError, CannotStart, SpendgateError) as error:
        raise Failure(
            f"The key was replaced, but {path} was not updated ({error}). Keep the new key, "
            "which was just printed."
        ) from None
    finally:
        print_new_key(link, issued, as_json)


def _file_key_works(link: Link) -> bool:
    try:
        key = read_owner_key(link.folder)
    except OSError:
        return False
    url = link.folders_url()
    if not key or url is None:
        return False
    try:
        with Owner(url, key, allow_http=True) as holder:
            holder.account()
    except RequestRefused:
        return False
    return True


def _find(owner: Owner, id_or_agent: str) -> Key:
    keys = list(owner.keys())
    if named := [key for key in keys if key.key_id == id_or_agent]:
        return named[0]
    try:
        agent = owner.credential(id_or_agent)
    except RequestRefused as error:
        if error.status != 404:
            raise
        raise Failure(
            "This account has no such key id or agent. `spendgate key list` shows them."
        ) from None
    live = [k for k in keys if k.credential_id == agent.credential_id and k.revoked_at is None]
    if not live:
        raise Failure(f"{agent.name} has no working key. `spendgate key issue agent` makes one.")
    if len(live) > 1:
        ids = ", ".join(key.key_id for key in live)
        raise Misuse(f"{agent.name} has {len(live)} keys. Name one of them: {ids}.")
    return live[0]
