"""Keeping other people's text as text, in a terminal and in a spreadsheet."""

import csv
import io
from collections.abc import Iterable

# A spreadsheet runs a cell that starts with one of the first four, and reads 0x... as a number.
_ACTIVE_STARTS = ("=", "+", "-", "@", "0x")


def plain(text: str) -> str:
    """Text that cannot steer a terminal: escapes, line breaks and bidi controls are spelt out."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_inert, cells))
    return line.getvalue()


def _inert(cell: object) -> str:
    text = "" if cell is None else plain(str(cell))
    # Where the separator is a semicolon, one in a text starts a new cell.
    return ";".join(
        f"'{part}" if part.lstrip(' "').startswith(_ACTIVE_STARTS) else part
        for part in text.split(";")
    )
