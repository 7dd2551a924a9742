"""Giving the command each signal that is meant for it, once.

The command shares our process group, so Ctrl-C and `kill -- -GROUP` reach it directly, while
`kill PID` reaches only us. A witness in the group tells the two apart.
"""

import asyncio
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

from spendgate_supervisor.keeper import fork

_PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")


class SignalRelay:
    """Signals wait from when it is made until `pass_to`. Make it before any thread."""

    def __init__(self) -> None:
        self.numbers: list[int] = []
        self._witness_pid: int | None = None
        self._witness, asked = socket.socketpair()
        self._witness.settimeout(1)
        with asked:
            if sys.platform == "win32":
                signal.signal(signal.SIGINT, lambda *_: None)  # the console tells the command
                return
            wanted = (signal.Signals[name] for name in _PASSED_ON)
            # One that is ignored, as under nohup, stays so for the command.
            self.numbers = [each for each in wanted if signal.getsignal(each) != signal.SIG_IGN]
            signal.pthread_sigmask(signal.SIG_BLOCK, self.numbers)
            self._witness_pid = fork(lambda: self._bear_witness(asked))

    def _bear_witness(self, asked: socket.socket) -> None:
        self.close()
        os.closerange(0, 3)  # a pipeline must not wait for this process
        with suppress(OSError):
            while question := asked.recv(1):
                if got_it := question[0] in signal.sigpending():
                    signal.sigwait(question)
                asked.send(bytes([got_it]))

    def _reached_the_group(self, number: int) -> bool:
        try:
            self._witness.send(bytes([number]))
            return self._witness.recv(1) == bytes([True])
        except OSError:
            return False

    def pass_to(self, deliver: Callable[[int], None]) -> None:
        def relay(number: int) -> None:
            if not self._reached_the_group(number):
                deliver(number)

        for number in self.numbers:
            asyncio.get_running_loop().add_signal_handler(number, relay, number)
        if self.numbers:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, self.numbers)

    def close(self) -> None:
        self._witness.close()

    def dismiss_witness(self) -> None:
        if self._witness_pid is not None:
            with suppress(ChildProcessError, ProcessLookupError):
                os.kill(self._witness_pid, signal.SIGKILL)
                os.waitpid(self._witness_pid, 0)
            self._witness_pid = None


def die_of(number: int) -> None:
    """End as the command did. A shell leaves its loop only if Ctrl-C really killed its child."""
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
