"""The spans of time over which a limit counts."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from policy_service.rules.entries import Calendar

MINUTE_S = 60
HOUR_S = 3600
DAY_S = 86400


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
    """The calendar day in a time zone.

    Its bounds come from the entry, so that a replay does not depend on today's time-zone data.
    """

    name: str
    """Such as "day Asia/Tokyo"."""

    def start_s(self, now_s: int, calendar: Calendar) -> int:
        return calendar[self.name][0]

    def forgets_at_s(self, spent_at_s: int, calendar: Calendar) -> int:
        return calendar[self.name][1]

    def bounds_s(self, now_s: int) -> list[int]:
        """The start and end of the period around `now_s`, by today's time-zone data."""
        return list(_bounds_s(self.name, now_s - now_s % MINUTE_S))

    def could_be(self, bounds_s: list[int], now_s: int) -> bool:
        """Whether some time-zone data could give these bounds."""
        if len(bounds_s) != 2 or any(bound_s % MINUTE_S for bound_s in bounds_s):
            return False
        start_s, end_s = bounds_s
        return start_s <= now_s < end_s and abs(end_s - start_s - DAY_S) <= 2 * HOUR_S


@lru_cache(maxsize=1024)
def _bounds_s(name: str, minute_s: int) -> tuple[int, int]:
    zone = ZoneInfo(name.partition(" ")[2])
    first = datetime.fromtimestamp(minute_s, zone).date()
    start, end = (datetime.combine(day, time(), zone) for day in (first, first + timedelta(days=1)))
    return int(start.timestamp()), int(end.timestamp())


Window = Rolling | Period
