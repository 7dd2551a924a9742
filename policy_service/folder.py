"""The data folder. It imports nothing heavy, because every command looks here first."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

DEFAULT_DATA_DIR = Path("~/.spendgate")
FIRST_ACCOUNT = "default"


class CannotStart(Exception):
    """The message says what is wrong and how to mend it."""


class FolderBusy(CannotStart):
    """Another process has the folder open."""


@dataclass(frozen=True)
class Serving:
    """How commands on this machine reach the process that has the folder open."""

    url: str
    operator_key: str


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser()
        self.database = self.path / "spendgate.db"
        self.signing_key = self.path / "signing.key"
        self.next_signing_key = self.path / "signing.key.next"
        self.owner_key = self.path / "owner.key"
        self._serving = self.path / "serving.json"
        # The system drops the lock when its process dies, however it dies.
        self._lock = FileLock(self.path / "serving.lock", mode=0o600, thread_local=False)

    def open(self) -> None:
        """Become the one process that serves from this folder."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            # A short wait, since `serving` holds the lock for an instant while it looks.
            self._lock.acquire(timeout=0.5)
        except Timeout:
            raise FolderBusy(
                f"Another gate is serving from {self.path}. Stop it, or use another --data-dir."
            ) from None
        self._serving.unlink(missing_ok=True)

    def announce(self, serving: Serving) -> None:
        write_secret(self._serving, json.dumps(asdict(serving)))

    def close(self) -> None:
        self._serving.unlink(missing_ok=True)
        self._lock.release()

    def serving(self) -> Serving | None:
        """The live gate on this folder, if there is one and it is ready."""
        if not self._serving.exists():
            return None
        try:
            # A killed gate leaves its file behind, and anything may have taken its port since.
            with FileLock(self._lock.lock_file, mode=0o600, timeout=0):
                return None
        except Timeout:
            pass
        try:
            return Serving(**json.loads(self._serving.read_bytes()))
        except FileNotFoundError:
            return None


def write_secret(path: Path, line: str) -> None:
    with replacing(path) as file:
        file.write(f"{line}\n".encode())


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file whole or not at all, durably, and for its owner's eyes only."""
    if path.exists() and not path.is_file():
        raise OSError(f"{path} is not a regular file")
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    """Make the names in a folder durable."""
    if os.name == "posix":
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
