"""A TCP proxy between one replica and the primary, which can act in the middle of a write."""

import socket
import threading
from contextlib import suppress

BEFORE_COMMIT, AFTER_COMMIT, HOLDING_LOCK = "before COMMIT", "after COMMIT", "holding the lock"

_COMMIT = b"Q\0\0\0\x0bCOMMIT\0"
_APPEND = b"INSERT INTO entries"


class Trap:
    """It springs once, in a transaction that appends entries. Without an `action`, it cuts."""

    def __init__(self, moment, action=None):
        self.moment, self.action = moment, action
        self.done = threading.Event()
        """It has sprung, and its connection has ended."""


class Proxy:
    def __init__(self, cluster):
        self._cluster, self._listener = cluster, socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._traps = {}
        threading.Thread(target=self._accept, daemon=True).start()

    def arm(self, trap):
        self._traps[trap.moment] = trap

    def close(self):
        _cut(self._listener)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                replica, _ = self._listener.accept()
                threading.Thread(target=self._link, args=[replica], daemon=True).start()

    def _link(self, replica):
        address = ("127.0.0.1", self._cluster.primary.port)
        with suppress(OSError), replica, socket.create_connection(address) as server:
            for end in (replica, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            sprung = []
            answers = threading.Thread(target=_answer, args=[server, replica, sprung])
            answers.start()
            with suppress(OSError):
                self._ask(replica, server, sprung)
            _cut(replica, server)
            answers.join()

    def _ask(self, replica, server, sprung):
        appended = False
        while data := replica.recv(65536):
            if _APPEND in data:
                appended = True
                if trap := self._traps.pop(HOLDING_LOCK, None):
                    sprung.append(trap)
                    trap.action()
                    server.sendall(data)
                    trap.done.wait()  # a signal takes a moment, and no COMMIT may slip through
                    return
            elif appended and data == _COMMIT:
                appended = False
                if trap := self._traps.pop(BEFORE_COMMIT, None):
                    sprung.append(trap)
                    return
                if trap := self._traps.pop(AFTER_COMMIT, None):
                    sprung.append(trap)
            server.sendall(data)


def _answer(server, replica, sprung):
    with suppress(OSError):
        while (data := server.recv(65536)) and all(trap.action for trap in sprung):
            replica.sendall(data)
    _cut(replica, server)
    for trap in sprung:
        trap.done.set()


def _cut(*ends):
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
