"""What a replay remembers of millions of entries, in a few bytes each."""

import secrets
from array import array
from bisect import bisect_left
from collections import defaultdict
from hashlib import blake2b

from policy_service.rules.outcomes import Outcome, Outcomes
from policy_service.rules.state import AccountState
from policy_service.rules.totals import REPEATS
from policy_service.rules.windows import DAY_S

_TIDY_EVERY = 10_000


class Column:
    """A number for each `seq`, which is 0 until it is set."""

    def __init__(self, type_code: str = "q") -> None:
        self._numbers = array(type_code)

    def __getitem__(self, seq: int) -> int:
        return self._numbers[seq] if 0 <= seq < len(self._numbers) else 0

    def __setitem__(self, seq: int, number: int) -> None:
        numbers = self._numbers
        if seq >= len(numbers):
            numbers.frombytes(bytes((seq - len(numbers) + 1024) * numbers.itemsize))
        numbers[seq] = number


class PackedOutcomes(Outcomes):
    """Read it through `of`. As a mapping it stays empty."""

    def __init__(self) -> None:
        super().__init__()
        self._released = Column()
        """One more than the micros, so that 0 means none."""
        self._settled = Column()
        """The report's `seq`, which is negative if the allow was not paid."""

    def of(self, seq: int) -> Outcome:
        released, settled = self._released[seq], self._settled[seq]
        return Outcome(released - 1 if released else None, abs(settled) or None, settled > 0)

    def add(self, name: int, record: Outcome) -> None:
        if record.released_micros is not None:
            self._released[name] = record.released_micros + 1
        if record.settled_seq is not None:
            self._settled[name] = record.settled_seq if record.paid else -record.settled_seq


class SeenTexts:
    """A set of 76-bit fingerprints. They are keyed afresh, so a collision cannot be prepared."""

    def __init__(self) -> None:
        self._key = secrets.token_bytes(16)
        self._sorted: dict[int, array[int]] = defaultdict(lambda: array("Q"))

    def add(self, text: str) -> bool:
        """Returns whether the text is new."""
        digest = blake2b(text.encode(), digest_size=10, salt=self._key).digest()
        start, rest = divmod(int.from_bytes(digest) >> 4, 2**64)
        alike = self._sorted[start]
        place = bisect_left(alike, rest)
        if place < len(alike) and alike[place] == rest:
            return False
        alike.insert(place, rest)
        return True


class Housekeeping:
    """Makes a state forget what only a store, or nothing, would read again."""

    def __init__(self, state: AccountState) -> None:
        self._state = state
        self._entries = self._swept_s = 0

    def after_entry(self) -> None:
        state, self._entries = self._state, self._entries + 1
        if self._entries % _TIDY_EVERY:
            return
        state.forget_changes()
        state.approvals.take_changes()
        # At most once a day of ledger time, since it reads every series.
        if (now_s := state.time_s) >= self._swept_s + DAY_S:
            self._swept_s = now_s
            for scope in [s for s in state.totals if REPEATS in s]:
                if state.totals[scope].is_idle(now_s):
                    del state.totals[scope]
