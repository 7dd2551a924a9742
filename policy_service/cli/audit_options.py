"""What the offline commands share: the keys that the auditor trusts, and verifying an export."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from policy_service.audit.findings import Finding
from policy_service.cli.errors import EXIT_FAULT_FOUND, Misuse
from policy_service.cli.output import say, say_json
from policy_service.cli.progress import progress_bar
from spendgate import jws
from spendgate.models.fields import parse_field
from spendgate.trust import TrustedKeys

if TYPE_CHECKING:
    from policy_service.audit.verify import Proved

KeysFile = Annotated[
    Path | None,
    typer.Option("--keys", metavar="FILE", help="The keys to trust: a copy of the gate's JWKS."),
]
PublicKeyText = Annotated[
    str | None,
    typer.Option("--public-key", metavar="KEY", help="One key to trust, in place of --keys."),
]


def trusted_keys(keys: Path | None, public_key: str | None) -> TrustedKeys:
    from policy_service.audit.files import read_keys

    if keys is not None and public_key is None:
        return read_keys(keys)
    if public_key is not None and keys is None:
        return TrustedKeys([parse_field("--public-key", jws.parse_public_key, public_key.strip())])
    raise Misuse("Give the keys to trust, with either --keys FILE or --public-key KEY.")


def verify_file(path: Path, **options: Any) -> "Proved":
    """Verify the export at `path`, showing a progress bar."""
    from policy_service.audit.files import Export
    from policy_service.audit.verify import verify

    with path.open("rb") as file, progress_bar("Verifying") as progress:
        total_bytes = path.stat().st_size
        return verify(Export(file, lambda done: progress(done, total_bytes)), **options)


@contextmanager
def exiting_on_finding(as_json: bool) -> Iterator[None]:
    try:
        yield
    except Finding as finding:
        if as_json:
            where = {"check": finding.check.number, "seq": finding.seq}
            say_json({"verified": False, **where, "detail": finding.detail})
        else:
            say(f"FAILED. {finding}", "red")
        raise typer.Exit(EXIT_FAULT_FOUND) from None
