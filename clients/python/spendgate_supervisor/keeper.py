"""The keeper: the command's parent, which ends the tree when told to or when left alone.

It is a process of its own, in its own session, so it outlives a SIGKILL to the supervisor or to
its whole group. The supervisor sends it signals to pass on, a byte each; a zero or a hang-up ends
the tree. Windows cannot fork, so there it is a thread, and a job object covers for a kill.
"""

import os
import select
import signal
import socket
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from multiprocessing import Pipe
from typing import NamedTuple

from spendgate_supervisor.suspension import LOOK_EVERY_S, Suspension
from spendgate_supervisor.threads import in_background
from spendgate_supervisor.tree import Tree, adopt_orphans

EXIT_CANNOT_RUN = 126
EXIT_NOT_FOUND = 127

_END = 0


class Command(NamedTuple):
    arguments: Sequence[str]
    environment: Mapping[str, str]
    stdin: int | None
    grace_s: float


class Exited(NamedTuple):
    code: int
    """Negative for a signal."""
    fault: str | None = None


def fork(work: Callable[[], None]) -> int:
    """Only safe while this process has one thread."""
    if (pid := os.fork()) == 0:
        try:
            work()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
    return pid


class Keeper:
    def __init__(
        self, command: Command, passed_on: Iterable[int], close_in_keeper: Callable[[], None]
    ) -> None:
        self._grace_s = command.grace_s
        self._orders, orders = socket.socketpair()
        self._news, news = Pipe(duplex=False)

        def tell(message: Exited | list[int]) -> None:
            with suppress(OSError):  # the supervisor may be dead
                news.send(message)

        def in_own_process() -> None:
            self._orders.close()
            self._news.close()
            close_in_keeper()
            adopt_orphans()
            signal.set_wakeup_fd(waker.fileno(), warn_on_full_buffer=False)
            for number in (signal.SIGCHLD, *passed_on):
                signal.signal(number, lambda *_: None)  # unlike SIG_IGN, it is not inherited
            signal.pthread_sigmask(signal.SIG_UNBLOCK, passed_on)
            _keep(command, orders, woken, tell)

        adopt_orphans()  # here too, in case it is the keeper that gets killed
        woken, waker = socket.socketpair()
        waker.setblocking(False)
        if sys.platform == "win32":
            self._waker = waker
            threading.Thread(target=_keep, args=(command, orders, woken, tell), daemon=True).start()
        else:
            self._pid = fork(in_own_process)
            for end in (orders, news, woken, waker):
                end.close()

    def pass_on(self, signal_number: int) -> None:
        with suppress(OSError):
            self._orders.send(bytes([signal_number]))

    def end_tree(self) -> None:
        self.pass_on(_END)

    async def command_exit(self) -> Exited | None:
        """None if the keeper died first."""
        try:
            exited: Exited = await in_background(self._news.recv)
        except EOFError:
            return None
        return exited

    async def survivors(self) -> list[int]:
        """Returns once the tree has ended."""
        try:
            left: list[int] = await in_background(self._news.recv)
        except EOFError:
            return await in_background(lambda: Tree(_reap).end(self._grace_s))
        if sys.platform != "win32":
            with suppress(ChildProcessError):  # whoever started us may ignore SIGCHLD
                os.waitpid(self._pid, 0)
        return left


def _reap(on_exit: Callable[[int, int], None] = lambda pid, code: None) -> bool:
    """Collect the children that have died, and say whether any is left."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            on_exit(ended[0], os.waitstatus_to_exitcode(ended[1]))
    except ChildProcessError:
        return False
    return True


def _keep(
    command: Command,
    orders: socket.socket,
    woken: socket.socket,
    tell: Callable[[Exited | list[int]], None],
) -> None:
    try:
        child = subprocess.Popen(
            command.arguments, env=command.environment, stdin=command.stdin, close_fds=False
        )
    except OSError as error:
        code = EXIT_NOT_FOUND if isinstance(error, FileNotFoundError) else EXIT_CANNOT_RUN
        tell(Exited(code, f"Cannot run {command.arguments[0]}: {error.strerror}."))
        tell([])
        return
    if sys.platform != "win32":
        os.setsid()  # the command stays in the supervisor's group, and so keeps the terminal

    def note_exit(pid: int, code: int) -> None:
        if pid == child.pid and child.returncode is None:
            child.returncode = code
            tell(Exited(code))

    def has_children() -> bool:
        if sys.platform != "win32":
            return _reap(note_exit)
        if child.returncode is None and child.poll() is not None:
            tell(Exited(child.returncode))
        return child.returncode is None

    tree = Tree(has_children)
    suspension = Suspension(os.getppid(), child.pid, tree)
    try:
        while has_children() and child.returncode is None:
            ready = select.select([orders, woken], [], [], LOOK_EVERY_S)[0]
            if woken in ready:
                woken.recv(4096)
            if orders in ready:
                if (order := orders.recv(1)) in (b"", bytes([_END])):
                    break
                with suppress(PermissionError):
                    os.kill(child.pid, order[0])  # not yet reaped, so the id is still its own
            if not ready and sys.platform != "linux":
                tree.look()
            if sys.platform != "win32":
                suspension.keep_in_step()
    finally:
        left = tree.end(command.grace_s)
        note_exit(child.pid, 1)  # if even the command survived, nobody must wait for it
        tell(left)
