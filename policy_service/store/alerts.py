"""Alerts' destinations, and the outbox."""

from typing import NamedTuple

from sqlalchemy import bindparam, delete, func, null, select, update

from policy_service.store import tables
from policy_service.store.transaction import Transaction, Values
from spendgate.models.alert import AlertFormat

LONGEST_PAUSE_S = 3600

_MOST_KEPT = 10_000

_destinations = tables.table_of(tables.DestinationRow)
_alerts = tables.table_of(tables.AlertRow)
_quiet = tables.table_of(tables.QuietRow)
_of_account = _alerts.c.account_id == bindparam("account")


class Destination(NamedTuple):
    account_id: int
    id: str
    created_s: int
    format: AlertFormat
    url: str
    secret: str


class Alert(NamedTuple):
    account_id: int
    number: int
    id: str
    destination_id: str
    created_s: int
    type: str
    data: str
    attempts: int
    due_s: int | None
    last_error: str | None


_DESTINATIONS = (
    select(_destinations)
    .where(_destinations.c.account_id == bindparam("account"))
    .order_by(_destinations.c.created_s, _destinations.c.id)
)
_GIVE_UP = (
    update(_alerts)
    .where(_of_account, _alerts.c.destination_id == bindparam("of"), _alerts.c.due_s.is_not(None))
    .values(due_s=null(), last_error="its destination was removed")
)


def destinations(tx: Transaction, account_id: int) -> list[Destination]:
    return [Destination(*row) for row in tx.rows(_DESTINATIONS, account=account_id)]


def add_destination(tx: Transaction, destination: Destination) -> None:
    tx.insert(_destinations, [destination])


def remove_destination(tx: Transaction, destination: Destination) -> None:
    tx.delete(_destinations, [destination[:2]])
    tx.run(_GIVE_UP, account=destination.account_id, of=destination.id)
    tx.erased_text = True


_LAST_NUMBER = select(func.coalesce(func.max(_alerts.c.number), 0)).where(_of_account)
_FORGET = delete(_alerts).where(
    _of_account, _alerts.c.number < bindparam("before"), _alerts.c.due_s.is_(None)
)
_ONE = select(_alerts).where(_of_account, _alerts.c.number == bindparam("number"))
_LATEST = (
    select(_alerts)
    .where(_of_account, _alerts.c.number <= bindparam("last"))
    .order_by(_alerts.c.number.desc())
    .limit(bindparam("limit"))
)
# An alert that is due later than any pause was queued before the clock was set back.
_is_due = (_alerts.c.due_s <= bindparam("now")) | (_alerts.c.due_s > bindparam("too_late"))
_is_of_stop = _alerts.c.type.like("%.frozen") | _alerts.c.type.like("%.revoked")
_DUE = (
    select(_alerts)
    .where(_of_account, _alerts.c.destination_id == bindparam("destination"), _is_due)
    .order_by(_is_of_stop.desc(), _alerts.c.due_s, _alerts.c.number)
    .limit(bindparam("limit"))
)
_WITH_DUE = (
    select(_alerts.c.account_id, _alerts.c.destination_id)
    .where(_alerts.c.due_s.is_not(None), _is_due)
    .distinct()
)


def next_number(tx: Transaction, account_id: int) -> int:
    number: int = tx.rows(_LAST_NUMBER, account=account_id)[0][0] + 1
    tx.run(_FORGET, account=account_id, before=number - _MOST_KEPT)
    return number


def save(tx: Transaction, alerts: list[Alert]) -> None:
    tx.insert(_alerts, alerts, replace=True)


def numbered(tx: Transaction, account_id: int, number: int) -> Alert | None:
    row = tx.row(_ONE, account=account_id, number=number)
    return None if row is None else Alert(*row)


def latest(tx: Transaction, account_id: int, last_number: int, limit: int) -> list[Alert]:
    return [
        Alert(*row) for row in tx.rows(_LATEST, account=account_id, last=last_number, limit=limit)
    ]


def due(tx: Transaction, to: Destination, now_s: int, limit: int) -> list[Alert]:
    """The alerts to send now. Those of stops come first."""
    rows = tx.rows(_DUE, account=to.account_id, destination=to.id, limit=limit, **_times(now_s))
    return [Alert(*row) for row in rows]


def destinations_with_due(tx: Transaction, now_s: int) -> list[Values]:
    """The account and the id of each."""
    return tx.rows(_WITH_DUE, **_times(now_s))


def _times(now_s: int) -> dict[str, int]:
    return {"now": now_s, "too_late": now_s + 2 * LONGEST_PAUSE_S}


_FORGET_QUIET = delete(_quiet).where(
    _quiet.c.account_id == bindparam("account"), _quiet.c.until_s <= bindparam("now")
)
_QUIET = select(_quiet.c.until_s).where(
    _quiet.c.account_id == bindparam("account"), _quiet.c.id == bindparam("name")
)


def quiet_until_s(tx: Transaction, account_id: int, name: str) -> int:
    row = tx.row(_QUIET, account=account_id, name=name)
    return 0 if row is None else int(row[0])


def keep_quiet(tx: Transaction, account_id: int, name: str, until_s: int) -> None:
    tx.insert(_quiet, [(account_id, name, until_s)], replace=True)


def forget_quiet(tx: Transaction, account_id: int, now_s: int) -> None:
    tx.run(_FORGET_QUIET, account=account_id, now=now_s)
