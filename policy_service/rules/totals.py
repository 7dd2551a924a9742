"""Running totals, from which any window's sum comes at a cost that history does not change."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, MutableSequence

from policy_service.rules.entries import Question
from policy_service.rules.records import Records
from policy_service.rules.windows import DAY_S, HOUR_S, MINUTE_S

# A little over the longest windows: 31 days, or a calendar month in which the clocks go back.
KEEP_MINUTES_S = 32 * DAY_S
_KEEP_SECONDS_S = HOUR_S + MINUTE_S
_MOST_PACKED_MICROS = 2**63 - 1

Mark = tuple[int, int, int]
"""A second, and the micros and events of all time as they stood at its end."""


Posting = tuple[int, int, int, tuple[str, ...]]
"""A second, the micros and events that an entry adds at it, and the scopes of the series that get
them. Negative micros take back what was added at that second."""


class Series:
    """The marks of one scope, such as a credential. They know nothing of any policy.

    A window's sum is the last mark minus the last one before the window. After an hour only each
    minute's last mark is kept, and after 32 days only one, which bounds a series at about 50,000.
    """

    __slots__ = ("_at_s", "_dropped_s", "_events", "_micros", "_thinned", "_unsaved")

    def __init__(self, marks: Iterable[Mark] = ()) -> None:
        # Index 0 is a mark of nothing before all time, so that every window has one before it.
        self._at_s = array("q", [-(2**62)])
        self._micros: MutableSequence[int] = array("q", [0])
        self._events = array("q", [0])
        for at_s, micros, events in marks:
            if micros > _MOST_PACKED_MICROS:
                self._unpack()
            self._at_s.append(at_s)
            self._micros.append(micros)
            self._events.append(events)
        self._thinned = 1
        self._unsaved = 0  # how many of the last marks
        self._dropped_s: list[int] = []

    @property
    def events(self) -> int:
        """The number of events of all time."""
        return self._events[-1]

    @property
    def is_empty(self) -> bool:
        return len(self._at_s) == 1

    def is_idle(self, now_s: int) -> bool:
        """Whether all its marks are older than any window but a lifetime."""
        return self._at_s[-1] < now_s - KEEP_MINUTES_S

    def since(self, start_s: int) -> tuple[int, int]:
        """The micros and the number of events at or after `start_s`."""
        before = bisect_left(self._at_s, start_s) - 1
        return self._micros[-1] - self._micros[before], self._events[-1] - self._events[before]

    def last_to_leave_s(self, *, micros: int | None = None, events: int | None = None) -> int:
        """The last second that a window must forget to hold at most `micros` and `events`."""
        index = 0
        if micros is not None:
            index = bisect_left(self._micros, self._micros[-1] - micros)
        if events is not None:
            index = max(index, bisect_left(self._events, self._events[-1] - events))
        return self._at_s[index]

    def add(self, at_s: int, micros: int) -> None:
        total_micros = self._micros[-1] + micros
        if total_micros > _MOST_PACKED_MICROS:
            self._unpack()
        if at_s == self._at_s[-1]:
            self._micros[-1] = total_micros
            self._events[-1] += 1
            self._unsaved = self._unsaved or 1
        elif at_s > self._at_s[-1]:
            self._at_s.append(at_s)
            self._micros.append(total_micros)
            self._events.append(self._events[-1] + 1)
            self._unsaved += 1
            self._thin(at_s)
        else:
            raise ValueError("ledger time went backwards")

    def _unpack(self) -> None:
        """A lifetime's total can outgrow 64 bits. A list holds any, in five times the memory."""
        if isinstance(self._micros, array):
            self._micros = self._micros.tolist()

    def take_back(self, at_s: int, micros: int, events: int) -> None:
        """As if that much had never been added at `at_s`."""
        first = bisect_left(self._at_s, at_s)
        for index in range(first, len(self._at_s)):
            self._micros[index] -= micros
            self._events[index] -= events
        self._unsaved = max(self._unsaved, len(self._at_s) - first)

    def _thin(self, now_s: int) -> None:
        at_s = self._at_s
        if at_s[1] >= now_s - _KEEP_SECONDS_S:
            return
        while self._thinned + 1 < len(at_s) and at_s[self._thinned + 1] < now_s - _KEEP_SECONDS_S:
            if at_s[self._thinned] // MINUTE_S == at_s[self._thinned + 1] // MINUTE_S:
                self._drop(self._thinned, self._thinned + 1)
            else:
                self._thinned += 1
        last_expired = bisect_left(at_s, now_s - KEEP_MINUTES_S) - 1
        if last_expired > 1:
            self._drop(1, last_expired)
            self._thinned = max(1, self._thinned - (last_expired - 1))

    def _drop(self, start: int, end: int) -> None:
        self._unsaved -= max(0, end - max(start, len(self._at_s) - self._unsaved))
        self._dropped_s.extend(self._at_s[start:end])
        del self._at_s[start:end], self._micros[start:end], self._events[start:end]

    def clear(self) -> None:
        self._drop(1, len(self._at_s))
        self._thinned = 1

    def marks(self) -> list[Mark]:
        return list(zip(self._at_s, self._micros, self._events, strict=True))[1:]

    def take_changes(self) -> tuple[list[Mark], list[int]]:
        """The marks to save and the seconds to delete, since the last call."""
        saved = []
        for index in range(-self._unsaved, 0):
            saved.append((self._at_s[index], self._micros[index], self._events[index]))
        dropped_s, self._dropped_s, self._unsaved = self._dropped_s, [], 0
        return saved, dropped_s


_EMPTY = Series()


class Totals(Records[str, Series]):
    """Series by scope. Asking about one that nothing was added to does not create it."""

    def __missing__(self, scope: str) -> Series:
        try:
            return super().__missing__(scope)
        except KeyError:
            return _EMPTY

    def post(self, at_s: int, micros: int, events: int, scopes: Iterable[str]) -> None:
        for scope in scopes:
            if (series := self[scope]) is _EMPTY:
                series = self[scope] = Series()
            self.changed[scope] = series
            if micros > 0:
                series.add(at_s, micros)
            elif micros < 0:
                series.take_back(at_s, -micros, -events)
            else:
                # It starts afresh, so that it makes no difference whether it had been forgotten.
                if REPEATS in scope and series.is_idle(at_s):
                    series.clear()
                series.add(at_s, 0)


# A series is named by its scope, and these names are stored. What a spender was allowed anywhere
# goes by the spender alone: a credential's id, or a currency for the whole account.

REPEATS = "/bought/"
"""It marks the scopes of repeat brakes, whose series may be forgotten once they are idle."""


def denial_scope(credential_id: str) -> str:
    return f"{credential_id}/denied"


def repeat_scope(question: Question) -> str:
    """The allows of one purchase: the same address at the same price."""
    address = question["url_sha256"] or question["domain"]
    return f"{question['credential_id']}{REPEATS}{address}/{question['amount']}"


def strike_scope(credential_id: str, unfrozen_seq: int) -> str:
    """The denials that count towards the brake. An unfreeze starts them afresh."""
    return f"{credential_id}/strikes/{unfrozen_seq}"


def request_scope(credential_id: str) -> str:
    """A credential's requests for approval."""
    return f"{credential_id}/asked"


def model_scope(credential_id: str) -> str:
    """What was leased or reported for model calls, less what came back."""
    return f"{credential_id}/models"


def domain_count_scope(spender: str) -> str:
    """One event for each domain that has a series of its own."""
    return f"domains/{spender}"
