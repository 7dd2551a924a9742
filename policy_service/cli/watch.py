"""`spendgate audit init` and `audit watch`."""

import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from policy_service.cli.audit_options import KeysFile, PublicKeyText, trusted_keys
from policy_service.cli.connection import Need, connect
from policy_service.cli.errors import EXIT_FAULT_FOUND
from policy_service.cli.options import AsJson, DataDir
from policy_service.cli.output import local_time, note, say, say_json, warn
from spendgate import GateUnavailable

app = typer.Typer()

PinsFolder = Annotated[
    Path, typer.Option("--pins", metavar="DIR", help="Your folder of keys and a checkpoint.")
]
_DEFAULT_PINS = Path("spendgate-pins")


@app.command()
def init(
    folder: PinsFolder = _DEFAULT_PINS,
    keys: KeysFile = None,
    public_key: PublicKeyText = None,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Pin the gate's keys and its present checkpoint, on the auditor's side.

    Example: spendgate audit init --pins acme
    """
    from policy_service.audit.watch import Alarm, Pins

    trusted = trusted_keys(keys, public_key) if keys or public_key is not None else None
    with connect(data_dir, Need.READ) as link:
        try:
            checkpoint = Pins(folder).begin(link.owner, trusted)
        except Alarm as alarm:
            raise _report_alarm(str(alarm), as_json) from None
        in_use = link.owner.key_set().keys[0].x
    if as_json:
        say_json({"origin": checkpoint.origin, "size": checkpoint.size, "public_key": in_use})
        return
    say(f"Pinned {checkpoint.size:,} entries of {checkpoint.origin} in {folder}.")
    if trusted is None:
        say(f"Confirm its key with the operator over a separate channel: {in_use}")


@app.command()
def watch(
    folder: PinsFolder = _DEFAULT_PINS,
    interval_s: Annotated[
        float, typer.Option("--interval", min=0.1, max=86400, help="Seconds between checks.")
    ] = 10,
    max_skew_s: Annotated[
        int, typer.Option("--max-skew", min=1, help="Seconds by which the clocks may differ.")
    ] = 120,
    once: Annotated[bool, typer.Option("--once", help="Check once, as from cron.")] = False,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Follow a live gate. Exits with 1 on a fork, a shortened ledger or a misdated entry.

    Example: spendgate audit watch --pins acme || page-the-auditor
    """
    from policy_service.audit.watch import Alarm, Pins

    pins, waiting, quiet = Pins(folder), False, False
    while True:
        try:
            with connect(data_dir, Need.READ, open_stopped=False) as link:
                checkpoint, gained = pins.advance(link.owner, max_skew_s)
        except Alarm as alarm:
            evidence = f"Keep {pins.checkpoint} and {pins.evidence}: they are the evidence."
            raise _report_alarm(f"{alarm} {evidence}", as_json) from None
        except GateUnavailable as error:
            if once:
                raise
            if not waiting:
                warn(f"Waiting for the gate. {error}")
            waiting, quiet = True, False
        else:
            now = datetime.now(UTC)
            if (gained or not quiet) and as_json:
                say_json({"consistent": True, "at": now, "size": checkpoint.size, "new": gained})
            elif gained or not quiet:
                say(f"{local_time(now)}  {checkpoint.size:,} entries, {gained:,} new: consistent")
            waiting, quiet = False, True
            if once:
                return
        time.sleep(interval_s)


def _report_alarm(detail: str, as_json: bool) -> typer.Exit:
    if as_json:
        say_json({"consistent": False, "detail": detail})
    note(f"ALARM. {detail}", "red")
    return typer.Exit(EXIT_FAULT_FOUND)
