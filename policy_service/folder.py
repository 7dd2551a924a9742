"""The data folder. It imports nothing heavy, because every command looks here first."""

import json
import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from itertools import count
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
    tls_url: str | None = None
    """The address for everybody else, if that takes TLS. Then `url` is for commands alone."""
    machine: str = field(default_factory=socket.gethostname)


@dataclass(frozen=True, repr=False)
class Given:
    """Secrets that the environment gives, in place of the folder's files."""

    database_url: str | None = None
    signing_key: str | None = None
    next_signing_key: str | None = None


class DataFolder:
    def __init__(self, path: Path, given: Given | None = None) -> None:
        self.given = given or Given()
        self.path = path.expanduser()
        self.database = self.path / "spendgate.db"
        self.database_log = self.path / "spendgate.db-wal"
        self.reserve = self.path / "reserve"
        """It only takes up room, which a stop can have when the disk is full."""
        self.signing_key = self.path / "signing.key"
        self.next_signing_key = self.path / "signing.key.next"
        self.owner_key = self.path / "owner.key"
        self.database_place = self.path / "database.url"
        """It is there if the gate is on PostgreSQL, and says where, without the password."""
        self._held: FileLock | None = None

    @property
    def has_gate(self) -> bool:
        """False too if it cannot be looked into, as when the gate runs as another user."""
        return os.access(self.database, os.R_OK) or os.access(self.database_place, os.R_OK)

    def postgres_url(self) -> str | None:
        if self.given.database_url is None and self.database_place.exists():
            return self.database_place.read_text(encoding="utf-8-sig").strip()
        return self.given.database_url

    def open(self) -> None:
        """Become the one process that serves from this folder or, on PostgreSQL, one of them."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        alone = self.postgres_url() is None
        for number in count():
            name = f"serving-{number}.lock" if number else "serving.lock"
            # The system drops the lock when its process dies, however it dies.
            lock = FileLock(self.path / name, mode=0o600, thread_local=False)
            try:
                # A short wait, since `servings` holds the lock for an instant while it looks.
                lock.acquire(timeout=0.5 if alone else 0)
            except Timeout:
                if alone:
                    raise FolderBusy(
                        f"Another gate is serving from {self.path}. "
                        "Stop it, or use another --data-dir."
                    ) from None
            else:
                self._held, self._serving = lock, Path(lock.lock_file).with_suffix(".json")
                self._serving.unlink(missing_ok=True)
                return

    @contextmanager
    def held(self) -> Iterator[None]:
        with self.naming_faults():
            self.open()
        try:
            yield
        finally:
            self.close()

    @contextmanager
    def naming_faults(self, *others: type[Exception]) -> Iterator[None]:
        faults: tuple[type[Exception], ...] = (OSError, *others)
        try:
            yield
        except faults as error:
            raise CannotStart(f"Cannot use {self.path}: {error}") from None

    def announce(self, serving: Serving) -> None:
        write_secret(self._serving, json.dumps(asdict(serving)))

    def close(self) -> None:
        if self._held is not None:
            self._serving.unlink(missing_ok=True)
            self._held.release()
            self._held = None

    def serving(self) -> Serving | None:
        return next(self.servings(), None)

    def servings(self) -> Iterator[Serving]:
        """The live gates on this folder that are ready, less replicas on other machines."""
        for path in sorted(self.path.glob("serving*.json"), reverse=True):
            try:
                # A killed gate leaves its file behind, and anything may have taken its port since.
                with FileLock(path.with_suffix(".lock"), mode=0o600, timeout=0):
                    continue
            except Timeout:
                with suppress(FileNotFoundError):
                    serving = Serving(**json.loads(path.read_bytes()))
                    if serving.machine == socket.gethostname() or self.database.exists():
                        yield serving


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
