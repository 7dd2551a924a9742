"""Reading and writing ledger entries."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import (
    FunctionElement,
    Select,
    bindparam,
    func,
    null,
    or_,
    select,
    union_all,
    update,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from policy_service.store.tables import EntryRow, table_of
from policy_service.store.transaction import Transaction, Values, among, padded
from spendgate.money import MICROS_PER_MAJOR

_entries = table_of(EntryRow)
_column = _entries.c
_of_account = _column.account_id == bindparam("account")
_at_seq = _column.seq == bindparam("at")
_in_range = (_column.seq >= bindparam("start")) & (_column.seq < bindparam("end"))


class StoredEntry(NamedTuple):
    """An `EntryRow` as a plain tuple, which is a hundred times cheaper to make."""

    account_id: int
    seq: int
    at_s: int
    topic: str
    credential_id: str | None
    retry_hash: int | None
    micros: int | None
    open_until_s: int | None
    settled_seq: int | None
    released_micros: int | None
    remaining: str | None
    messages: str | None
    path: str | None
    memo: str | None
    hashes: bytes
    jws: str


def append(tx: Transaction, entries: Sequence[StoredEntry]) -> None:
    tx.insert(_entries, entries)


_ONE = select(_entries).where(_of_account, _at_seq)


def at(tx: Transaction, account_id: int, seq: int) -> StoredEntry | None:
    row = tx.row(_ONE, account=account_id, at=seq)
    return None if row is None else StoredEntry(*row)


class _Joined(FunctionElement[str]):
    """A column's values, with spaces between. SQLAlchemy's own cannot be compiled ahead of use."""

    inherit_cache = True


@compiles(_Joined)
def _joined_sql(element: _Joined, compiler: SQLCompiler, **options: Any) -> str:
    function = "group_concat" if compiler.dialect.name == "sqlite" else "string_agg"
    return f"{function}({compiler.process(element.clauses, **options)}, ' ')"


_IN_RANGE = select(_entries).where(_of_account, _in_range).order_by(_column.seq)
_PAGE = _IN_RANGE.limit(bindparam("limit"))
_TOKENS = select(_Joined(_PAGE.subquery().c.jws))
_PAGE_ROWS = 2000


def tokens(tx: Transaction, account_id: int, start: int, end: int) -> list[str]:
    # Joined in the database: the driver waits for the GIL at each row, and makes decisions wait.
    rows = tx.rows(_TOKENS, account=account_id, start=start, end=end, limit=max(0, end - start))
    return str(rows[0][0] or "").split()


_LEAVES = select(_column.hashes, _column.jws).where(_of_account, _in_range).order_by(_column.seq)


def leaves(tx: Transaction, account_id: int, start: int, end: int) -> list[Values]:
    """Each entry's `hashes` and `jws`."""
    return tx.rows(_LEAVES, account=account_id, start=start, end=end)


def between(tx: Transaction, account_id: int, seqs: range) -> list[StoredEntry]:
    rows = tx.rows(_IN_RANGE, account=account_id, start=seqs.start, end=seqs.stop)
    return [StoredEntry(*row) for row in rows]


def every(tx: Transaction, account_id: int) -> Iterator[StoredEntry]:
    start = 0
    while rows := tx.rows(_PAGE, account=account_id, start=start, end=2**62, limit=_PAGE_ROWS):
        page = [StoredEntry(*row) for row in rows]
        yield from page
        start = page[-1].seq + 1


@cache
def _hashes_query(count: int) -> Select[Any, Any]:
    return select(_column.seq, _column.hashes).where(_of_account, among(_column.seq, count))


def hashes(tx: Transaction, account_id: int, seqs: Sequence[int]) -> dict[int, bytes]:
    if not seqs:
        return {}
    values = padded(seqs)
    return {
        row[0]: row[1] for row in tx.rows(_hashes_query(len(values)), account=account_id, **values)
    }


@cache
def _retries_query(count: int) -> Select[Any]:
    # No account here: the planner might then prefer to walk the account's whole ledger.
    return select(_entries).where(among(_column.retry_hash, count))


def with_retry_hashes(tx: Transaction, retry_hashes: Collection[int]) -> list[StoredEntry]:
    """Entries of any account, oldest first."""
    values = padded(retry_hashes)
    return sorted(StoredEntry(*row) for row in tx.rows(_retries_query(len(values)), **values))


@cache
def _topic_query(of_credential: bool, newest_first: bool) -> Select[Any]:
    # Credential ids are unique across accounts, and the caller has found this one in its own.
    owner = _column.credential_id == bindparam("credential") if of_credential else _of_account
    return (
        select(_entries)
        .where(owner, _column.topic == bindparam("topic"), _in_range)
        .order_by(_column.seq.desc() if newest_first else _column.seq)
        .limit(bindparam("limit"))
        .offset(bindparam("skip"))
    )


def on_topics(
    tx: Transaction,
    account_id: int,
    topics: Sequence[str],
    *,
    credential_id: str | None,
    seqs: range,
    limit: int,
    newest_first: bool = False,
    skip: int = 0,
) -> list[StoredEntry]:
    """The first `limit` matches. One index scan for each topic keeps a rare one quick to find."""
    found = [
        StoredEntry(*row)
        for topic in topics
        for row in tx.rows(
            _topic_query(credential_id is not None, newest_first),
            account=account_id,
            credential=credential_id,
            topic=topic,
            start=seqs.start,
            end=seqs.stop,
            limit=limit,
            skip=skip,
        )
    ]
    return sorted(found, reverse=newest_first)[:limit]


_of_credential = _column.credential_id == bindparam("credential")
_BEYOND = select(_column.seq).where(_of_credential).limit(1).offset(bindparam("skip"))
_BEARING = union_all(
    select(_column.seq, _column.jws).where(_of_credential),
    *(
        select(_column.seq, _column.jws).where(_of_account, _column.topic == topic)
        for topic in ("account_frozen", "account_unfrozen")
    ),
)


def has_more_than(tx: Transaction, credential_id: str, count: int) -> bool:
    return tx.row(_BEYOND, credential=credential_id, skip=count) is not None


def bearing_on(tx: Transaction, account_id: int, credential_id: str) -> list[str]:
    """A credential's own entries and its account's freezes, in order."""
    rows = tx.rows(_BEARING, account=account_id, credential=credential_id)
    return [token for _, token in sorted(map(tuple, rows))]


_TIME = select(_column.at_s).where(_of_account, _at_seq)


def first_seq_from(tx: Transaction, account_id: int, size: int, from_s: float) -> int:
    """The first entry at or after a time. Ledger time only rises, so it needs no index."""
    return bisect_left(
        range(size), from_s, key=lambda seq: tx.rows(_TIME, account=account_id, at=seq)[0][0]
    )


_SETTLE = (
    update(_entries)
    .where(_of_account, _at_seq)
    .values(settled_seq=bindparam("report"), open_until_s=bindparam("until"))
)


def record_settlement(
    tx: Transaction, account_id: int, seq: int, report_seq: int, open_until_s: int | None
) -> None:
    tx.run(_SETTLE, account=account_id, at=seq, report=report_seq, until=open_until_s)


_RELEASE = update(_entries).where(_of_account, _at_seq).values(released_micros=bindparam("back"))


def record_release(tx: Transaction, account_id: int, seq: int, micros: int) -> None:
    tx.run(_RELEASE, account=account_id, at=seq, back=micros)


# In two parts, since the sum of the micros could overflow.
_OPEN = (
    select(
        _column.credential_id,
        func.sum(_column.micros // MICROS_PER_MAJOR),
        func.sum(_column.micros % MICROS_PER_MAJOR),
    )
    .where(_of_account, _column.open_until_s > bindparam("now"))
    .group_by(_column.credential_id)
)


def open_micros(tx: Transaction, account_id: int, now_s: int) -> list[tuple[str, int]]:
    """By credential, the value of the allows that could still be collected."""
    return [
        (credential_id, int(major) * MICROS_PER_MAJOR + int(micros))
        for credential_id, major, micros in tx.rows(_OPEN, account=account_id, now=now_s)
    ]


_ERASE = (
    update(_entries)
    .where(_of_account, _at_seq, or_(_column.path.is_not(None), _column.memo.is_not(None)))
    .values(path=null(), memo=null())
)


def erase_text(tx: Transaction, account_id: int, seq: int) -> bool:
    """Returns whether there was any."""
    erased = tx.run(_ERASE, account=account_id, at=seq) > 0
    tx.erased_text |= erased
    return erased
