"""Loading and saving the state of accounts."""

from collections.abc import Callable
from dataclasses import fields
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Select, Table, bindparam, delete, select

from policy_service.rules.assets import Asset
from policy_service.rules.policy import Rules
from policy_service.rules.state import AccountState, Credential, Key, Record, Records
from policy_service.rules.totals import Series
from policy_service.store import tables
from policy_service.store.transaction import Transaction, Values
from spendgate.models import Policy

_accounts = tables.table_of(tables.AccountRow)
_credentials = tables.table_of(tables.CredentialRow)
_keys = tables.table_of(tables.KeyRow)
_assets = tables.table_of(tables.AssetRow)
_marks = tables.table_of(tables.MarkRow)
_unsigned = tables.table_of(tables.UnsignedDenialsRow)

_account = bindparam("account")  # type: ignore[var-annotated]  # its type comes from each use


class Head(NamedTuple):
    account_id: int
    name: str
    origin: str
    public_key: str
    size: int
    time_s: int
    frozen_seq: int | None
    unfrozen_seq: int


_HEAD = select(_accounts).where(_accounts.c.account_id == _account)
_LOCKED_HEAD = _HEAD.with_for_update()
_HEAD_BY_NAME = select(_accounts).where(_accounts.c.name == bindparam("name"))
_HEADS = select(_accounts).order_by(_accounts.c.name)


def head(tx: Transaction, account_id: int, *, lock: bool = False) -> Head:
    """An account that does not exist yet has an empty head."""
    row = tx.row(_LOCKED_HEAD if lock else _HEAD, account=account_id)
    return Head(account_id, "", "", "", 0, 0, None, 0) if row is None else Head(*row)


def head_named(tx: Transaction, name: str) -> Head | None:
    row = tx.row(_HEAD_BY_NAME, name=name)
    return None if row is None else Head(*row)


def heads(tx: Transaction) -> list[Head]:
    return [Head(*row) for row in tx.rows(_HEADS)]


def lazy_state(head: Head, current: Callable[[], Transaction]) -> AccountState:
    """The state at `head`. Each record is read on first use, in the transaction then `current`."""

    def records(make: Callable[..., Record], table: Table) -> Records[Record]:
        """`make` takes the table's columns, after the account."""

        def fetch(name: str) -> Record | None:
            row = current().row(_by_id(table), account=head.account_id, id=name)
            return None if row is None else make(*row[1:])

        return Records(fetch)

    return AccountState(
        *head[1:],
        credentials=records(_credential, _credentials),
        keys=records(Key, _keys),
        assets=records(Asset, _assets),
        totals=Records(lambda scope: _load_series(current(), head.account_id, scope)),
    )


def save(tx: Transaction, account_id: int, state: AccountState) -> None:
    """Write what has changed since the last save."""
    tx.insert(_accounts, [_head_of(account_id, state)], replace=True)
    for table, records in _record_tables(state):
        if changed := records.take_changes().values():
            tx.insert(table, [_row(account_id, record) for record in changed], replace=True)
    marks: list[Values] = []
    dropped: list[Values] = []
    for scope, series in state.totals.take_changes().items():
        saved, dropped_s = series.take_changes()
        for at_s, micros, events in saved:
            marks.append((account_id, scope, at_s, str(micros), events))
        for at_s in dropped_s:
            dropped.append((account_id, scope, at_s))
    tx.insert(_marks, marks, replace=True)
    tx.delete(_marks, dropped)


def differences(tx: Transaction, account_id: int, state: AccountState) -> list[str]:
    """How the stored rows differ from a state that holds every record."""
    found = _differences(tx, _accounts, account_id, [_head_of(account_id, state)])
    for table, records in _record_tables(state):
        rows = [_row(account_id, record) for record in records.values()]
        found += _differences(tx, table, account_id, rows)
    stored_scopes = {scope for (scope,) in tx.rows(_SCOPES, account=account_id)}
    for scope in sorted(stored_scopes | state.totals.keys()):
        if _load_series(tx, account_id, scope).marks() != state.totals[scope].marks():
            found.append(f"marks: the totals of {scope} are not what the ledger adds up to")
    return found


def _differences(tx: Transaction, table: Table, account_id: int, rows: list[Values]) -> list[str]:
    stored = {row[1]: tuple(row) for row in tx.rows(_all_of(table), account=account_id)}
    expected = {row[1]: tuple(row) for row in rows}
    found = []
    for name in sorted(stored.keys() | expected.keys()):
        if name not in stored or name not in expected:
            where = "the table" if name in stored else "the ledger"
            found.append(f"{table.name}: {name} is only in {where}")
        elif stored[name] != expected[name]:
            columns = zip(table.columns, stored[name], expected[name], strict=True)
            found += [
                f"{table.name}: {name} has {column.name} {have!r}, and the ledger says {want!r}"
                for column, have, want in columns
                if have != want
            ]
    return found


def _head_of(account_id: int, state: AccountState) -> Head:
    return Head(account_id, *_head_fields(state))


_head_fields = attrgetter(*Head._fields[1:])


def _record_tables(state: AccountState) -> list[tuple[Table, Records[Any]]]:
    return [(_credentials, state.credentials), (_keys, state.keys), (_assets, state.assets)]


def _row(account_id: int, record: Any) -> Values:
    """A record's fields are its table's columns, after the account."""
    values = (getattr(record, field.name) for field in fields(record))
    return (account_id, *(_policy_text(v) if isinstance(v, Rules) else v for v in values))


def _policy_text(rules: Rules) -> str:
    return rules.policy.model_dump_json(exclude_none=True)


@cache
def _all_of(table: Table) -> Select[Any]:
    return select(table).where(table.c.account_id == _account).order_by(*table.primary_key)


@cache
def _by_id(table: Table) -> Select[Any]:
    return select(table).where(table.c.account_id == _account, table.c.id == bindparam("id"))


_CREDENTIAL_ID = select(_credentials.c.id).where(
    _credentials.c.account_id == _account, _credentials.c.name == bindparam("name")
)
_CREDENTIAL_IDS = (
    select(_credentials.c.id)
    .where(_credentials.c.account_id == _account, _credentials.c.issued_seq >= bindparam("start"))
    .order_by(_credentials.c.issued_seq)
    .limit(bindparam("limit"))
)


def _credential(*columns: Any) -> Credential:
    credential = Credential(*columns[:-1])
    if columns[-1] is not None:
        credential.rules = Rules(Policy.model_validate_json(columns[-1]))
    return credential


def credential_id_named(tx: Transaction, account_id: int, name: str) -> str | None:
    row = tx.row(_CREDENTIAL_ID, account=account_id, name=name)
    return None if row is None else str(row[0])


def credential_ids(tx: Transaction, account_id: int, start_seq: int, limit: int) -> list[str]:
    rows = tx.rows(_CREDENTIAL_IDS, account=account_id, start=start_seq, limit=limit)
    return [credential_id for (credential_id,) in rows]


_KEYS = (
    select(_keys)
    .where(_keys.c.account_id == _account, _keys.c.issued_seq >= bindparam("start"))
    .order_by(_keys.c.issued_seq)
    .limit(bindparam("limit"))
)
_LIVE_OWNER_KEY_IDS = select(_keys.c.id).where(
    _keys.c.account_id == _account, _keys.c.role == "owner", _keys.c.revoked_at_s.is_(None)
)


def keys(tx: Transaction, account_id: int, start_seq: int, limit: int) -> list[Key]:
    return [
        Key(*row[1:]) for row in tx.rows(_KEYS, account=account_id, start=start_seq, limit=limit)
    ]


def live_owner_key_ids(tx: Transaction, account_id: int) -> list[str]:
    return [key_id for (key_id,) in tx.rows(_LIVE_OWNER_KEY_IDS, account=account_id)]


def assets(tx: Transaction, account_id: int) -> list[Asset]:
    return [Asset(*row[1:]) for row in tx.rows(_all_of(_assets), account=account_id)]


_SCOPES = select(_marks.c.scope).where(_marks.c.account_id == _account).distinct()
_MARKS = (
    select(_marks.c.at_s, _marks.c.micros, _marks.c.events)
    .where(_marks.c.account_id == _account, _marks.c.scope == bindparam("scope"))
    .order_by(_marks.c.at_s)
)


def _load_series(tx: Transaction, account_id: int, scope: str) -> Series:
    rows = tx.rows(_MARKS, account=account_id, scope=scope)
    return Series((at_s, int(micros), events) for at_s, micros, events in rows)


_UNSIGNED = select(_unsigned.c.denials).where(
    _unsigned.c.account_id == _account, _unsigned.c.credential_id == bindparam("credential")
)
_TAKE_UNSIGNED = (
    delete(_unsigned)
    .where(_unsigned.c.account_id == _account)
    .returning(_unsigned.c.credential_id, _unsigned.c.denials)
)
_WITH_UNSIGNED = select(_unsigned.c.account_id).distinct()


def add_unsigned_denials(tx: Transaction, account_id: int, credential_id: str, more: int) -> None:
    row = tx.row(_UNSIGNED, account=account_id, credential=credential_id)
    denials = more + (0 if row is None else row[0])
    tx.insert(_unsigned, [(account_id, credential_id, denials)], replace=True)


def take_unsigned_denials(tx: Transaction, account_id: int) -> dict[str, int]:
    return {row[0]: row[1] for row in tx.rows(_TAKE_UNSIGNED, account=account_id)}


def with_unsigned_denials(tx: Transaction) -> list[int]:
    return [account_id for (account_id,) in tx.rows(_WITH_UNSIGNED)]
