"""A wall clock that only the suite's own processes see, through libfaketime."""

import time
from pathlib import Path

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


class SteppedClock:
    def __init__(self, folder):
        self._path = folder / "clock"
        self.variables = faked(FAKETIME_TIMESTAMP_FILE=str(self._path), FAKETIME_NO_CACHE="1")
        self.offset_s = self.furthest_offset_s = 0
        self.set(0)

    def set(self, offset_s):
        self.offset_s, self.furthest_offset_s = offset_s, max(offset_s, self.furthest_offset_s)
        draft = self._path.with_suffix(".next")
        draft.write_text(f"{offset_s:+d}\n")
        draft.chmod(0o644)
        draft.replace(self._path)

    def latest_s(self):
        """No time that this clock has shown is later."""
        return time.time() + self.furthest_offset_s
