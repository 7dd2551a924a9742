"""What commands print. Results go to stdout; notes, warnings and errors go to stderr."""

import json
import os
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TextIO

import typer
from pydantic_core import to_jsonable_python

from policy_service.escaping import escaped

NOTHING = "-"

_COLOURS = {"active": "green", "allow": "green", "deny": "red", "frozen": "cyan", "revoked": "red"}


def say(line: str = "", colour: str | None = None) -> None:
    typer.secho(escaped(line), fg=colour)


def note(line: str, colour: str | None = None) -> None:
    with unfailing(sys.stderr):
        typer.secho(escaped(line), fg=colour, err=True)


def warn(line: str) -> None:
    note(line, "yellow")


@contextmanager
def unfailing(stream: TextIO) -> Iterator[None]:
    """Ignore a failure to write, so that it neither stops the command nor changes its exit code."""
    try:
        yield
    except OSError:
        # Python flushes again as it exits, and would then exit with 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say_json(value: object, indent: int | None = None) -> None:
    """Print JSON in ASCII, which is also safe in a terminal."""
    typer.echo(json.dumps(to_jsonable_python(value), indent=indent))


def say_exports(variables: Mapping[str, str | None]) -> None:
    """Print `export` lines for a shell's `eval`."""
    for name, value in variables.items():
        if value is not None:
            typer.echo(f"export {name}={shlex.quote(value)}")


def local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S %Z}"


def money(amount: object, currency: str | None) -> str:
    return NOTHING if amount is None else f"{amount} {currency}"


class Table:
    """Columns that never cut or wrap a cell, and to which `log --follow` can keep adding rows."""

    def __init__(self, *headers: str, right: Sequence[str] = ()) -> None:
        self._headers = headers
        self._right = right
        self._widths = [len(header) for header in headers]
        self._begun = False

    def show(self, rows: Iterable[Sequence[object]]) -> None:
        from rich.cells import cell_len

        texts = [[NOTHING if cell is None else escaped(str(cell)) for cell in row] for row in rows]
        for row in texts:
            self._widths = list(map(max, self._widths, map(cell_len, row)))

        def line(row: Sequence[str]) -> str:
            cells = []
            for header, width, text in zip(self._headers, self._widths, row, strict=True):
                padding = " " * (width - cell_len(text))
                if header in ("State", "Decision") and text in _COLOURS:
                    text = typer.style(text, fg=_COLOURS[text])
                cells.append(padding + text if header in self._right else text + padding)
            return "  ".join(cells).rstrip()

        if texts and not self._begun:
            self._begun = True
            typer.secho(line(self._headers), bold=True)
        for row in texts:
            typer.echo(line(row))
