"""Runs. Only an owner's orders to them are in the ledger."""

from collections.abc import Collection
from dataclasses import astuple, dataclass
from functools import cache
from typing import Any

from sqlalchemy import Select, bindparam, delete, func, select

from policy_service.store import tables
from policy_service.store.transaction import Transaction, Values, among, padded
from spendgate.models.run import Ending, Order

_MOST_KEPT = 100_000
_FORGET_SILENT_AFTER_S = 7 * 86400

_runs = tables.table_of(tables.RunRow)
_column = _runs.c
_of_account = _column.account_id == bindparam("account")


@dataclass(slots=True)
class StoredRun:
    account_id: int
    number: int
    id: str
    credential_id: str
    key_id: str
    label: str
    remote_control: bool
    started_seq: int
    started_s: int
    seen_s: int
    ordered: Order = "run"
    ending: Ending | None = None
    exit_code: int | None = None
    code: str | None = None
    stopped_by: str | None = None
    stopped_s: int | None = None
    figures: str = "{}"


def _run(row: Values) -> StoredRun:
    run = StoredRun(*row)
    run.remote_control = bool(run.remote_control)
    return run


def save(tx: Transaction, run: StoredRun) -> None:
    tx.insert(_runs, [astuple(run)], replace=True)


_LAST_NUMBER = select(func.coalesce(func.max(_column.number), 0)).where(_of_account)
_FORGET = delete(_runs).where(
    _of_account,
    _column.number < bindparam("before"),
    _column.ending.is_not(None) | (_column.seen_s < bindparam("silent_since")),
)


def next_number(tx: Transaction, account_id: int, now_s: int) -> int:
    number: int = tx.rows(_LAST_NUMBER, account=account_id)[0][0] + 1
    silent_since_s = now_s - _FORGET_SILENT_AFTER_S
    tx.run(_FORGET, account=account_id, before=number - _MOST_KEPT, silent_since=silent_since_s)
    return number


@cache
def _with_ids_query(length: int) -> Select[Any]:
    # No account here: the planner might then prefer to walk all of the account's runs.
    return select(_runs).where(among(_column.id, length))


def with_ids(tx: Transaction, account_id: int, run_ids: Collection[str]) -> list[StoredRun]:
    values = padded(run_ids)
    rows = tx.rows(_with_ids_query(len(values)), **values)
    return [_run(row) for row in rows if row[0] == account_id]


_ALIKE = (
    select(_runs)
    .where(_column.credential_id == bindparam("credential"), _column.label == bindparam("label"))
    .order_by(_column.number.desc())
    .limit(bindparam("limit"))
)


def alike(tx: Transaction, credential_id: str, label: str, limit: int) -> list[StoredRun]:
    """Newest first."""
    return [
        _run(row) for row in tx.rows(_ALIKE, credential=credential_id, label=label, limit=limit)
    ]


@cache
def _latest_query(live: bool, of_credential: bool) -> Select[Any]:
    query = select(_runs).where(_of_account, _column.number <= bindparam("last"))
    if live:
        query = query.where(_column.ending.is_(None))
    if of_credential:
        query = query.where(_column.credential_id == bindparam("credential"))
    return query.order_by(_column.number.desc()).limit(bindparam("limit"))


def latest(
    tx: Transaction,
    account_id: int,
    last_number: int,
    limit: int,
    *,
    live: bool,
    credential_id: str | None,
) -> list[StoredRun]:
    query = _latest_query(live, credential_id is not None)
    rows = tx.rows(
        query, account=account_id, last=last_number, limit=limit, credential=credential_id
    )
    return [_run(row) for row in rows]
