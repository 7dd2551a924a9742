"""A file of the receipts that an agent was given, which `spendgate audit verify` can look for."""

import os
from pathlib import Path

from spendgate.errors import InvalidInput, SpendgateError


class Journal:
    """One JWS a line. Threads and processes may share the file, and it may be rotated."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path).expanduser().absolute()
        try:
            self._append(b"")
        except OSError as error:
            raise InvalidInput(("journal", f"cannot be written: {error}")) from None

    def keep(self, receipt: str) -> None:
        try:
            self._append(f"{receipt}\n".encode())
        except OSError as error:
            raise SpendgateError(f"The receipt could not be kept, so do not pay: {error}") from None

    def _append(self, line: bytes) -> None:
        with open(self._path, "a+b", opener=_private) as file:
            # A full disk can leave half a line, which must not take this receipt with it.
            if line and file.tell():
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":
                    line = b"\n" + line
            file.write(line)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
