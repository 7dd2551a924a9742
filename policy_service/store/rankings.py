"""Who spent most lately, from the totals. A series of any length costs two index seeks."""

from typing import Any

from sqlalchemy import ColumnElement, Numeric, Select, bindparam, cast, func, select

from policy_service.store import tables
from policy_service.store.transaction import Transaction

_marks = tables.table_of(tables.MarkRow)
_credentials = tables.table_of(tables.CredentialRow)
_of_account = _marks.c.account_id == bindparam("account")


def _total(scope: ColumnElement[str], before: str) -> ColumnElement[Any]:
    last = (
        select(cast(_marks.c.micros, Numeric))
        .where(_of_account, _marks.c.scope == scope, _marks.c.at_s < bindparam(before))
        .order_by(_marks.c.at_s.desc())
        .limit(1)
    )
    return func.coalesce(last.correlate_except(_marks).scalar_subquery(), 0)


def _ranking(scope: ColumnElement[str], *ties: ColumnElement[Any]) -> Select[Any]:
    spent = (_total(scope, "end") - _total(scope, "start")).label("spent")
    return select(scope).order_by(spent.desc(), *ties, scope).limit(bindparam("limit"))


def _scope_after(after: ColumnElement[str]) -> ColumnElement[str]:
    following = (
        select(_marks.c.scope)
        .where(_of_account, _marks.c.scope > after, _marks.c.scope < bindparam("below"))
        .order_by(_marks.c.scope)
        .limit(1)
    )
    return following.correlate_except(_marks).scalar_subquery()


# From one scope to the next, without reading the marks between.
_walk = select(_scope_after(bindparam("after")).label("scope")).cte("walk", recursive=True)
_walk = _walk.union_all(select(_scope_after(_walk.c.scope)).where(_walk.c.scope.is_not(None)))

_NEXT_SCOPE = select(_scope_after(bindparam("after")))
_TOP_SCOPES = _ranking(_walk.c.scope).where(_walk.c.scope.is_not(None))
_live = (_credentials.c.account_id == bindparam("account")) & _credentials.c.revoked_seq.is_(None)
_TOP_CREDENTIALS = _ranking(_credentials.c.id, _credentials.c.issued_seq).where(_live)
_POLICIES = select(_credentials.c.policy, func.count()).where(_live).group_by(_credentials.c.policy)


def currencies(tx: Transaction, account_id: int) -> list[str]:
    """The currencies in which anything was ever allowed. No other scope starts with a capital."""
    found: list[str] = []
    after = ""
    while scope := tx.rows(_NEXT_SCOPE, account=account_id, after=after, below="[")[0][0]:
        found.append(scope)
        after = f"{scope}!"
    return found


def top_domain_scopes(
    tx: Transaction, account_id: int, spender: str, start_s: int, limit: int
) -> list[str]:
    bounds = {"after": f"{spender} ", "below": f"{spender}!", "start": start_s, "end": 2**62}
    return [scope for (scope,) in tx.rows(_TOP_SCOPES, account=account_id, limit=limit, **bounds)]


def top_credential_ids(tx: Transaction, account_id: int, start_s: int, limit: int) -> list[str]:
    rows = tx.rows(_TOP_CREDENTIALS, account=account_id, start=start_s, end=2**62, limit=limit)
    return [credential_id for (credential_id,) in rows]


def policy_counts(tx: Transaction, account_id: int) -> dict[str | None, int]:
    """How many credentials that are not revoked have each policy."""
    return {row[0]: row[1] for row in tx.rows(_POLICIES, account=account_id)}
