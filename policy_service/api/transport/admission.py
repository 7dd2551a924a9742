"""Admission control, which lets a stop through a crowd.

A stop takes a dozen turns of the event loop. So each turn starts only a few requests, and in a
crowd none is started while a stop is being served.
"""

import asyncio
from collections import deque
from collections.abc import Callable

LONGEST_HOLD_S = 0.5
REQUESTS_A_TURN = 64

_STOPS_A_TURN = 16
_BYTES_A_PLACE = 1024  # Each of these that a request fills takes two more of its turn's places.
_OVERDUE_A_TURN = 128
_LONGEST_PRIORITY_S = 0.25

Release = Callable[[bool], None]
"""Starts a held request, and is told whether it was held for too long."""


class Admission:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._this_turn = self._stops_this_turn = 0
        self._held: deque[tuple[float, int, Release]] = deque()
        self._held_stops: deque[Release] = deque()
        self._stop: object = None
        self._priority_ends_s = 0.0

    def admits(self, size_bytes: int) -> bool:
        """Count a new request, and say whether it may start in this turn."""
        if not self._this_turn:
            self._loop.call_soon(self._next_turn)
        has_place = self._this_turn < REQUESTS_A_TURN
        self._this_turn += _places(size_bytes)
        return has_place and not self._held

    def hold(self, size_bytes: int, release: Release) -> None:
        """Queue a request that was not admitted."""
        self._held.append((self._loop.time() + LONGEST_HOLD_S, _places(size_bytes), release))

    def hurry(self, stop: object, release: Release) -> None:
        """Start a stop ahead of the held requests, and none of those until it is answered."""
        now_s = self._loop.time()
        # Anybody can send what looks like a stop, so stops get half of the time at most.
        if now_s > self._priority_ends_s + _LONGEST_PRIORITY_S:
            self._stop, self._priority_ends_s = stop, now_s + _LONGEST_PRIORITY_S
        self._held_stops.append(release)
        self._start_stops()

    def _start_stops(self) -> None:
        # A crowd of stops must not make the turns long either.
        while self._held_stops and self._stops_this_turn < _STOPS_A_TURN:
            self._stops_this_turn += 1
            self._held_stops.popleft()(False)

    def answered(self, request: object) -> None:
        if request is self._stop:
            self._stop = None
            self._priority_ends_s = min(self._priority_ends_s, self._loop.time())

    def _next_turn(self) -> None:
        held, now_s = self._held, self._loop.time()
        self._stops_this_turn = 0
        self._start_stops()
        if self._stop is not None and now_s < self._priority_ends_s:
            self._loop.call_later(0 if self._held_stops else 0.002, self._next_turn)
            return
        self._this_turn = REQUESTS_A_TURN if held or self._held_stops else 0
        if self._this_turn:
            self._loop.call_soon(self._next_turn)
        # A refusal costs little, so overdue requests leave their places to fresher ones. The
        # rest of the turn is served however late it is, or a lasting crowd would get nothing.
        for _ in range(min(_OVERDUE_A_TURN, len(held) - 1)):
            if held[0][0] >= now_s:
                break
            held.popleft()[2](True)
        places = REQUESTS_A_TURN
        while held and places > 0:
            _, taken, release = held.popleft()
            places -= taken
            release(False)


def _places(size_bytes: int) -> int:
    return 1 + 2 * (size_bytes // _BYTES_A_PLACE)
