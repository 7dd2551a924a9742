"""Running SQLAlchemy statements on the driver's own cursor.

Each statement is compiled once. Going round SQLAlchemy's execution layer saves about 50 µs a
statement, which is half the cost of a whole decision.
"""

from collections.abc import Callable, Collection, Sequence
from functools import cache, lru_cache
from itertools import chain, count
from operator import itemgetter
from typing import Any

from sqlalchemy import ColumnElement, Dialect, Table, bindparam
from sqlalchemy.sql import ClauseElement
from sqlalchemy.sql.compiler import SQLCompiler

Values = Sequence[Any]

_MOST_ROWS_A_STATEMENT = 128


class Transaction:
    """Inserts and deletes wait for the next other statement, so that accounts share statements.

    Each statement has a fixed cost, which on PostgreSQL is a trip across the network.
    """

    def __init__(self, cursor: Any, dialect: Dialect) -> None:
        self.cursor = cursor
        self._dialect = dialect
        self._inserts: dict[Table, list[Values]] = {}
        self._upserts: dict[Table, dict[object, Values]] = {}
        self._deletes: dict[Table, list[Values]] = {}
        self.erased_text = False
        """Whether it erased text, of which `Database.scrub` must then remove the copies."""

    def run(self, statement: ClauseElement, **parameters: Any) -> int:
        """Returns the number of rows changed. Pass only statements that are built once."""
        if self._inserts or self._upserts or self._deletes:
            self.flush()
        sql, defaults = _compile(statement, self._dialect)
        self.cursor.execute(sql, [parameters.get(name, default) for name, default in defaults])
        return int(self.cursor.rowcount)

    def rows(self, statement: ClauseElement, **parameters: Any) -> list[Values]:
        self.run(statement, **parameters)
        return list(self.cursor.fetchall())

    def row(self, statement: ClauseElement, **parameters: Any) -> Values | None:
        rows = self.rows(statement, **parameters)
        return rows[0] if rows else None

    def insert(self, table: Table, rows: Sequence[Values], *, replace: bool = False) -> None:
        """Insert rows that list every column in order. `replace` overwrites by primary key."""
        if replace and rows:
            keyed = zip(map(_primary_key(table), rows), rows, strict=True)
            self._upserts.setdefault(table, {}).update(keyed)
        elif rows:
            self._inserts.setdefault(table, []).extend(rows)

    def delete(self, table: Table, primary_keys: Sequence[Values]) -> None:
        """Rows that this transaction will not write again."""
        if primary_keys:
            self._deletes.setdefault(table, []).extend(primary_keys)

    def flush(self) -> None:
        while self._inserts:
            self._write(_insert_sql, *self._inserts.popitem())
        while self._upserts:
            table, keyed = self._upserts.popitem()
            self._write(_upsert_sql, table, list(keyed.values()))
        while self._deletes:
            table, keys = self._deletes.popitem()
            self.cursor.executemany(_delete_sql(table, self._dialect), keys)

    def _write(
        self, sql: Callable[[Table, int, Dialect], str], table: Table, rows: list[Values]
    ) -> None:
        for start in range(0, len(rows), _MOST_ROWS_A_STATEMENT):
            some = rows[start : start + _MOST_ROWS_A_STATEMENT]
            self.cursor.execute(
                sql(table, len(some), self._dialect), list(chain.from_iterable(some))
            )


def among(column: ColumnElement[Any], length: int) -> ColumnElement[bool]:
    return column.in_([bindparam(f"v{index}") for index in range(length)])


def padded(values: Collection[Any]) -> dict[str, Any]:
    """Parameters for `among`, padded to a power of two so that few statements are compiled."""
    listed = list(values)
    listed += listed[:1] * ((1 << (len(listed) - 1).bit_length()) - len(listed))
    return dict(zip(_names(len(listed)), listed, strict=True))


@cache
def _names(length: int) -> list[str]:
    return [f"v{index}" for index in range(length)]


@lru_cache(maxsize=2048)
def _compile(statement: ClauseElement, dialect: Dialect) -> tuple[str, list[tuple[str, Any]]]:
    compiled = statement.compile(dialect=dialect)
    if not isinstance(compiled, SQLCompiler) or compiled.positiontup is None:
        raise TypeError("the driver must take positional parameters")
    defaults = [
        (name, _MISSING if compiled.binds[name].required else compiled.binds[name].value)
        for name in compiled.positiontup
    ]
    return compiled.string, defaults


_MISSING = object()  # no driver can bind it, so a forgotten parameter fails rather than being NULL


@cache
def _primary_key(table: Table) -> Callable[[Values], object]:
    return itemgetter(*(index for index, column in enumerate(table.c) if column.primary_key))


@cache
def _insert_sql(table: Table, row_count: int, dialect: Dialect) -> str:
    quote, numbers = dialect.identifier_preparer.quote, count(1)
    mark = "?" if dialect.paramstyle == "qmark" else "${}"
    rows = (", ".join(mark.format(next(numbers)) for _ in table.c) for _ in range(row_count))
    columns = ", ".join(quote(column.name) for column in table.c)
    return f"INSERT INTO {quote(table.name)} ({columns}) VALUES ({'), ('.join(rows)})"


@cache
def _upsert_sql(table: Table, row_count: int, dialect: Dialect) -> str:
    quote = dialect.identifier_preparer.quote
    key = ", ".join(quote(column.name) for column in table.primary_key)
    others = (quote(column.name) for column in table.c if not column.primary_key)
    changes = ", ".join(f"{name} = excluded.{name}" for name in others)
    action = f"UPDATE SET {changes}" if changes else "NOTHING"
    return f"{_insert_sql(table, row_count, dialect)} ON CONFLICT ({key}) DO {action}"


@cache
def _delete_sql(table: Table, dialect: Dialect) -> str:
    matches = (column == bindparam(column.name) for column in table.primary_key)
    return str(table.delete().where(*matches).compile(dialect=dialect))
