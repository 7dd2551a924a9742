"""The console's sessions, by the hashes of their secrets."""

from collections.abc import Collection
from functools import cache
from typing import Any

from sqlalchemy import Select, bindparam, delete, select

from policy_service.store import tables
from policy_service.store.transaction import Transaction, Values, among, padded

_MOST_FOR_A_KEY = 50

_keys = tables.table_of(tables.KeyRow)
_sessions = tables.table_of(tables.SessionRow)
_column = _sessions.c
_of_key = (_column.account_id == bindparam("account")) & (_column.key_id == bindparam("key"))

_NEWEST = (
    select(_column.sha256).where(_of_key).order_by(_column.expires_s.desc()).limit(_MOST_FOR_A_KEY)
)
_FORGET = delete(_sessions).where(
    _of_key,
    (_column.expires_s <= bindparam("now")) | _column.sha256.not_in(_NEWEST.correlate(None)),
)
_END = delete(_sessions).where(_of_key, _column.sha256 == bindparam("sha256"))


def add(
    tx: Transaction, sha256: bytes, account_id: int, key_id: str, now_s: int, lasts_s: int
) -> None:
    tx.run(_FORGET, account=account_id, key=key_id, now=now_s)
    tx.insert(_sessions, [(sha256, account_id, key_id, now_s + lasts_s)])


def end(tx: Transaction, sha256: bytes, account_id: int, key_id: str) -> bool:
    return tx.run(_END, account=account_id, key=key_id, sha256=sha256) > 0


@cache
def _holders_query(length: int) -> Select[Any]:
    return select(_column.sha256, _keys.c.account_id, _keys.c.id, _keys.c.role).where(
        among(_column.sha256, length),
        _column.expires_s > bindparam("now"),
        _keys.c.account_id == _column.account_id,
        _keys.c.id == _column.key_id,
        _keys.c.revoked_at_s.is_(None),
    )


def holders(tx: Transaction, hashes: Collection[bytes], now_s: int) -> dict[bytes, Values]:
    """The account, id and role of the live key behind each live session."""
    values = padded(hashes)
    return {row[0]: row[1:] for row in tx.rows(_holders_query(len(values)), now=now_s, **values)}
