"""Loading and saving the state of accounts."""

from collections.abc import Callable, Collection
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json
from sqlalchemy import Select, Table, bindparam, delete, select

from policy_service.rules.clock import Clock, StepBack
from policy_service.rules.outcomes import Outcome, Outcomes
from policy_service.rules.records import Records
from policy_service.rules.state import AccountState, Approval, Credential, Key, SharedPolicy
from policy_service.rules.tokens import Asset
from policy_service.rules.totals import Totals
from policy_service.store import entries, tables
from policy_service.store.transaction import Transaction, Values, among, padded

_accounts = tables.table_of(tables.AccountRow)
_credentials = tables.table_of(tables.CredentialRow)
_keys = tables.table_of(tables.KeyRow)
_assets = tables.table_of(tables.AssetRow)
_policies = tables.table_of(tables.SharedPolicyRow)
_approvals = tables.table_of(tables.ApprovalRow)
_unsigned = tables.table_of(tables.UnsignedDenialsRow)

_account = bindparam("account")  # type: ignore[var-annotated]  # its type comes from each use


RECORD_TABLES: dict[str, tuple[Table, Callable[..., Any]]] = {
    "credentials": (_credentials, Credential),
    "keys": (_keys, Key),
    "assets": (_assets, Asset),
    "policies": (_policies, SharedPolicy),
    "approvals": (_approvals, Approval),
}
"""The table and the class of each of the state's records. Columns and fields share their names."""


class Head(NamedTuple):
    """An `AccountRow`. With only its id, it is that of an account which does not exist yet."""

    account_id: int
    name: str = ""
    origin: str = ""
    public_key: str = ""
    size: int = 0
    iat_s: int = 0
    frozen_seq: int | None = None
    unfrozen_seq: int = 0
    policy_version: int | None = None
    alert_destinations: int = 0
    control_seq: int = 0
    rules_version: int = 1
    restored_seq: int = 0
    clock: str = "[]"
    saved_size: int = 0

    @property
    def time_s(self) -> int:
        """The ledger time of its last entry."""
        return self.iat_s + _clock(self).offset_s


_STATE_FIELDS = [name for name in Head._fields if name not in ("account_id", "clock", "saved_size")]
_state_fields = attrgetter(*_STATE_FIELDS)

_HEAD = select(_accounts).where(_accounts.c.account_id == _account)
_LOCKED_HEAD = _HEAD.with_for_update()
_HEAD_BY_NAME = select(_accounts).where(_accounts.c.name == bindparam("name"))
_HEADS = select(_accounts).order_by(_accounts.c.name)
_BEHIND = select(_accounts).where(_accounts.c.saved_size < _accounts.c.size)
_AHEAD = select(_accounts.c.account_id).where(_accounts.c.iat_s > bindparam("now"))


def head(tx: Transaction, account_id: int) -> Head:
    row = tx.row(_HEAD, account=account_id)
    return Head(account_id) if row is None else Head(*row)


def locked_head(tx: Transaction, account_id: int) -> Head | None:
    row = tx.row(_LOCKED_HEAD, account=account_id)
    return None if row is None else Head(*row)


@cache
def _free_heads_query(length: int) -> Select[Any]:
    wanted = among(_accounts.c.account_id, length)
    return select(_accounts).where(wanted).with_for_update(skip_locked=True)


def lock_free_heads(tx: Transaction, account_ids: Collection[int]) -> list[Head]:
    """Lock those of these accounts that exist and that nobody else holds. It never waits."""
    values = padded(account_ids)
    return [Head(*row) for row in tx.rows(_free_heads_query(len(values)), **values)]


@cache
def _control_query(length: int) -> Select[Any, Any]:
    wanted = among(_accounts.c.account_id, length)
    return select(_accounts.c.account_id, _accounts.c.control_seq).where(wanted)


def control_seqs(tx: Transaction, account_ids: Collection[int]) -> dict[int, int]:
    values = padded(account_ids)
    return {row[0]: row[1] for row in tx.rows(_control_query(len(values)), **values)}


def head_named(tx: Transaction, name: str) -> Head | None:
    row = tx.row(_HEAD_BY_NAME, name=name)
    return None if row is None else Head(*row)


def heads(tx: Transaction) -> list[Head]:
    return [Head(*row) for row in tx.rows(_HEADS)]


def heads_with_backlog(tx: Transaction) -> list[Head]:
    return [Head(*row) for row in tx.rows(_BEHIND)]


def dated_after(tx: Transaction, wall_s: int) -> list[int]:
    """The accounts whose last entry is dated later than this."""
    return [account_id for (account_id,) in tx.rows(_AHEAD, now=wall_s)]


def lazy_state(head: Head, tx: Callable[[], Transaction], totals: Totals) -> AccountState:
    """The state at `head`. Each record is read on first use, in the transaction of that time."""

    def records(table: Table, make: Callable[..., Any]) -> Records[str, Any]:
        def fetch(name: str) -> Any:
            row = tx().row(_by_id(table), account=head.account_id, id=name)
            return row and _record(table, make, row)

        return Records(fetch)

    def outcome(seq: int) -> Outcome | None:
        entry = entries.at(tx(), head.account_id, seq)
        return entry and entry.outcome

    fields: dict[str, Any] = {name: records(*stored) for name, stored in RECORD_TABLES.items()}
    state = AccountState(**fields, outcomes=Outcomes(outcome), totals=totals)
    move_to(state, head)
    return state


def move_to(state: AccountState, head: Head) -> None:
    """Take a head that another process wrote, and forget the records that it may have outdated."""
    for name in ["approvals"] if head.control_seq == state.control_seq else RECORD_TABLES:
        getattr(state, name).clear()
    for name in _STATE_FIELDS:
        setattr(state, name, getattr(head, name))
    state.clock = _clock(head)


def _clock(head: Head) -> Clock:
    return Clock(tuple(StepBack(*step) for step in from_json(head.clock)))


def save(tx: Transaction, account_id: int, state: AccountState, saved_size: int) -> None:
    """Write the head, and the records that have changed since the last save."""
    tx.insert(_accounts, [head_of(account_id, state, saved_size)], replace=True)
    for name, (table, _) in RECORD_TABLES.items():
        if (records := getattr(state, name)).changed:
            rows = [row_of(table, account_id, each) for each in records.take_changes().values()]
            tx.insert(table, rows, replace=True)
    entries.save_outcomes(tx, account_id, state.outcomes.take_changes())


def head_of(account_id: int, state: AccountState, saved_size: int) -> Head:
    clock = to_json(state.clock.steps).decode()
    return Head._make((account_id, *_state_fields(state), clock, saved_size))


def row_of(table: Table, account_id: int, record: object) -> Values:
    return (account_id, *(getattr(record, name) for name in _field_names(table)))


def _record(table: Table, make: Callable[..., Any], row: Values) -> Any:
    return make(**dict(zip(_field_names(table), row[1:], strict=True)))


@cache
def _field_names(table: Table) -> list[str]:
    return [str(column.name) for column in table.c][1:]


@cache
def all_of(table: Table) -> Select[Any]:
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


@cache
def _by_ids(table: Table, length: int) -> Select[Any]:
    return select(table).where(table.c.account_id == _account, among(table.c.id, length))


def preload(tx: Transaction, account_id: int, state: AccountState, **ids: Collection[str]) -> None:
    """Load records of the named kinds, with one query for each kind."""
    for name, wanted in ids.items():
        if wanted:
            (table, make), values = RECORD_TABLES[name], padded(wanted)
            for row in tx.rows(_by_ids(table, len(values)), account=account_id, **values):
                getattr(state, name).setdefault(row[1], _record(table, make, row))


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


def keys(
    tx: Transaction, account_id: int, start_seq: int, limit: int, *, of_agents: bool = True
) -> list[Key]:
    query = _KEYS if of_agents else _PEOPLES_KEYS
    return [
        _record(_keys, Key, row)
        for row in tx.rows(query, account=account_id, start=start_seq, limit=limit)
    ]


_KEYS_OF = select(_keys).where(
    _keys.c.account_id == _account,
    _keys.c.credential_id == bindparam("credential"),
    _keys.c.revoked_at_s.is_(None),
)
_PEOPLES_KEYS = _KEYS.where(_keys.c.credential_id.is_(None))


def live_keys_of(tx: Transaction, account_id: int, credential_id: str) -> list[Key]:
    return [
        _record(_keys, Key, row)
        for row in tx.rows(_KEYS_OF, account=account_id, credential=credential_id)
    ]


def live_owner_key_ids(tx: Transaction, account_id: int) -> list[str]:
    return [key_id for (key_id,) in tx.rows(_LIVE_OWNER_KEY_IDS, account=account_id)]


def assets(tx: Transaction, account_id: int) -> list[Asset]:
    return [_record(_assets, Asset, row) for row in tx.rows(all_of(_assets), account=account_id)]


_APPROVAL_SEQS = (
    select(_approvals.c.seq)
    .where(_approvals.c.account_id == _account, _approvals.c.seq <= bindparam("last"))
    .order_by(_approvals.c.seq.desc())
    .limit(bindparam("limit"))
)
_PENDING_SEQS = _APPROVAL_SEQS.where(
    _approvals.c.status == "pending",
    _approvals.c.expires_at_s > bindparam("now"),
    _approvals.c.seq
    >= select(_accounts.c.restored_seq).where(_accounts.c.account_id == _account).scalar_subquery(),
)


def approval_seqs(
    tx: Transaction, account_id: int, last_seq: int, limit: int, pending_at_s: int | None
) -> list[int]:
    """The `seq` of each request for approval, newest first."""
    query = _APPROVAL_SEQS if pending_at_s is None else _PENDING_SEQS
    rows = tx.rows(query, account=account_id, last=last_seq, limit=limit, now=pending_at_s)
    return [seq for (seq,) in rows]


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
