"""`spendgate receipt`: proving and verifying one receipt."""

import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer
from pydantic import Field

from policy_service.cli.audit_options import (
    KeysFile,
    PublicKeyText,
    exiting_on_finding,
    trusted_keys,
)
from policy_service.cli.connection import Need, connect
from policy_service.cli.errors import Misuse
from policy_service.cli.options import AsJson, DataDir
from policy_service.cli.output import local_time, money, say, say_json
from spendgate.models import InclusionProof, KeySet, PublicKey
from spendgate.models.spend import receipt_id

app = typer.Typer(no_args_is_help=True, help="Check one receipt.")


class _ProofFile(InclusionProof, KeySet):
    keys: list[PublicKey] = Field(default_factory=list)


@app.command()
def proof(
    wanted: Annotated[str, typer.Argument(metavar="RECEIPT_ID", help="As `spendgate log` shows.")],
    data_dir: DataDir = None,
) -> None:
    """Print the proof, as JSON, that a receipt is in the ledger.

    Example: spendgate receipt proof rcpt_5ytzz7jr5a80wnv7_12 > proof.json
    """
    with connect(data_dir, Need.READ) as link:
        found = link.owner.inclusion_proof(link.owner.decision(wanted).seq)
        key_set = link.owner.key_set()  # Its handovers link a trusted key to the current one.
    say_json({**dict(found), "keys": key_set.keys}, indent=2)


@app.command()
def verify(
    receipt: Annotated[
        str,
        typer.Argument(metavar="RECEIPT", help="The JWS, a file that holds it, or - for stdin."),
    ],
    keys: KeysFile = None,
    public_key: PublicKeyText = None,
    proof: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="From `receipt proof`: checks inclusion too."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check offline that the gate signed a receipt. A deny or an expired allow also exits with 0.

    Example: spendgate receipt verify receipt.txt --keys jwks.json --proof proof.json
    """
    from policy_service.audit.receipt import rests_on_retired_key, verify_place, verify_receipt

    trusted, token = trusted_keys(keys, public_key), _token(receipt)
    found = None if proof is None else _read_proof(proof)
    with exiting_on_finding(as_json):
        trusted = trusted if found is None else trusted.following(found)
        claims = verify_receipt(token, trusted)
        placed = found and verify_place(token, claims, found, trusted)
    name = receipt_id(claims["iss"], claims["seq"])
    unproved = [] if placed else ["That it is in the ledger. Give --proof."]
    if rests_on_retired_key(token, found, trusted):
        unproved.append("That it was signed before its key was retired. Give a new --proof.")
    if as_json:
        verdict = {"verified": True, "receipt_id": name, "in_ledger": bool(placed)}
        say_json({**verdict, "not_proved": unproved, "claims": claims})
        return
    when = local_time(datetime.fromtimestamp(claims["iat"], UTC))
    why = f" ({', '.join(claims['reasons'])})" if claims["reasons"] else ""
    say(f"{name} is a genuine {claims['decision']}{why}.", "green")
    price = money(claims["amount"], claims["currency"])
    say(f"{claims['credential_id']} asked to pay {price} to {claims['domain']} at {when}.")
    if placed:
        say(f"It is entry {claims['seq']} of the {placed.size:,} in {placed.origin}.", "green")
    for doubt in unproved:
        say(f"Not proved: {doubt}")


def _token(argument: str) -> str:
    from policy_service.audit.files import as_text, read_small

    if argument.strip().startswith("eyJ") and argument.count(".") == 2:
        return argument.strip()
    data = sys.stdin.buffer.read(1024 * 1024) if argument == "-" else read_small(Path(argument))
    words = as_text(data, argument).split()
    if len(words) != 1:
        raise Misuse(
            f"{argument} must hold one receipt and nothing else. For a journal of many, use "
            "`spendgate audit verify --receipts`."
        )
    return words[0]


def _read_proof(path: Path) -> _ProofFile:
    import json

    from policy_service.audit.files import read_small

    data = read_small(path)
    try:
        return _ProofFile.model_validate(json.loads(data))
    except (ValueError, RecursionError):
        raise Misuse(f"{path} is not a proof as `spendgate receipt proof` prints it.") from None
