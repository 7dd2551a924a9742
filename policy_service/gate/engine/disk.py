"""Keeping room on SQLite's disk, so that a stop can be committed when nothing else can."""

import os
import shutil
import time
from contextlib import suppress

from policy_service.folder import DataFolder

_MIB = 1024 * 1024
_SLICE_BYTES = 128 * 1024
_EXHAUSTED_BYTES = 4 * _SLICE_BYTES
_FRESH_FOR_S = 0.05


class DiskSpace:
    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder
        # Some file systems state no size.
        total_bytes = shutil.disk_usage(folder.path).total
        self._reserve_bytes = min(8 * _MIB, total_bytes // 8)
        self._floor_bytes = min(32 * _MIB, total_bytes // 8)
        self.low_bytes = min(1024 * _MIB, total_bytes // 4)
        self._full, self._stale_s = False, 0.0

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._folder.path).free

    @property
    def is_full(self) -> bool:
        """Whether what is left must be kept for stops and for the records of running work."""
        if (now_s := time.monotonic()) > self._stale_s:
            self._full, self._stale_s = self.free_bytes() < self._floor_bytes, now_s + _FRESH_FOR_S
        return self._full

    def _reserved_bytes(self) -> int:
        return self._folder.reserve.stat().st_size if self._folder.reserve.exists() else 0

    def refill_reserve(self, log_bytes: int) -> None:
        """`log_bytes` is how far the write-ahead log usually grows."""
        missing_bytes = self._reserve_bytes - self._reserved_bytes()
        if self.free_bytes() - missing_bytes < self._floor_bytes + log_bytes:
            return
        with suppress(OSError):  # the disk has just filled, and the next look will try again
            if missing_bytes > 0:
                self._folder.reserve.touch(mode=0o600)
                with self._folder.reserve.open("ab") as reserve:
                    reserve.write(os.urandom(missing_bytes))  # zeros could be compressed away
            # Once root has filled a disk, what other users free stays root's. Blocks that the log
            # holds already can still be written.
            if hasattr(os, "posix_fallocate"):
                with self._folder.database_log.open("r+b") as log:
                    if os.fstat(log.fileno()).st_size < log_bytes + _MIB:
                        os.posix_fallocate(log.fileno(), 0, log_bytes + _MIB)

    def release_some(self, *, for_stop: bool) -> bool:
        """Free a slice of the reserve if the disk is exhausted. Half of it is only for stops."""
        left_bytes = self._reserved_bytes() - _SLICE_BYTES
        kept_bytes = 0 if for_stop else self._reserve_bytes // 2
        if left_bytes < kept_bytes or self.free_bytes() >= _EXHAUSTED_BYTES:
            return False
        os.truncate(self._folder.reserve, left_bytes)
        return True
