"""Admission control, which lets a stop through a crowd.

A stop takes a dozen turns of the event loop. So each turn starts only a few requests, and in a
crowd none is started while a stop is being served.
"""

import asyncio
from collections import deque
from collections.abc import Callable

LONGEST_HOLD_S = 0.5
REQUESTS_A_TURN = 64

_OVERDUE_A_TURN = 128
_LONGEST_PRIORITY_S = 0.25

Release = Callable[[bool], None]
"""Starts a held request, and is told whether it was held for too long."""


class Admission:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._this_turn = 0
        self._held: deque[tuple[float, Release]] = deque()
        self._stop: object = None
        self._priority_ends_s = 0.0

    def admits(self) -> bool:
        """Count a new request, and say whether it may start in this turn."""
        if not self._this_turn:
            self._loop.call_soon(self._next_turn)
        self._this_turn += 1
        return not self._held and self._this_turn <= REQUESTS_A_TURN

    def hold(self, release: Release) -> None:
        """Queue a request that was not admitted."""
        self._held.append((self._loop.time() + LONGEST_HOLD_S, release))

    def give_priority(self, stop: object) -> None:
        """Start no held request until this stop is answered."""
        now_s = self._loop.time()
        # Anybody can send what looks like a stop, so stops get half of the time at most.
        if now_s > self._priority_ends_s + _LONGEST_PRIORITY_S:
            self._stop, self._priority_ends_s = stop, now_s + _LONGEST_PRIORITY_S

    def answered(self, request: object) -> None:
        if request is self._stop:
            self._stop = None
            self._priority_ends_s = min(self._priority_ends_s, self._loop.time())

    def _next_turn(self) -> None:
        held, now_s = self._held, self._loop.time()
        if self._stop is not None and now_s < self._priority_ends_s:
            self._loop.call_later(0.002, self._next_turn)
            return
        self._this_turn = min(len(held), REQUESTS_A_TURN)
        if self._this_turn:
            self._loop.call_soon(self._next_turn)
        # A refusal costs little, so overdue requests leave their places to fresher ones. The
        # rest of the turn is served however late it is, or a lasting crowd would get nothing.
        for _ in range(min(_OVERDUE_A_TURN, len(held) - 1)):
            if held[0][0] >= now_s:
                break
            held.popleft()[1](True)
        for _ in range(min(len(held), REQUESTS_A_TURN)):
            held.popleft()[1](False)
