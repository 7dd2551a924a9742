"""`spendgate log`: showing and following decisions."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from policy_service.cli.connection import Need, connect
from policy_service.cli.errors import Failure, Misuse, labelling_faults
from policy_service.cli.options import DataDir, Since, Until
from policy_service.cli.output import Table, local_time, money, note, say_json, warn
from spendgate import GateUnavailable
from spendgate.models import Account, Decision

app = typer.Typer()

_POLL_S = 0.5
_PAGE_ITEMS = 500


@app.command()
def log(
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Keep printing decisions as they are made.")
    ] = False,
    agent: Annotated[str | None, typer.Option(help="Only this agent's, by name or id.")] = None,
    outcome: Annotated[Literal["allow", "deny"] | None, typer.Option(help="Only one kind.")] = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[
        int, typer.Option("--limit", "-n", min=0, max=10**9, help="How many of the latest.")
    ] = 50,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Show the latest decisions, oldest first.

    Example: spendgate log --agent shopper --outcome deny --since 2h --follow
    """
    if follow and until is not None:
        raise Misuse("--follow has no end, so it cannot go with --until.")
    filters: dict[str, Any] = {
        "credential": agent,
        "outcome": outcome,
        "since": since,
        "until": until,
    }
    with connect(data_dir, Need.READ) as link, labelling_faults({"credential": "--agent"}.get):
        account = link.owner.account()
        found = link.owner.decisions(
            **filters, start_seq=account.ledger_size - 1, page_items=min(limit + 1, _PAGE_ITEMS)
        )
        latest = list(islice(found, limit + 1))
    show = _show_json if as_json else _table()
    if not latest and not follow:
        note("No decisions found.")
    elif len(latest) > limit > 0:
        note(f"These are the latest {limit:,}. Raise -n to see earlier ones.")
    show(reversed(latest[:limit]))
    if follow:
        for decisions in _new_decisions(data_dir, account, filters):
            show(decisions)


def _new_decisions(
    data_dir: Path | None, seen: Account, filters: dict[str, Any]
) -> Iterator[list[Decision]]:
    """Yield each decision after `seen` exactly once, even across restarts of the gate."""
    next_seq, waiting = seen.ledger_size, ""
    while True:
        try:
            # The gate is looked up each time, because it may come back on another port.
            with connect(data_dir, Need.READ, open_stopped=False) as link:
                account = link.owner.account()
                if account.origin != seen.origin or account.ledger_size < next_seq:
                    raise Failure(f"The ledger on {link.place} is not the one that was followed.")
                if waiting:
                    note("The gate is back.")
                    waiting = ""
                found = link.owner.decisions(**filters, order="oldest", start_seq=next_seq)
                while decisions := list(islice(found, _PAGE_ITEMS)):
                    next_seq = decisions[-1].seq + 1
                    yield decisions
                next_seq = max(next_seq, account.ledger_size)
        except GateUnavailable as error:
            if waiting != str(error):
                warn(f"Waiting for the gate. {error}")
            waiting = str(error)
        time.sleep(_POLL_S)


def _show_json(decisions: Iterable[Decision]) -> None:
    for decision in decisions:
        say_json(decision)


def _table() -> Callable[[Iterable[Decision]], None]:
    table = Table(
        "Time", "Agent", "Decision", "Amount", "Domain", "Receipt", "Details", right=["Amount"]
    )
    return lambda decisions: table.show(map(_row, decisions))


def _row(decision: Decision) -> tuple[str, ...]:
    # What an agent wrote comes last, where its length cannot shift the other columns.
    details = [reason.code for reason in decision.reasons]
    if decision.testnet:
        details.append("testnet")
    if decision.settlement is not None:
        details.append("settled" if decision.settlement.success else "settlement failed")
    if decision.released is not None:
        details.append(f"released {decision.released}")
    details += [
        decision.approval_id or "",
        decision.path or "",
        f'"{decision.memo}"' if decision.memo else "",
    ]
    return (
        local_time(decision.decided_at),
        decision.credential_name,
        decision.decision,
        money(decision.amount, decision.currency),
        decision.domain,
        decision.receipt_id,
        " ".join(filter(None, details)),
    )
