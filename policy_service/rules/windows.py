"""The spans of ledger time over which a limit counts."""

import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from policy_service.rules.entries import Calendar

MINUTE_S = 60
HOUR_S = 3600
DAY_S = 86400

_LONGEST_ROLLING_S = 31 * DAY_S
_UNITS_S = {"s": 1, "m": MINUTE_S, "h": HOUR_S, "d": DAY_S}
_PERIOD_DAYS = {"day": (1,), "week": (7,), "month": (28, 29, 30, 31)}


@dataclass(frozen=True, slots=True)
class Rolling:
    """Any `length_s` seconds. It counts spend for up to one step too long, never too short."""

    length_s: int

    @property
    def _step_s(self) -> int:
        # Totals keep single seconds for an hour, and whole minutes after that.
        return 1 if self.length_s < HOUR_S else MINUTE_S

    def start_s(self, now_s: int, calendar: Calendar) -> int:
        start_s = now_s - self.length_s
        return start_s - start_s % self._step_s

    def forgets_at_s(self, spent_at_s: int, calendar: Calendar) -> int:
        return spent_at_s - spent_at_s % self._step_s + self._step_s + self.length_s


@dataclass(frozen=True, slots=True)
class Period:
    """The calendar day, week (from Monday) or month in a time zone.

    Its bounds come from the entry, so that a replay does not depend on today's time-zone data.
    """

    name: str
    """Such as "day Asia/Tokyo"."""

    def start_s(self, now_s: int, calendar: Calendar) -> int:
        return calendar[self.name][0]

    def forgets_at_s(self, spent_at_s: int, calendar: Calendar) -> int:
        return calendar[self.name][1]

    @property
    def longest_s(self) -> int:
        return _PERIOD_DAYS[self.name.partition(" ")[0]][-1] * DAY_S

    def bounds_s(self, now_s: int) -> list[int]:
        """The start and end of the period around `now_s`, by today's time-zone data."""
        return list(_bounds_s(self.name, now_s - now_s % MINUTE_S))

    def could_be(self, bounds_s: list[int], now_s: int) -> bool:
        """Whether some time-zone data could give these bounds."""
        if len(bounds_s) != 2 or any(bound_s % MINUTE_S for bound_s in bounds_s):
            return False
        start_s, end_s = bounds_s
        return start_s <= now_s < end_s and any(
            abs(end_s - start_s - days * DAY_S) <= 2 * HOUR_S
            for days in _PERIOD_DAYS[self.name.partition(" ")[0]]
        )


@lru_cache(maxsize=1024)
def _bounds_s(name: str, minute_s: int) -> tuple[int, int]:
    unit, _, zone_name = name.partition(" ")
    zone = ZoneInfo(zone_name)
    first = datetime.fromtimestamp(minute_s, zone).date()
    if unit == "month":
        first = first.replace(day=1)
        after = (first + timedelta(days=31)).replace(day=1)
    else:
        first -= timedelta(days=first.weekday() if unit == "week" else 0)
        after = first + timedelta(days=_PERIOD_DAYS[unit][0])
    start, end = (datetime.combine(day, time(), zone) for day in (first, after))
    return int(start.timestamp()), int(end.timestamp())


@dataclass(frozen=True, slots=True)
class Lifetime:
    def start_s(self, now_s: int, calendar: Calendar) -> int:
        return 0

    def forgets_at_s(self, spent_at_s: int, calendar: Calendar) -> None:
        return None


Window = Rolling | Period | Lifetime


def parse_rolling(text: str) -> Rolling:
    match = re.fullmatch(r"([0-9]{1,8})([smhd])", text)
    if not match or not MINUTE_S <= int(match[1]) * _UNITS_S[match[2]] <= _LONGEST_ROLLING_S:
        raise ValueError("must be from 1m to 31d, in s, m (minutes), h or d")
    return Rolling(int(match[1]) * _UNITS_S[match[2]])


def parse_window(text: str, zone: str) -> Window:
    if text in _PERIOD_DAYS:
        return Period(f"{text} {zone}")
    if text == "lifetime":
        return Lifetime()
    try:
        return parse_rolling(text)
    except ValueError as error:
        raise ValueError(f"{error}; or day, week, month or lifetime") from None
