"""A wall clock that only the suite's own processes see, through libfaketime."""

import threading
import time
from pathlib import Path
from typing import NamedTuple

LIBRARIES = sorted(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))


def faked(**variables):
    return {
        "LD_PRELOAD": str(LIBRARIES[0]),
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",  # a real step leaves that clock alone too
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        "NO_FAKE_STAT": "1",
        **variables,
    }


def tidy_after(pid):
    """libfaketime leaves these behind when its process is killed."""
    for name in (f"faketime_shm_{pid}", f"sem.faketime_sem_{pid}"):
        Path("/dev/shm", name).unlink(missing_ok=True)


class Reading(NamedTuple):
    wall_s: float
    travelled_s: float
    """How far the clock has moved forward in all, by ticks and by steps."""
    steps: int


class SteppedClock:
    def __init__(self, folder):
        self._path = folder / "clock"
        self.variables = faked(FAKETIME_TIMESTAMP_FILE=str(self._path), FAKETIME_NO_CACHE="1")
        self.offset_s = self._forward_s = self._steps = 0
        self._stepping = threading.Lock()
        self.set(0)

    def set(self, offset_s, *, counts_as_s=None):
        """`counts_as_s` is how much a gate may age by this step, if that is less than its size."""
        draft = self._path.with_suffix(".next")
        draft.write_text(f"{offset_s:+d}\n")
        draft.chmod(0o644)
        with self._stepping:
            if counts_as_s is None:
                # Entries are dated in whole seconds, so even a step back can bring a tick closer.
                counts_as_s = max(1, offset_s - self.offset_s)
            self._forward_s += counts_as_s
            self.offset_s, self._steps = offset_s, self._steps + 1
            draft.replace(self._path)

    def read(self):
        with self._stepping:
            now_s = time.time()
            return Reading(now_s + self.offset_s, now_s + self._forward_s, self._steps)
