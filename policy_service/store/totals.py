"""Loading and saving running totals."""

from sqlalchemy import bindparam, select

from policy_service.rules.state import Records
from policy_service.rules.totals import Series
from policy_service.store import tables
from policy_service.store.transaction import Transaction, Values

_marks = tables.table_of(tables.MarkRow)
_of_account = _marks.c.account_id == bindparam("account")

_SCOPES = select(_marks.c.scope).where(_of_account).distinct()
_MARKS = select(_marks.c.at_s, _marks.c.micros, _marks.c.events).where(
    _of_account, _marks.c.scope == bindparam("scope")
)
_ALL = _MARKS.order_by(_marks.c.at_s)
_LAST_BEFORE = (
    _MARKS.where(_marks.c.at_s < bindparam("end")).order_by(_marks.c.at_s.desc()).limit(1)
)


class StoredSeries(Series):
    """For a read, which wants a sum or two and not tens of thousands of marks."""

    def __init__(self, tx: Transaction, account_id: int, scope: str) -> None:
        self._tx, self._names = tx, {"account": account_id, "scope": scope}
        self._last = self._before(2**62)

    def _before(self, end_s: int) -> Values:
        return self._tx.row(_LAST_BEFORE, end=end_s, **self._names) or (0, 0, 0)

    def since(self, start_s: int) -> tuple[int, int]:
        last = self._last
        before = last if last[0] < start_s else self._before(start_s)
        return int(last[1]) - int(before[1]), last[2] - before[2]


def load(tx: Transaction, account_id: int, scope: str) -> Series:
    rows = tx.rows(_ALL, account=account_id, scope=scope)
    return Series((at_s, int(micros), events) for at_s, micros, events in rows)


def save(tx: Transaction, account_id: int, totals: Records[Series]) -> None:
    marks: list[Values] = []
    dropped: list[Values] = []
    for scope, series in totals.take_changes().items():
        saved, dropped_s = series.take_changes()
        for at_s, micros, events in saved:
            marks.append((account_id, scope, at_s, str(micros), events))
        for at_s in dropped_s:
            dropped.append((account_id, scope, at_s))
    tx.insert(_marks, marks, replace=True)
    tx.delete(_marks, dropped)


def differences(tx: Transaction, account_id: int, totals: Records[Series]) -> list[str]:
    stored_scopes = {scope for (scope,) in tx.rows(_SCOPES, account=account_id)}
    return [
        f"marks: the totals of {scope} are not what the ledger adds up to"
        for scope in sorted(stored_scopes | totals.keys())
        if load(tx, account_id, scope).marks() != totals[scope].marks()
    ]
