"""Copying a whole gate from one database into another that is empty."""

from collections.abc import Callable, Iterator

from sqlalchemy import Boolean, Table, bindparam, select, tuple_

from policy_service.store.tables import metadata
from policy_service.store.transaction import Transaction, Values

_PAGE_ROWS = 1000


def copy_rows(
    source: Transaction, target: Transaction, on_entries: Callable[[int], object]
) -> None:
    for table in metadata.sorted_tables:
        flags = [isinstance(column.type, Boolean) for column in table.c]
        for rows in _pages(source, table):
            if any(flags):  # SQLite gives them as numbers
                rows = [
                    [bool(v) if is_flag else v for v, is_flag in zip(row, flags, strict=True)]
                    for row in rows
                ]
            target.insert(table, rows)
            target.flush()
            if table.name == "entries":
                on_entries(len(rows))


def _pages(tx: Transaction, table: Table) -> Iterator[list[Values]]:
    key = table.primary_key.columns
    first = select(table).order_by(*key).limit(_PAGE_ROWS)
    later = first.where(
        tuple_(*key) > tuple_(*(bindparam(f"k_{c.name}", type_=c.type) for c in key))
    )
    rows = tx.rows(first)
    while rows:
        yield rows
        rows = tx.rows(later, **{f"k_{c.name}": v for c, v in zip(table.c, rows[-1], strict=True)})
