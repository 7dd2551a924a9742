"""Setting up a process that serves."""

import asyncio
import gc
import sys
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

_FILES_IF_UNLIMITED = 2**20

Result = TypeVar("Result")


def run_loop(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """Run the coroutine on uvloop, or on Python's default loop where uvloop is not installed."""
    try:
        from uvloop import run
    except ImportError:
        return asyncio.run(coroutine)
    return run(coroutine)


def tune_for_serving() -> None:
    """Tune a process that only serves. Call this once it has started."""
    # Requests make almost no reference cycles, and by default Python looks every few requests.
    gc.freeze()
    gc.set_threshold(20_000)
    if sys.platform != "win32":
        import resource

        # With the usual 1,024 files, a crowd of agents would leave no connection for a stop.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _FILES_IF_UNLIMITED if hard == resource.RLIM_INFINITY else hard
        while soft != resource.RLIM_INFINITY and wanted > soft:
            with suppress(ValueError, OSError):
                return resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            wanted //= 2  # macOS refuses more than a maximum that it does not report here.
    return None
