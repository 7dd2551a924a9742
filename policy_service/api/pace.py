"""Letting a stop through a crowd.

A stop takes a dozen turns of the event loop, and must first be accepted at all.
"""

import asyncio
import logging
import socket
import ssl
from collections import deque
from collections.abc import Callable
from contextlib import suppress

logger = logging.getLogger(__name__)

LONGEST_HOLD_S = 0.5

_REQUESTS_A_TURN = 64
_REFUSALS_A_TURN = 128
_CROWD, _REST_S = 512, 0.012
_ACCEPTS_A_TURN = 256
_MOST_WAY_S = 0.25
_HANDSHAKE_S = 10


class Pace:
    """Keeps each turn short, and in a crowd holds other requests back while a stop is served."""

    def __init__(self) -> None:
        self._this_turn = 0
        self._held: deque[tuple[float, Callable[[bool], None]]] = deque()
        self._way_for: object = None
        self._way_ends_s = 0.0

    def admits(self, loop: asyncio.AbstractEventLoop, later: Callable[[bool], None]) -> bool:
        """If not, it calls `later` in its turn, saying whether it has waited too long."""
        if not self._this_turn:
            loop.call_soon(self._next_turn, loop)
        self._this_turn += 1
        if self._held or self._this_turn > _REQUESTS_A_TURN:
            self._held.append((loop.time() + LONGEST_HOLD_S, later))
            return False
        return True

    def make_way(self, stop: object, now_s: float) -> None:
        # For half of the time at most, since anybody can send what looks like a stop.
        if self._held and now_s > self._way_ends_s + _MOST_WAY_S:
            self._way_for, self._way_ends_s = stop, now_s + _MOST_WAY_S

    def answered(self, request: object, loop: asyncio.AbstractEventLoop) -> None:
        if request is self._way_for:
            self._way_for, self._way_ends_s = None, min(self._way_ends_s, loop.time())

    def _next_turn(self, loop: asyncio.AbstractEventLoop) -> None:
        if self._way_for is not None and loop.time() < self._way_ends_s:
            loop.call_later(0.002, self._next_turn, loop)
            return
        self._this_turn = min(len(self._held), _REQUESTS_A_TURN)
        now_s, refusals = loop.time(), 0
        for _ in range(self._this_turn):
            # A refusal costs little, and leaves its place to a fresher request.
            while len(self._held) > 1 and self._held[0][0] < now_s and refusals < _REFUSALS_A_TURN:
                refusals += 1
                self._held.popleft()[1](True)
            if self._held:
                self._held.popleft()[1](False)
        if len(self._held) > _CROWD:
            # A loop that never rests keeps the GIL from the sequencer, and then little is decided.
            loop.call_later(_REST_S, self._next_turn, loop)
        elif self._this_turn:
            loop.call_soon(self._next_turn, loop)


class Acceptor:
    """Accepts all that wait. The loop's own server takes one a turn: seconds, in a crowd."""

    def __init__(
        self,
        listener: socket.socket,
        protocol: Callable[[], asyncio.Protocol],
        tls: ssl.SSLContext | None,
    ) -> None:
        self._listener, self._protocol, self._tls = listener, protocol, tls
        self._loop = asyncio.get_running_loop()
        self._opening: set[asyncio.Task[None]] = set()
        listener.setblocking(False)
        self._listen()

    def _listen(self) -> None:
        if self._listener.fileno() >= 0:
            self._loop.add_reader(self._listener.fileno(), self._accept)

    def _accept(self) -> None:
        for _ in range(_ACCEPTS_A_TURN):
            try:
                connection, _ = self._listener.accept()
            except (BlockingIOError, ConnectionAbortedError):
                return
            except OSError as error:  # out of files, most likely
                logger.error("Cannot accept connections for now: %s", error)
                self._loop.remove_reader(self._listener.fileno())
                self._loop.call_later(0.1, self._listen)
                return
            opening = self._loop.create_task(self._open(connection))
            self._opening.add(opening)
            opening.add_done_callback(self._opening.discard)

    async def _open(self, connection: socket.socket) -> None:
        with suppress(OSError):  # it has gone, or failed its handshake
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            patience_s = _HANDSHAKE_S if self._tls else None
            await self._loop.connect_accepted_socket(
                self._protocol, connection, ssl=self._tls, ssl_handshake_timeout=patience_s
            )

    def close(self) -> None:
        self._loop.remove_reader(self._listener.fileno())
        self._listener.close()
        for opening in self._opening:
            opening.cancel()

    async def wait_closed(self) -> None:
        await asyncio.gather(*self._opening, return_exceptions=True)
