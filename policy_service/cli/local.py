"""The gate of a data folder on this machine: finding it, or opening the folder while it is down."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx2
from filelock import FileLock, Timeout

from policy_service.cli.errors import Misuse
from policy_service.folder import DEFAULT_DATA_DIR, DataFolder, FolderBusy, Given, Serving

_PATIENCE_S = 30
_HEALTH_WAIT_S = 1
# libpq takes what follows a stray @ or / in a password for a host or a name, which messages quote.
_POSTGRES_URL = re.compile(
    r"postgres(ql)?(\+\w+)?://([^@/]*@)?([^@/?:\[]|\[[^]@]*\]|:\d+(?=[,/?]|$))*([/?][^@]*)?"
)


def setting(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def checked_database_url(url: str) -> str:
    if not _POSTGRES_URL.fullmatch(url.strip()):
        raise Misuse(
            "The database's URL must start with postgresql:// and go on like "
            "user:password@host:5432/name, with any other @ or / written as %40 or %2F."
        )
    return url.strip()


def data_folder(data_dir: Path | None, database_url: str | None = None) -> DataFolder:
    path = (data_dir or DEFAULT_DATA_DIR).expanduser().absolute()
    # Only `serve` puts a folder on PostgreSQL. For other commands the variable adds the password.
    if database_url is None and os.access(DataFolder(path).database_place, os.F_OK):
        database_url = setting("SPENDGATE_DATABASE_URL")
    if database_url is not None:
        database_url = checked_database_url(database_url)
    keys = setting("SPENDGATE_SIGNING_KEY"), setting("SPENDGATE_NEXT_SIGNING_KEY")
    return DataFolder(path, Given(database_url, *keys))


@contextmanager
def taking_turn(folder: DataFolder) -> Iterator[None]:
    """Held while a command looks for the gate, starts it, or has the folder open in its place.

    So a gate that is seen during a turn is a lasting one, never another command's stand-in.
    """
    lock = FileLock(folder.path / "command.lock", mode=0o600)
    try:
        lock.acquire(timeout=_PATIENCE_S)
    except Timeout:
        raise FolderBusy(
            f"Another spendgate command has kept {folder.path} open for {_PATIENCE_S} s. End it."
        ) from None
    try:
        yield
    finally:
        lock.release()


def live_gates(folder: DataFolder) -> list[Serving]:
    """More than one, where replicas share the folder."""
    if not folder.has_gate:
        return []
    with taking_turn(folder):
        return list(folder.servings())


def live_gate(folder: DataFolder) -> Serving | None:
    return first_answering(folder, live_gates(folder))


def first_answering(folder: DataFolder, gates: Iterable[Serving]) -> Serving | None:
    """On PostgreSQL any replica will do, or a stand-in, so one that hangs must not delay a stop."""
    return next((each for each in gates if folder.database.exists() or _answers(each)), None)


def _answers(serving: Serving) -> bool:
    try:
        url = f"{serving.url}/healthz"
        return httpx2.get(url, timeout=_HEALTH_WAIT_S, trust_env=False, verify=False).is_success
    except httpx2.TransportError:
        return False


@contextmanager
def opened(folder: DataFolder) -> Iterator[tuple[Serving, bool]]:
    """The folder's gate, and whether that is a stand-in which lasts only for the block.

    Other commands and `serve` wait for a stand-in, so ask and print outside the block.
    """
    from policy_service.server import serve_in_background

    deadline_s = time.monotonic() + _PATIENCE_S
    with ExitStack() as turn:
        turn.enter_context(taking_turn(folder))
        while (serving := first_answering(folder, folder.servings())) is None:
            try:
                stand_in = turn.enter_context(serve_in_background(folder))
            except FolderBusy:  # a gate is starting or stopping, and the attempt has waited a bit
                if time.monotonic() > deadline_s:
                    raise
            else:
                yield stand_in, True
                return
    yield serving, False
