"""Loading and saving running totals."""

from sqlalchemy import bindparam, delete, func, select

from policy_service.rules.totals import KEEP_MINUTES_S, REPEATS, Series
from policy_service.store import tables
from policy_service.store.transaction import Transaction, Values

_marks = tables.table_of(tables.MarkRow)
_of_account = _marks.c.account_id == bindparam("account")
_of_scope = _of_account & (_marks.c.scope == bindparam("scope"))

_SCOPES = select(_marks.c.scope).where(_of_account).group_by(_marks.c.scope)
_IDLE_SCOPES = (
    _SCOPES.where(_marks.c.scope.like(f"%{REPEATS}%"))
    .having(func.max(_marks.c.at_s) < bindparam("before"))
    .order_by(_marks.c.scope)
)
_SCOPES_BEYOND = _SCOPES.where(_marks.c.size > bindparam("size"))
_MARKS = select(_marks.c.at_s, _marks.c.micros, _marks.c.events, _marks.c.size).where(_of_scope)
_ALL = _MARKS.order_by(_marks.c.at_s)
_LAST_BEFORE = (
    _MARKS.where(_marks.c.at_s < bindparam("end")).order_by(_marks.c.at_s.desc()).limit(1)
)
_FORGET = delete(_marks).where(_of_scope)


class StoredSeries(Series):
    """A series for a read, which wants a sum or two and not tens of thousands of marks."""

    def __init__(self, tx: Transaction, account_id: int, scope: str) -> None:
        self._tx, self._names = tx, {"account": account_id, "scope": scope}
        self._last = self._before(2**62)

    def _before(self, end_s: int) -> Values:
        return self._tx.row(_LAST_BEFORE, end=end_s, **self._names) or (0, 0, 0)

    def since(self, start_s: int) -> tuple[int, int]:
        last = self._last
        before = last if last[0] < start_s else self._before(start_s)
        return int(last[1]) - int(before[1]), last[2] - before[2]


def load(tx: Transaction, account_id: int, scope: str) -> tuple[Series, int]:
    """A series, and the size that the ledger had when it was saved."""
    rows = tx.rows(_ALL, account=account_id, scope=scope)
    series = Series([(at_s, int(micros), events) for at_s, micros, events, _ in rows])
    return series, rows[-1][3] if rows else 0


def save(tx: Transaction, account_id: int, scope: str, series: Series, size: int) -> int:
    """Returns the number of rows that it wrote or deleted."""
    saved, dropped_s = series.take_changes()
    marks = [(account_id, scope, at_s, str(micros), events, size) for at_s, micros, events in saved]
    tx.insert(_marks, marks, replace=True)
    tx.delete(_marks, [(account_id, scope, at_s) for at_s in dropped_s])
    return len(saved) + len(dropped_s)


def scopes(tx: Transaction, account_id: int) -> set[str]:
    return {scope for (scope,) in tx.rows(_SCOPES, account=account_id)}


def scopes_saved_beyond(tx: Transaction, account_id: int, size: int) -> list[str]:
    return [scope for (scope,) in tx.rows(_SCOPES_BEYOND, account=account_id, size=size)]


def idle_repeat_scopes(tx: Transaction, account_id: int, now_s: int) -> list[str]:
    rows = tx.rows(_IDLE_SCOPES, account=account_id, before=now_s - KEEP_MINUTES_S)
    return [scope for (scope,) in rows]


def forget(tx: Transaction, account_id: int, scope: str) -> None:
    tx.run(_FORGET, account=account_id, scope=scope)
