"""Fitting a call's worst case into what a run has left. Nothing here waits or changes state."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from spendgate_supervisor.gateway.calls import Call
from spendgate_supervisor.gateway.prices import Rates

UNLIMITED = Decimal("Infinity")

_SMALL_MODELS = re.compile(r"gpt-3\.5|gpt-4($|-)|gpt-4o-2024-05-13")


class Use(NamedTuple):
    """Each field is named as its limit is, after `max_`."""

    cost_usd: Decimal = Decimal(0)
    total_tokens: Decimal = Decimal(0)
    input_tokens: Decimal = Decimal(0)
    output_tokens: Decimal = Decimal(0)

    @classmethod
    def of(cls, input_tokens: int, output_tokens: int, cost_usd: Decimal | None) -> "Use":
        tokens = map(Decimal, (input_tokens + output_tokens, input_tokens, output_tokens))
        return cls(cost_usd or Decimal(0), *tokens)

    def less(self, other: "Use") -> "Use":
        return Use(*(mine - theirs for mine, theirs in zip(self, other, strict=True)))

    def beyond(self, room: "Use") -> str | None:
        """The first field that does not fit."""
        pairs = zip(self._fields, self, room, strict=True)
        return next((name for name, wanted, left in pairs if wanted > left), None)


class Plan(NamedTuple):
    reserved: Use
    output_cap: int


def usual_output_cap(model: str) -> int:
    """A cap above a model's own maximum would be refused by the provider."""
    return 4096 if _SMALL_MODELS.match(model) else 16_384


@dataclass(frozen=True)
class WorstCase:
    call: Call
    rates: Rates | None
    least_input_tokens: int
    """Under the most only where the run allows an overshoot."""
    most_input_tokens: int
    most_output_cap: int

    def _use(self, input_tokens: int, output_cap: int) -> Use:
        output_tokens, rates = output_cap * self.call.choices, self.rates
        cost_usd = rates and input_tokens * rates.input + output_tokens * rates.output
        return Use.of(input_tokens, output_tokens, cost_usd or None)

    def full(self) -> Plan:
        return Plan(self._use(self.most_input_tokens, self.most_output_cap), self.most_output_cap)

    def least(self) -> Use:
        """Without room for this, the call is refused. A cap of its own is never lowered."""
        cap = self.call.output_cap
        if cap is None:
            cap = min(16 if self.call.api == "responses" else 1, self.most_output_cap)
        return self._use(self.least_input_tokens, cap)

    def within(self, room: Use) -> Plan:
        """The most that fits into a room which holds `least`."""
        cap = self.most_output_cap
        if self.call.output_cap is None:
            left = room.less(self._use(self.least_input_tokens, 0))
            per_token = self._use(0, 1)
            fitting = [spare / each for spare, each in zip(left, per_token, strict=True) if each]
            cap = int(min(Decimal(cap), *fitting))
        return Plan(Use(*map(min, self._use(self.most_input_tokens, cap), room)), cap)
