"""`spendgate demo`: a looping agent is stopped by a cap and then by a freeze."""

import tempfile
from pathlib import Path

import typer

from policy_service.cli.authorize import show_allow, show_deny
from policy_service.cli.connection import read_owner_key
from policy_service.cli.errors import Failure
from policy_service.cli.output import say
from policy_service.folder import DataFolder
from spendgate import Gate, Owner, SpendDenied

app = typer.Typer()

_POLICY = {
    "currency": "USD",
    "per_tx_max": "1",
    "daily_max": "5",
    "allowed_domains": ["api.example.com"],
}


@app.command()
def demo() -> None:
    """Watch a looping agent get stopped, on a real gate in a temporary folder.

    Example: spendgate demo
    """
    from policy_service.server import serve_in_background

    with tempfile.TemporaryDirectory(prefix="spendgate-demo-") as path:
        folder = DataFolder(Path(path))
        with (
            serve_in_background(folder) as serving,
            Owner(serving.url, read_owner_key(folder)) as owner,
        ):
            _play(owner)


def _play(owner: Owner) -> None:
    _heading("1. The owner gives an agent $1 a purchase and $5 a day, only on api.example.com.")
    issued = owner.issue_credential("shopper", _POLICY)
    say(f"   Added {issued.name} ({issued.credential_id})")
    public_key = owner.key_set().keys[0].x
    with Gate(owner.url, issued.key, public_key=public_key) as gate:
        _heading("2. The agent gets stuck in a loop, buying the same $1 search again and again.")
        for _ in range(5):
            _buy(gate, expected=[])
        _buy(gate, expected=["daily_cap_exceeded"])

        _heading(
            "3. The owner freezes the account. Even with the cap raised to $100, nothing passes."
        )
        owner.freeze(reason="The agent is looping.")
        owner.change_policy("shopper", daily_max="100")
        _buy(gate, expected=["account_frozen"])

    say()
    say(
        f"Each answer was signed, checked and kept in a ledger of {owner.account().ledger_size} "
        "entries."
    )
    say("To run a gate of your own: spendgate serve")


def _heading(line: str) -> None:
    typer.secho(f"\n{line}", bold=True)


def _buy(gate: Gate, expected: list[str]) -> None:
    codes = []
    try:
        show_allow(
            gate.authorize_spend(url="https://api.example.com/search", amount="1", currency="USD"),
            indent="   ",
        )
    except SpendDenied as denied:
        show_deny(denied, indent="   ")
        codes = denied.codes
    if codes != expected:
        got, wanted = (", ".join(each) or "an allow" for each in (codes, expected))
        raise Failure(f"The demo failed: the gate answered {got}, not {wanted}.")
