"""Ledger time, on which windows and approvals run. It never goes backwards.

It is an entry's `iat` plus an offset, which starts at zero. When the clock is set back, the offset
grows by as much, so ledger time runs on from where it was. If the clock later leaps to where an
earlier offset fits again, the step back was the mistake. That offset then returns, so the leap ages
nothing. Nor does a leap that undoes over nine tenths of a step.
"""

from typing import NamedTuple

from policy_service.rules.entries import Calendar
from policy_service.rules.windows import MINUTE_S, Period

TOLERATED_LAG_S = 5
"""A clock that is no further behind than this is waited for."""

_MOST_STEPS = 16


class StepBack(NamedTuple):
    offset_s: int
    ledger_s: int
    """When it happened."""


class Now(NamedTuple):
    """The moment of a judgement."""

    wall_s: int
    ledger_s: int
    calendar: Calendar
    """In ledger time."""


class Clock:
    """The steps back that still stand, oldest first."""

    __slots__ = ("offset_s", "steps")

    def __init__(self, steps: tuple[StepBack, ...] = ()) -> None:
        self.steps = steps
        self.offset_s = steps[-1].offset_s if steps else 0

    def offset_at(self, wall_s: int, last_ledger_s: int) -> int:
        """The offset that an entry made at `wall_s` needs, after one at `last_ledger_s`."""
        lag_s = last_ledger_s - wall_s
        if lag_s <= TOLERATED_LAG_S:
            return 0
        earlier_s = 0
        for offset_s, _ in self.steps:
            if lag_s - offset_s <= TOLERATED_LAG_S:
                # A clock that ran fast before its step back is corrected to a little short of
                # where it was. To keep the step's offset then would age everything by the step.
                nearly_undone = lag_s - earlier_s < (offset_s - earlier_s) // 10
                return lag_s if nearly_undone else offset_s
            earlier_s = offset_s
        return lag_s

    def adjusted(self, offset_s: int, ledger_s: int) -> "Clock":
        """The clock once it has taken `offset_s`, at the ledger time `ledger_s`."""
        kept = Clock(tuple(step for step in self.steps if step.offset_s <= offset_s))
        if offset_s == kept.offset_s:
            return kept
        return Clock((*kept.steps, StepBack(offset_s, ledger_s))[-_MOST_STEPS:])

    def now(self, iat_s: int, calendar: Calendar) -> Now:
        """`calendar` is by the wall clock, as an entry states it."""
        ledger_s = iat_s + self.offset_s
        if self.steps:
            calendar = {name: self._bounds_s(name, b, ledger_s) for name, b in calendar.items()}
        return Now(iat_s, ledger_s, calendar)

    def _bounds_s(self, name: str, wall_bounds_s: list[int], ledger_s: int) -> list[int]:
        start_s, end_s = (bound_s + self.offset_s for bound_s in wall_bounds_s)
        length_s = max(end_s - start_s, Period(name).longest_s)
        # Nobody knows yet which side of the step had the right date, so for one period the limit
        # covers every period that this could be.
        if ledger_s < (certain_s := self.steps[-1].ledger_s + length_s):
            start_s, end_s = ledger_s - length_s, max(end_s, certain_s)
        return [start_s - start_s % MINUTE_S, end_s]
