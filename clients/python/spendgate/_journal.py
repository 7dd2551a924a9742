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
        with open(self._path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(line)
