"""Loading and saving the state of accounts."""

from collections.abc import Callable, Collection
from dataclasses import fields
from functools import cache, lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Select, Table, bindparam, delete, select

from policy_service.rules.assets import Asset
from policy_service.rules.policy import AccountRules, Rules
from policy_service.rules.state import (
    AccountState,
    Approval,
    Credential,
    Key,
    Record,
    Records,
    SharedPolicy,
)
from policy_service.store import tables, totals
from policy_service.store.transaction import Transaction, Values, among, padded
from spendgate.models import AccountPolicy, Policy

_accounts = tables.table_of(tables.AccountRow)
_credentials = tables.table_of(tables.CredentialRow)
_keys = tables.table_of(tables.KeyRow)
_assets = tables.table_of(tables.AssetRow)
_policies = tables.table_of(tables.SharedPolicyRow)
_approvals = tables.table_of(tables.ApprovalRow)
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
    policy_version: int | None
    alert_destinations: int
    control_seq: int


_HEAD = select(_accounts).where(_accounts.c.account_id == _account)
_LOCKED_HEAD = _HEAD.with_for_update()
_HEAD_BY_NAME = select(_accounts).where(_accounts.c.name == bindparam("name"))
_HEADS = select(_accounts).order_by(_accounts.c.name)


def no_head(account_id: int) -> Head:
    """That of an account which does not exist yet."""
    return Head(account_id, "", "", "", 0, 0, None, 0, None, 0, 0)


def head(tx: Transaction, account_id: int) -> Head:
    row = tx.row(_HEAD, account=account_id)
    return no_head(account_id) if row is None else Head(*row)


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


def lazy_state(head: Head, current: Callable[[], Transaction], *, writing: bool) -> AccountState:
    """The state at `head`. Each record is read on first use, in the transaction then `current`."""

    def records(make: Callable[..., Record], table: Table) -> Records[Record]:
        """`make` takes the table's columns, after the account."""

        def fetch(name: str) -> Record | None:
            row = current().row(_by_id(table), account=head.account_id, id=name)
            return None if row is None else make(*row[1:])

        return Records(fetch)

    series = totals.load if writing else totals.StoredSeries
    return AccountState(
        *head[1:],
        credentials=records(_credential, _credentials),
        keys=records(Key, _keys),
        assets=records(Asset, _assets),
        policies=records(_shared_policy, _policies),
        approvals=records(Approval, _approvals),
        totals=Records(lambda scope: series(current(), head.account_id, scope)),
    )


def save(tx: Transaction, account_id: int, state: AccountState) -> None:
    """Write what has changed since the last save."""
    tx.insert(_accounts, [_head_of(account_id, state)], replace=True)
    for table, records in _record_tables(state):
        if changed := records.take_changes().values():
            tx.insert(table, [_row(account_id, record) for record in changed], replace=True)
    totals.save(tx, account_id, state.totals)


def differences(tx: Transaction, account_id: int, state: AccountState) -> list[str]:
    """How the stored rows differ from a state that holds every record."""
    found = _differences(tx, _accounts, account_id, [_head_of(account_id, state)])
    for table, records in _record_tables(state):
        rows = [_row(account_id, record) for record in records.values()]
        found += _differences(tx, table, account_id, rows)
    return found + totals.differences(tx, account_id, state.totals)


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
    return [
        (_credentials, state.credentials),
        (_keys, state.keys),
        (_assets, state.assets),
        (_policies, state.policies),
        (_approvals, state.approvals),
    ]


def _row(account_id: int, record: Any) -> Values:
    """A record's fields are its table's columns, after the account."""
    values = (getattr(record, field.name) for field in fields(record))
    return (account_id, *(_policy_text(v) if isinstance(v, AccountRules) else v for v in values))


def _policy_text(rules: AccountRules) -> str:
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
        credential.rules = parsed_rules(columns[-1])
    return credential


@lru_cache(maxsize=4096)
def parsed_rules(policy: str) -> Rules:
    """A fleet's credentials often have one policy, and every read would parse it again."""
    return Rules(Policy.model_validate_json(policy))


def _shared_policy(name: str, policy: str) -> SharedPolicy:
    return SharedPolicy(name, AccountRules(AccountPolicy.model_validate_json(policy)))


@cache
def _by_ids(table: Table, length: int) -> Select[Any]:
    return select(table).where(table.c.account_id == _account, among(table.c.id, length))


def preload(
    tx: Transaction,
    account_id: int,
    state: AccountState,
    credential_ids: Collection[str],
    key_ids: Collection[str],
) -> None:
    """In two queries, what would otherwise take one for each record."""
    wanted: list[tuple[Table, Records[Any], Callable[..., Any], Collection[str]]] = [
        (_credentials, state.credentials, _credential, credential_ids),
        (_keys, state.keys, Key, key_ids),
    ]
    for table, records, make, ids in wanted:
        if ids:
            values = padded(ids)
            for row in tx.rows(_by_ids(table, len(values)), account=account_id, **values):
                records.setdefault(row[1], make(*row[1:]))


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
        Key(*row[1:]) for row in tx.rows(query, account=account_id, start=start_seq, limit=limit)
    ]


_KEYS_OF = select(_keys).where(
    _keys.c.account_id == _account,
    _keys.c.credential_id == bindparam("credential"),
    _keys.c.revoked_at_s.is_(None),
)
_PEOPLES_KEYS = _KEYS.where(_keys.c.credential_id.is_(None))


def live_keys_of(tx: Transaction, account_id: int, credential_id: str) -> list[Key]:
    return [
        Key(*row[1:]) for row in tx.rows(_KEYS_OF, account=account_id, credential=credential_id)
    ]


def live_owner_key_ids(tx: Transaction, account_id: int) -> list[str]:
    return [key_id for (key_id,) in tx.rows(_LIVE_OWNER_KEY_IDS, account=account_id)]


def assets(tx: Transaction, account_id: int) -> list[Asset]:
    return [Asset(*row[1:]) for row in tx.rows(_all_of(_assets), account=account_id)]


_APPROVAL_SEQS = (
    select(_approvals.c.seq)
    .where(_approvals.c.account_id == _account, _approvals.c.seq <= bindparam("last"))
    .order_by(_approvals.c.seq.desc())
    .limit(bindparam("limit"))
)
_PENDING_SEQS = _APPROVAL_SEQS.where(
    _approvals.c.status == "pending", _approvals.c.expires_at_s > bindparam("now")
)


def approval_seqs(
    tx: Transaction, account_id: int, last_seq: int, limit: int, pending_at_s: int | None
) -> list[int]:
    """Newest first."""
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
