"""Escaping other people's text, so that a terminal or a spreadsheet only displays it."""

import csv
import io
from collections.abc import Iterable

# A spreadsheet runs a cell that starts with one of the first four, and reads 0x... as a number.
_UNSAFE_STARTS = ("=", "+", "-", "@", "0x")


def escaped(text: str) -> str:
    """The text with its control characters, line breaks and bidi controls spelt out."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_escaped_cell, cells))
    return line.getvalue()


def _escaped_cell(cell: object) -> str:
    text = "" if cell is None else escaped(str(cell))
    # Where the separator is a semicolon, one in a text starts a new cell.
    return ";".join(
        f"'{part}" if part.lstrip(' "').startswith(_UNSAFE_STARTS) else part
        for part in text.split(";")
    )
