"""The gate of a data folder on this machine: finding it, or opening the folder while it is down."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from policy_service.folder import DEFAULT_DATA_DIR, DataFolder, FolderBusy, Serving

_PATIENCE_S = 30


def data_folder(data_dir: Path | None) -> DataFolder:
    return DataFolder((data_dir or DEFAULT_DATA_DIR).expanduser().absolute())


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


def live_gate(folder: DataFolder) -> Serving | None:
    if not folder.database.exists():
        return None
    with taking_turn(folder):
        return folder.serving()


@contextmanager
def opened(folder: DataFolder) -> Iterator[tuple[Serving, bool]]:
    """The folder's gate, and whether that is a stand-in which lasts only for the block.

    Other commands and `serve` wait for a stand-in, so ask and print outside the block.
    """
    from policy_service.server import serve_in_background

    deadline_s = time.monotonic() + _PATIENCE_S
    with ExitStack() as turn:
        turn.enter_context(taking_turn(folder))
        while (serving := folder.serving()) is None:
            try:
                stand_in = turn.enter_context(serve_in_background(folder))
            except FolderBusy:  # a gate is starting or stopping, and the attempt has waited a bit
                if time.monotonic() > deadline_s:
                    raise
            else:
                yield stand_in, True
                return
    yield serving, False
