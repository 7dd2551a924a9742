"""Runs. Only an owner's orders to them are in the ledger."""

from collections.abc import Collection
from dataclasses import astuple, dataclass
from functools import cache
from typing import Any

from sqlalchemy import Select, bindparam, delete, func, select, update

from policy_service.store import tables
from policy_service.store.transaction import Transaction, Values, among, padded
from spendgate.models.run import Ending, Order

SILENT = "silent"
"""The code of a run that the gate ended because it had stopped reporting."""

_MOST_KEPT = 100_000
_LONGEST_SILENCE_S = 3600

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


_is_live = _column.ending.is_(None)
_LAST_NUMBER = select(func.coalesce(func.max(_column.number), 0)).where(_of_account)
_FORGET = delete(_runs).where(
    _of_account, _column.number.between(bindparam("first"), bindparam("last")), ~_is_live
)
_LIVE_COUNT = select(func.count()).where(_column.credential_id == bindparam("credential"), _is_live)
_is_silent = _is_live & ~_column.seen_s.between(bindparam("earliest"), bindparam("latest"))
_WITH_SILENT = select(_column.account_id).where(_is_silent).distinct()
_END_SILENT = (
    update(_runs)
    .where(_of_account, _is_silent)
    .values(ending="failed", code=func.coalesce(_column.code, SILENT))
)
_END_OWN_SILENT = _END_SILENT.where(_column.credential_id == bindparam("credential"))


def next_number(tx: Transaction, account_id: int) -> int:
    """The new run takes the place of the oldest that is kept."""
    number: int = tx.rows(_LAST_NUMBER, account=account_id)[0][0] + 1
    tx.run(_FORGET, account=account_id, first=number - _MOST_KEPT, last=number - _MOST_KEPT)
    return number


def forget_old(tx: Transaction, account_id: int) -> None:
    """Forget the runs that were still live when their place was taken."""
    last = tx.rows(_LAST_NUMBER, account=account_id)[0][0] - _MOST_KEPT
    tx.run(_FORGET, account=account_id, first=0, last=last)


def live_count(tx: Transaction, credential_id: str) -> int:
    return int(tx.rows(_LIVE_COUNT, credential=credential_id)[0][0])


def accounts_with_silent(tx: Transaction, wall_s: int) -> list[int]:
    return [account_id for (account_id,) in tx.rows(_WITH_SILENT, **_lately(wall_s))]


def end_silent(tx: Transaction, account_id: int, credential_id: str | None, wall_s: int) -> int:
    statement = _END_SILENT if credential_id is None else _END_OWN_SILENT
    return tx.run(statement, account=account_id, credential=credential_id, **_lately(wall_s))


def _lately(wall_s: int) -> dict[str, int]:
    # A report that is dated in the future was made before the clock was set back.
    return {"earliest": wall_s - _LONGEST_SILENCE_S, "latest": wall_s + _LONGEST_SILENCE_S}


@cache
def _with_ids_query(length: int) -> Select[Any]:
    # No account here: the planner might then prefer to walk all of the account's runs.
    return select(_runs).where(among(_column.id, length))


def with_ids(tx: Transaction, account_id: int, run_ids: Collection[str]) -> list[StoredRun]:
    values = padded(run_ids)
    rows = tx.rows(_with_ids_query(len(values)), **values) if values else []
    return [_run(row) for row in rows if row[0] == account_id]


_ALIKE = (
    select(_runs)
    .where(_column.credential_id == bindparam("credential"), _column.label == bindparam("label"))
    .order_by(_column.number.desc())
    .limit(bindparam("limit"))
)


def alike(tx: Transaction, credential_id: str, label: str, limit: int) -> list[StoredRun]:
    """The credential's runs with this label, newest first."""
    return [
        _run(row) for row in tx.rows(_ALIKE, credential=credential_id, label=label, limit=limit)
    ]


@cache
def _latest_query(live: bool, of_credential: bool) -> Select[Any]:
    query = select(_runs).where(_of_account, _column.number <= bindparam("last"))
    if live:
        query = query.where(_is_live)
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
