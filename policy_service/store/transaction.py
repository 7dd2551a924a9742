"""Running SQLAlchemy statements on the driver's own cursor.

Each statement is compiled once. Going round SQLAlchemy's execution layer saves about 50 µs a
statement, which is half the cost of a whole decision.
"""

from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import Any

from sqlalchemy import Dialect, Table, bindparam
from sqlalchemy.dialects import sqlite
from sqlalchemy.engine.interfaces import DBAPICursor
from sqlalchemy.sql import ClauseElement
from sqlalchemy.sql.compiler import SQLCompiler

Values = Sequence[Any]

_MOST_ROWS_A_STATEMENT = 64


class Transaction:
    def __init__(self, cursor: DBAPICursor, dialect: Dialect) -> None:
        self._cursor = cursor
        self._dialect = dialect
        self.erased_text = False
        """Set it, and no copy of the old rows stays in the write-ahead log."""

    def run(self, statement: ClauseElement, **parameters: Any) -> int:
        """Returns the number of rows changed. Pass only statements that are built once."""
        sql, defaults = _compile(statement, self._dialect)
        self._cursor.execute(sql, [parameters.get(name, default) for name, default in defaults])
        return self._cursor.rowcount

    def rows(self, statement: ClauseElement, **parameters: Any) -> Sequence[Values]:
        self.run(statement, **parameters)
        return self._cursor.fetchall()

    def row(self, statement: ClauseElement, **parameters: Any) -> Values | None:
        rows = self.rows(statement, **parameters)
        return rows[0] if rows else None

    def insert(self, table: Table, rows: Sequence[Values], *, replace: bool = False) -> None:
        """Insert rows that list every column in order. `replace` overwrites by primary key."""
        # One statement for many rows: the driver gives up the GIL, and waits to get it back, at
        # each statement.
        for start in range(0, len(rows), _MOST_ROWS_A_STATEMENT):
            some = rows[start : start + _MOST_ROWS_A_STATEMENT]
            sql = _insert_sql(table, len(some), replace, self._dialect)
            self._cursor.execute(sql, list(chain.from_iterable(some)))

    def delete(self, table: Table, primary_keys: Sequence[Values]) -> None:
        if primary_keys:
            self._cursor.executemany(_delete_sql(table, self._dialect), primary_keys)


@cache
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
def _insert_sql(table: Table, row_count: int, replace: bool, dialect: Dialect) -> str:
    statement = sqlite.insert(table).values({c.name: bindparam(c.name) for c in table.columns})
    if replace:
        statement = statement.on_conflict_do_update(
            index_elements=list(table.primary_key),
            set_={c.name: statement.excluded[c.name] for c in table.columns if not c.primary_key},
        )
    head, _, tail = str(statement.compile(dialect=dialect)).partition(" VALUES ")
    values, closing, rest = tail.partition(")")
    return f"{head} VALUES {', '.join([values + closing] * row_count)}{rest}"


@cache
def _delete_sql(table: Table, dialect: Dialect) -> str:
    matches = (column == bindparam(column.name) for column in table.primary_key)
    return str(table.delete().where(*matches).compile(dialect=dialect))
