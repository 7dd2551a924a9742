"""Finding and ending every descendant of this process."""

import ctypes
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

_LOOK_EVERY_S = 0.005
_KILLING_S = 5  # what outlasts this belongs to another user, or is stuck in the kernel


def adopt_orphans() -> None:
    """Keep descendants within reach when their parents die. macOS has no way to."""
    if sys.platform == "linux":
        set_child_subreaper = 36
        if ctypes.CDLL(None, use_errno=True).prctl(set_child_subreaper, 1, 0, 0, 0):
            raise OSError(ctypes.get_errno(), "This system does not let a process adopt orphans")
    elif sys.platform == "win32":
        # A job that kills its members when this process, which holds its one handle, is gone.
        kernel, extended_limits, kill_on_close = ctypes.windll.kernel32, 9, 0x2000
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        job, this_process = (
            ctypes.c_void_p(kernel.CreateJobObjectW(None, None)),
            ctypes.c_void_p(-1),
        )
        limits = (ctypes.c_uint32 * (36 if sys.maxsize > 2**32 else 28))()
        limits[4] = kill_on_close
        if not (
            kernel.SetInformationJobObject(job, extended_limits, limits, ctypes.sizeof(limits))
            and kernel.AssignProcessToJobObject(job, this_process)
        ):
            raise ctypes.WinError()


class Tree:
    def __init__(self, has_children: Callable[[], bool]) -> None:
        """`has_children` reaps the dead. On Linux its "no" proves that the tree is empty."""
        self._has_children = has_children
        self._known: set[psutil.Process] = set()

    def look(self) -> set[psutil.Process]:
        """Those seen before are remembered, for systems on which an orphan leaves the tree."""
        found = set(psutil.Process().children(recursive=True))
        for orphan in self._known - found:
            with suppress(psutil.Error):
                if orphan.is_running() and orphan.status() != psutil.STATUS_ZOMBIE:
                    found |= {orphan, *orphan.children(recursive=True)}
        self._known = found
        return found

    def _is_empty(self) -> bool:
        return not self._has_children() and (sys.platform == "linux" or not self.look())

    def end(self, grace_s: float) -> list[int]:
        """Terminate all, wait, and kill what is left. Returns the ids of any survivors."""
        if self._is_empty():
            return []
        for process in self.look():
            with suppress(psutil.Error):
                process.terminate()
                if sys.platform != "win32":
                    process.send_signal(signal.SIGCONT)  # a suspended one must hear it too
        kill_at_s = time.monotonic() + grace_s
        while not self._is_empty():
            if time.monotonic() > kill_at_s + _KILLING_S:
                return sorted(process.pid for process in self.look())
            if time.monotonic() >= kill_at_s:
                for process in self.look():
                    with suppress(psutil.Error):
                        process.kill()
            time.sleep(_LOOK_EVERY_S)
        return []
