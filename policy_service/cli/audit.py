"""`spendgate audit export` and `audit verify`."""

from base64 import b64encode
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from policy_service.cli import report, watch
from policy_service.cli.audit_options import (
    KeysFile,
    PublicKeyText,
    exiting_on_finding,
    trusted_keys,
    verify_file,
)
from policy_service.cli.connection import Need, connect
from policy_service.cli.errors import Failure
from policy_service.cli.options import AsJson, DataDir
from policy_service.cli.output import local_time, say, say_json
from policy_service.cli.progress import progress_bar
from spendgate import Owner

app = typer.Typer(no_args_is_help=True, help="Export the ledger and check it offline.")
app.add_typer(watch.app)
app.add_typer(report.app)


@app.command()
def export(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write it.")],
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Write the account's whole ledger and its signed checkpoint to a file.

    Example: spendgate audit export --out ledger.txt
    """
    with connect(data_dir, Need.READ) as link:
        size = export_to(link.owner, out)
    if as_json:
        say_json({"file": out, "entries": size})
    else:
        say(f"Wrote {size:,} entries and their checkpoint to {out}.")


def export_to(owner: Owner, out: Path) -> int:
    """Write the export and return its number of entries. A failure keeps any older file."""
    from ledger.note import Checkpoint
    from policy_service.audit.files import write_export
    from policy_service.folder import replacing

    checkpoint = owner.checkpoint()  # Entries made after this are left out.
    size = Checkpoint.unverified(checkpoint).size
    with replacing(out) as file, progress_bar("Exporting") as progress:

        def entries() -> Iterator[str]:
            for done, entry in enumerate(owner.entries(), 1):
                yield entry
                progress(done, size)
                if done == size:
                    return
            raise Failure(f"The gate's checkpoint covers {size:,} entries, but it gave fewer.")

        write_export(file, entries(), checkpoint)
    return size


@app.command()
def verify(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="From `audit export`.")],
    keys: KeysFile = None,
    public_key: PublicKeyText = None,
    since: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A checkpoint that was kept earlier.")
    ] = None,
    receipts: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="An agent's journal of receipts. It can be repeated."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check an export offline: its signatures, its order and every decision. Exits with 0 or 1.

    Example: spendgate audit verify ledger.txt --keys jwks.json --since checkpoint.txt
    """
    from policy_service.audit.files import Journals, as_note, read_small
    from policy_service.audit.findings import Check

    trusted = trusted_keys(keys, public_key)
    with exiting_on_finding(as_json):
        proved = verify_file(
            file,
            trusted=trusted,
            since=None if since is None else as_note(read_small(since)),
            receipts=Journals(receipts) if receipts else None,
        )
    checkpoint, last = proved.checkpoint, datetime.fromtimestamp(proved.last_entry_s, UTC)
    if as_json:
        say_json(
            {
                "verified": True,
                "account": proved.account,
                "origin": checkpoint.origin,
                "size": checkpoint.size,
                "root": b64encode(checkpoint.root).decode(),
                "last_entry_at": last,
                "allows": proved.allows,
                "denies": proved.denies,
                "kept_receipts": proved.kept_receipts,
                "passed": [check.number for check in proved.passed],
                "not_proved": proved.unproved,
            }
        )
        return
    say(f"Account {proved.account}, ledger {checkpoint.origin}, up to {local_time(last)}")
    say(f"{checkpoint.size:,} entries; {proved.allows:,} allowed, {proved.denies:,} denied")
    say()
    say("Proved:")
    for check in proved.passed:
        count = f" ({proved.kept_receipts:,})" if check is Check.RECEIPTS else ""
        say(f"  {check.number}. {check.claim}{count}.", "green")
    say("Not proved:")
    for doubt in proved.unproved:
        say(f"  - {doubt}")
