"""Keeping the tree and the supervisor suspended together. This runs in the keeper.

A suspended supervisor enforces no limit and hears no freeze, so nothing may run meanwhile.
"""

import signal
import time
from contextlib import suppress

import psutil

from spendgate_supervisor.tree import Tree

LOOK_EVERY_S = 0.1

_TIDYING_S = 0.5  # for a program that restores the terminal before it suspends itself


class Suspension:
    def __init__(self, supervisor_pid: int, command_pid: int, tree: Tree) -> None:
        self._supervisor_pid, self._command_pid, self._tree = supervisor_pid, command_pid, tree
        self._held: set[psutil.Process] = set()
        self._since_s: float | None = None
        self._command_was_alone = False

    def keep_in_step(self) -> None:
        with suppress(psutil.Error):
            supervisor = psutil.Process(self._supervisor_pid)
            if _is_suspended(supervisor):
                self._command_was_alone = False
                self._hold_tree()
                return
            self._release_tree()
            # A program that reads Ctrl-Z as a key suspends only itself, and the shell waits for us.
            # Seen once, it may only be that `fg` has not reached it yet.
            alone = _is_suspended(psutil.Process(self._command_pid))
            if alone and self._command_was_alone and supervisor.terminal():
                supervisor.send_signal(signal.SIGTSTP)
            self._command_was_alone = alone

    def _hold_tree(self) -> None:
        self._since_s = self._since_s or time.monotonic()
        if time.monotonic() > self._since_s + _TIDYING_S:
            for process in self._tree.look():
                with suppress(psutil.Error):
                    if not _is_suspended(process):
                        process.suspend()
                        self._held.add(process)

    def _release_tree(self) -> None:
        self._since_s = None
        while self._held:
            with suppress(psutil.Error):
                self._held.pop().resume()


def _is_suspended(process: psutil.Process) -> bool:
    return process.status() == psutil.STATUS_STOPPED
