"""`spendgate approval` and `spendgate release`: an owner's decisions on single purchases."""

from typing import Annotated

import typer

from policy_service.cli.connection import Need, connect
from policy_service.cli.errors import labelling_faults
from policy_service.cli.options import AsJson, DataDir
from policy_service.cli.output import Table, local_time, money, say, say_json
from spendgate.models import Approval

app = typer.Typer(no_args_is_help=True, help="List and answer requests for approval.")
release_app = typer.Typer()

ApprovalId = Annotated[str, typer.Argument(metavar="ID", help="From `approval list`.")]


@app.command("list")
def list_approvals(
    every: Annotated[bool, typer.Option("--all", help="Include closed requests.")] = False,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """List the purchases that wait for an answer, newest first.

    Example: spendgate approval list
    """
    with connect(data_dir, Need.READ) as link:
        found = list(link.owner.approvals(pending=not every))
    if as_json:
        say_json(found)
    elif not found:
        say("No purchase is waiting for approval.")
    else:
        headers = ("Id", "State", "Agent", "Amount", "Domain", "Payee", "Until", "Details")
        Table(*headers, right=["Amount"]).show(map(_row, found))


def _row(each: Approval) -> tuple[object, ...]:
    return (
        each.approval_id,
        each.state,
        each.credential_name,
        money(each.amount, each.currency),
        each.domain,
        each.x402 and each.x402["pay_to"],
        each.expires_at and local_time(each.expires_at),
        " ".join(filter(None, [each.path, each.memo and f'"{each.memo}"'])),
    )


@app.command()
def approve(approval_id: ApprovalId, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Approve one purchase, on its exact terms. Caps and stops still apply.

    Example: spendgate approval approve appr_9c4e01b7_42
    """
    with connect(data_dir, Need.CHANGE) as link:
        _show(link.owner.approve(approval_id), as_json)


@app.command()
def reject(approval_id: ApprovalId, as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Reject a purchase, or withdraw an approval that has not been used.

    Example: spendgate approval reject appr_9c4e01b7_42
    """
    with connect(data_dir, Need.STOP) as link:
        _show(link.owner.reject(approval_id), as_json)


def _show(answered: Approval, as_json: bool) -> None:
    if as_json:
        say_json(answered)
        return
    purchase = f"{money(answered.amount, answered.currency)} to {answered.domain}"
    until = f", until {local_time(answered.expires_at)}" if answered.expires_at else ""
    say(f"{answered.state.capitalize()} {purchase} for {answered.credential_name}{until}.")


@release_app.command()
def release(
    receipt_id: Annotated[str, typer.Argument(metavar="RECEIPT", help="From `spendgate log`.")],
    amount: Annotated[str | None, typer.Option(help="Give back only this much.")] = None,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """Give back an unpaid allow. Check first, because a signed payment can still be collected.

    Example: spendgate release rcpt_5ytzz7jr5a80wnv7_12 --amount 0.40
    """
    with connect(data_dir, Need.CHANGE) as link, labelling_faults({"amount": "--amount"}.get):
        done = link.owner.release(receipt_id, amount)
    given_back = f"{money(done.amount, done.currency)} of {done.receipt_id}"
    if as_json:
        say_json(done)
    else:
        say(f"Released {given_back}." if done.changed else f"No change: {given_back} was released.")
