"""Reading and writing ledger entries."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, cast

from sqlalchemy import (
    FunctionElement,
    Select,
    bindparam,
    func,
    null,
    or_,
    select,
    update,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from policy_service.rules.entries import Entry
from policy_service.rules.outcomes import Outcome
from policy_service.store.tables import CredentialIndexRow, EntryRow, RetryIndexRow, table_of
from policy_service.store.transaction import Transaction, Values, among, padded
from spendgate.money import MICROS_PER_MAJOR, read_micros

_entries = table_of(EntryRow)
_by_credential = table_of(CredentialIndexRow)
_by_retry = table_of(RetryIndexRow)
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
    postings: str | None

    @property
    def outcome(self) -> Outcome:
        paid = self.settled_seq is not None and self.open_until_s is None
        return Outcome(self.released_micros, self.settled_seq, paid)


def columns_of(entry: Entry) -> tuple[str, str | None, int | None, int | None]:
    """The `topic`, `credential_id`, `micros` and `open_until_s` that a new entry gets."""
    if entry["kind"] == "lease_granted":
        return entry["kind"], entry["credential_id"], read_micros(entry["amount"]), None
    if entry["kind"] != "decision":
        return entry["kind"], cast(str | None, entry.get("credential_id")), None, None
    if entry["decision"] == "deny":
        return "deny", entry["credential_id"], None, None
    # A payment may be signed until the allow expires, and collected for its validity after.
    open_until_s = entry["exp"] + ((entry["x402"]["valid_for_s"] or 0) if "x402" in entry else 0)
    return "allow", entry["credential_id"], read_micros(entry["amount"] or "0"), open_until_s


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
    # Joined in the database: the driver waits for the GIL at each row, and makes requests wait.
    rows = tx.rows(_TOKENS, account=account_id, start=start, end=end, limit=max(0, end - start))
    return str(rows[0][0] or "").split()


_BACKLOG_COLUMNS = _IN_RANGE.with_only_columns(
    _column.seq, _column.credential_id, _column.topic, _column.retry_hash, _column.postings
)


def backlog_columns(tx: Transaction, account_id: int, seqs: range) -> list[Values]:
    return tx.rows(_BACKLOG_COLUMNS, account=account_id, start=seqs.start, end=seqs.stop)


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


def index_by_retry(tx: Transaction, rows: Sequence[tuple[int, int, int]]) -> None:
    tx.insert(_by_retry, rows, replace=True)


def index_by_credential(tx: Transaction, credential_id: str, topic: str, seqs: list[int]) -> None:
    tx.insert(_by_credential, [(credential_id, topic, seq) for seq in seqs], replace=True)


@cache
def _retries_query(count: int) -> Select[Any]:
    return select(_by_retry).where(among(_by_retry.c.retry_hash, count))


def with_retry_hashes(tx: Transaction, retry_hashes: Collection[int]) -> list[Values]:
    """The hash, account and `seq` of each indexed decision that has one of these hashes."""
    values = padded(retry_hashes)
    return tx.rows(_retries_query(len(values)), **values) if values else []


# Credential ids are unique across accounts, and the caller has found this one in its own.
_of_credential = _by_credential.c.credential_id == bindparam("credential")


@cache
def _topic_query(of_credential: bool, newest_first: bool) -> Select[Any]:
    index = _by_credential.c if of_credential else _column
    seqs = (
        select(index.seq)
        .where(_of_credential if of_credential else _of_account, index.topic == bindparam("topic"))
        .where(index.seq >= bindparam("start"), index.seq < bindparam("end"))
        .order_by(index.seq.desc() if newest_first else index.seq)
        .limit(bindparam("limit"))
        .offset(bindparam("skip"))
    )
    return select(_entries).where(_of_account, _column.seq.in_(seqs.correlate(None)))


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


_OWN_SEQS = select(_by_credential.c.seq).where(_of_credential)
_BEYOND = _OWN_SEQS.limit(1).offset(bindparam("skip"))
_OWN = select(_column.seq, _column.jws).where(_of_account, _column.seq.in_(_OWN_SEQS))
_UNOWNED = select(_column.seq, _column.jws).where(
    _of_account, _column.topic == bindparam("topic"), _column.credential_id.is_(None)
)


def has_more_than(tx: Transaction, credential_id: str, count: int) -> bool:
    return tx.row(_BEYOND, credential=credential_id, skip=count) is not None


def bearing_on(
    tx: Transaction, account_id: int, credential_id: str, topics: Collection[str], size: int
) -> list[str]:
    """Of the first `size` entries, a credential's own and the account's on `topics`, in order."""
    rows = tx.rows(_OWN, account=account_id, credential=credential_id)
    for topic in topics:
        rows += tx.rows(_UNOWNED, account=account_id, topic=topic)
    return [token for seq, token in sorted(map(tuple, rows)) if seq < size]


_SET_OUTCOME = (
    update(_entries)
    .where(_of_account, _at_seq)
    .values(released_micros=bindparam("back"), settled_seq=bindparam("report"))
)
_SET_PAID = _SET_OUTCOME.values(open_until_s=null())


def save_outcomes(tx: Transaction, account_id: int, outcomes: Mapping[int, Outcome]) -> None:
    for seq, (back, report, paid) in outcomes.items():
        statement = _SET_PAID if paid else _SET_OUTCOME
        tx.run(statement, account=account_id, at=seq, back=back, report=report)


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
