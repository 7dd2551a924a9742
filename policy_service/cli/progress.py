"""A progress bar on stderr, shown only at a terminal."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

_UPDATE_EVERY_S = 0.1


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes the work done and the total. It is cheap to call per entry."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task(label, total=None)
        next_s = 0.0

        def update(done: int, total: int) -> None:
            nonlocal next_s
            if (now_s := time.monotonic()) >= next_s:
                next_s = now_s + _UPDATE_EVERY_S
                progress.update(task, completed=done, total=total or None)

        yield update


def with_progress(entries: Iterable[str], total: int, label: str) -> Iterator[str]:
    """Yield the first `total` entries, showing a progress bar."""
    with progress_bar(label) as progress:
        for done, entry in zip(range(total), entries, strict=False):
            progress(done, total)
            yield entry
