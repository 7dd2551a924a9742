"""All that clients sent and saw. Times are on the suite's monotonic clock."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from tests.faults.clock import Reading


@dataclass(frozen=True)
class Call:
    """One HTTP request. A retry is another call."""

    account: str
    verb: str
    """spend, issue, policy, freeze, unfreeze, revoke, checkpoint or read."""
    credential_id: str | None
    """None stands for the account."""
    sent: Any
    sent_s: float
    ended_s: float
    """Infinite after a time-out, since the gate may act on it yet."""
    status: int | None
    reply: Any
    clock_before: Reading
    clock_after: Reading
    urgent: bool = False
    """A stop that the gate may not refuse, although a fault is under way."""


@dataclass
class History:
    calls: list[Call] = field(default_factory=list)
    statuses: Counter = field(default_factory=Counter)

    def add(self, call):
        self.calls.append(call)
        if call.verb == "spend":
            self.statuses[call.status] += 1

    def decisions(self):
        return self.statuses[200] + self.statuses[403]
