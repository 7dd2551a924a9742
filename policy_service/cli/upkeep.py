"""The operator's commands, which run on the gate's own machine."""

from base64 import b64encode
from pathlib import Path
from typing import Annotated

import typer

from policy_service.cli.account import require_explicit_folder
from policy_service.cli.connection import Need, connect, no_gate
from policy_service.cli.errors import EXIT_FAULT_FOUND
from policy_service.cli.local import checked_database_url, data_folder
from policy_service.cli.options import AsJson, DataDir, Yes, confirm
from policy_service.cli.output import Table, note, say, say_json, warn
from policy_service.cli.progress import progress_bar
from policy_service.folder import DataFolder
from spendgate.models import KeySet

app = typer.Typer()


@app.command()
def backup(
    out: Annotated[Path, typer.Option(metavar="FILE", help="A new file to write.")],
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Copy the whole gate into one file, while it serves. The file holds the signing key.

    Example: spendgate backup --out spendgate.backup
    """
    from policy_service.upkeep.backup import back_up

    sizes = back_up(_existing_folder(data_dir), out)
    if as_json:
        say_json({"file": out, "entries": sizes})
    else:
        say(f"Wrote {out}, with {sum(sizes.values()):,} entries of {', '.join(sizes)}.")
        note("It holds the signing key, so keep it as secret as the gate's folder.")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="From `spendgate backup`.")],
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Make a gate from a backup, in an empty folder. Every agent starts frozen.

    Example: spendgate restore spendgate.backup --data-dir /var/lib/spendgate
    """
    from policy_service.upkeep import backup

    folder = data_folder(data_dir)
    issued = backup.restore(file, folder)
    if as_json:
        say_json({"data_dir": folder.path, "keys": issued})
    else:
        say(f"Restored into {folder.path}. These keys replace the old ones, and are shown once:")
        Table("Account", "Role", "Key", "Label").show(
            (account, key.role, key.key, key.label) for account in issued for key in issued[account]
        )
    warn(
        "The backup knows nothing of later spend, policy changes or revocations, so every agent "
        "is frozen. Redo those changes, then run `spendgate unfreeze AGENT`. Auditors must run "
        "`spendgate audit init` again."
    )


@app.command()
def check(as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Replay every ledger and compare the result with the gate's tables. Exits with 0 or 1.

    Example: spendgate check
    """
    from policy_service.upkeep import check

    with progress_bar("Checking") as progress:
        results = check.check(_existing_folder(data_dir), progress)
    if as_json:
        say_json([result._asdict() for result in results])
    for result in () if as_json else results:
        if result.faults:
            say(f"{result.account}: the tables and the ledger DISAGREE", "red")
        else:
            say(f"{result.account}: the tables agree with all {result.entries:,} entries", "green")
        for fault in result.faults:
            say(f"  {fault}")
    if any(result.faults for result in results):
        raise typer.Exit(EXIT_FAULT_FOUND)


@app.command()
def rotate_signing_key(yes: Yes = False, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Replace the key that signs receipts. Old receipts still verify, and agents carry on.

    Example: spendgate rotate-signing-key
    """
    require_explicit_folder(data_dir)
    confirm("The signing key will be replaced in every account's ledger. Continue?", yes)
    with connect(data_dir, Need.OPERATE) as link:
        keys = link.owner.request("POST", "/v1/operator/signing_key/rotate", KeySet)
    if as_json:
        say_json(keys)
    else:
        say(f"The gate now signs with {keys.keys[0].x}.")
        note(
            "Clients that trust the old key will accept this one. Make a new backup, because "
            "older backups hold the old key."
        )


@app.command()
def make_signing_key() -> None:
    """Print a new private key, for SPENDGATE_SIGNING_KEY or SPENDGATE_NEXT_SIGNING_KEY.

    Example: export SPENDGATE_SIGNING_KEY="$(spendgate make-signing-key)"
    """
    from nacl.signing import SigningKey

    from policy_service.gate.engine.signer import Signer

    say(Signer(SigningKey.generate()).private_jwk())


@app.command()
def migrate_to(
    url: Annotated[
        str,
        typer.Argument(
            metavar="URL", envvar="SPENDGATE_DATABASE_URL", help="An empty PostgreSQL database."
        ),
    ],
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Move a stopped gate from SQLite to PostgreSQL. The old database can never serve again.

    Example: spendgate migrate-to postgresql://spendgate@db.internal/spendgate
    """
    from policy_service.upkeep.moving import move_to_postgres

    folder = _existing_folder(data_dir)
    with progress_bar("Moving") as progress:
        ledgers = move_to_postgres(folder, checked_database_url(url), progress)
    rows = [
        {"account": name, "entries": ledger.size, "root": b64encode(ledger.root).decode()}
        for name, ledger in ledgers.items()
    ]
    if as_json:
        say_json(rows)
    else:
        Table("Account", "Entries", "Root", right=["Entries"]).show(list(r.values()) for r in rows)
        say("Moved, with the same roots. From now on, serve this folder with --database-url.")


def _existing_folder(data_dir: Path | None) -> DataFolder:
    folder = data_folder(data_dir)
    if not folder.has_gate:
        raise no_gate(folder)
    return folder
