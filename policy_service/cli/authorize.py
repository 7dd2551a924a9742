"""`spendgate authorize`. Scripts pay on its exit code, so only a verified allow gives 0."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from policy_service.cli.connection import AGENT_KEY, no_gate
from policy_service.cli.errors import EXIT_DENIED, EXIT_DRY_RUN, EXIT_USAGE, Misuse
from policy_service.cli.local import data_folder, live_gate, setting
from policy_service.cli.options import AsJson, DataDir
from policy_service.cli.output import local_time, money, say, say_json, unfailing
from spendgate import Gate, Receipt, SpendDenied
from spendgate.models import Reason

app = typer.Typer()


Target = Annotated[
    str | None, typer.Argument(metavar="URL_OR_DOMAIN", help="What is about to be paid.")
]
Price = Annotated[
    str | None, typer.Argument(metavar="AMOUNT", help="In major units, such as 1.50.")
]
Currency = Annotated[str, typer.Option(help="An ISO 4217 code.")]


class _HelpIsNotAnAllow(TyperCommand):
    """In `spendgate authorize "$url" 1 && pay`, a URL of `--help` must not pay."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        alone = len(args) == 1
        try:
            return super().parse_args(ctx, args)
        except typer.Exit:
            if alone:
                raise
            raise typer.Exit(EXIT_USAGE) from None


@app.command(cls=_HelpIsNotAnAllow)
def authorize(
    target: Target = None,
    price: Price = None,
    currency: Currency = "USD",
    memo: Annotated[
        str | None, typer.Option(help="A note for the owner. It stays out of the ledger.")
    ] = None,
    url: Annotated[str | None, typer.Option(help="In place of URL_OR_DOMAIN.")] = None,
    domain: Annotated[str | None, typer.Option(help="In place of URL_OR_DOMAIN.")] = None,
    amount: Annotated[str | None, typer.Option(help="In place of AMOUNT.")] = None,
    wait_s: Annotated[
        int, typer.Option("--wait", min=0, max=10**6, help="Seconds to wait for an approval.")
    ] = 0,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Ask, as the agent in SPENDGATE_AGENT_KEY, whether one payment may be made.

    It exits with 0 for a verified allow, 1 for a deny, 2 for wrong usage and 3 for no answer.

    Example: spendgate authorize https://api.example.com/search 1 && ./pay
    """
    if [target, url, domain].count(None) != 2 or [price, amount].count(None) != 1:
        raise Misuse(
            "Give one address and one amount, as in "
            "`spendgate authorize https://api.example.com/search 1`."
        )
    if target is not None:
        url, domain = _url_and_domain(target)
    with _gate_as_agent(data_dir, wait_s) as gate:
        try:
            receipt = gate.authorize_spend(
                url=url,
                domain=domain,
                amount=amount if price is None else price,
                currency=currency,
                memo=memo,
            )
        except SpendDenied as denied:
            with unfailing(sys.stdout):
                _show_json(denied.receipt, denied.reasons) if as_json else show_deny(denied)
            raise typer.Exit(EXIT_DENIED) from None
    with unfailing(sys.stdout):
        _show_json(receipt, []) if as_json else show_allow(receipt)


@app.command()
def dry_run(
    target: Target,
    price: Price,
    currency: Currency = "USD",
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Show why a payment would be denied. It counts nothing, and is not permission to pay.

    It exits with 1 if the payment would be denied, and with 4 if not. It never exits with 0.

    Example: spendgate dry-run https://api.example.com/search 1
    """
    url, domain = _url_and_domain(target or "")
    with _gate_as_agent(data_dir) as gate:
        found = gate.check_spend(url=url, domain=domain, amount=price, currency=currency)
    if as_json:
        say_json(found)
    elif found.obstacles:
        say("It would be denied:")
        for reason in found.obstacles:
            say(f"  {reason.code}: {reason.message}")
    else:
        say(f"Nothing is in its way now; {money(found.remaining, found.currency)} would be left.")
    raise typer.Exit(EXIT_DENIED if found.obstacles else EXIT_DRY_RUN)


def _url_and_domain(target: str) -> tuple[str | None, str | None]:
    return (target, None) if "/" in target else (None, target)


def _gate_as_agent(data_dir: Path | None, approval_wait_s: int = 0) -> Gate:
    if setting(AGENT_KEY) is None:
        raise Misuse(f"{AGENT_KEY} is not set. `spendgate agent add` prints the line that sets it.")
    if url := setting("SPENDGATE_URL"):
        return Gate(url, approval_wait_s=approval_wait_s)
    folder = data_folder(data_dir)
    serving = live_gate(folder)
    if serving is None:
        raise no_gate(folder)
    # The folder's gate is on this machine, so plain http is safe on any interface.
    return Gate(serving.url, approval_wait_s=approval_wait_s, allow_http=True)


def show_allow(receipt: Receipt, indent: str = "") -> None:
    left = money(receipt.remaining, receipt.currency)
    say(f"{indent}Allowed {_purchase(receipt)}; {left} left ({receipt.receipt_id})", "green")


def show_deny(denied: SpendDenied, indent: str = "") -> None:
    say(f"{indent}Denied  {_purchase(denied.receipt)} ({denied.receipt.receipt_id})", "red")
    for reason in denied.reasons:
        say(f"{indent}  {reason.code}: {reason.message}")
    if denied.awaits_approval:
        say(
            f"{indent}  An owner can answer with `spendgate approval approve {denied.approval_id}`."
        )
    elif denied.retry_at is None:
        say(f"{indent}  Waiting will not help.")
    else:
        say(f"{indent}  It could pass at {local_time(denied.retry_at)}.")


def _purchase(receipt: Receipt) -> str:
    return f"{money(receipt.amount, receipt.currency)} to {receipt.domain}"


def _show_json(receipt: Receipt, reasons: list[Reason]) -> None:
    """Print the fields of the HTTP reply, taken from the verified receipt."""
    fields = {name: value for name, value in vars(receipt).items() if name not in ("jws", "claims")}
    decision = receipt.claims["decision"]
    say_json({"decision": decision, "reasons": reasons, **fields, "receipt": receipt.jws})
