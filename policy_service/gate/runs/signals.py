"""Whether a run looks unlike the ones before it."""

from collections.abc import Sequence
from decimal import Decimal

from pydantic import BaseModel

from policy_service.rules.limits import show
from policy_service.store.runs import StoredRun
from spendgate.models import RunUsage
from spendgate.models.run import Signal
from spendgate.money import MICROS_PER_MAJOR, major_to_micros

_LATEST, _FEWEST = 20, 5
_TIMES_USUAL = 3
# Below these, nothing is worth waking anybody for. With no history they are the whole test.
_QUIET_OVERRUN_S, _QUIET_CALLS, _QUIET_MICROS, _QUIET_REPEATS = 60, 60, MICROS_PER_MAJOR, 4


class Figures(BaseModel):
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_micros: int | None = None
    peak_calls: int = 0
    peak_micros: int = 0
    repeats: int = 0
    usual_runtime_s: tuple[int, int] | None = None
    usual_peak_calls: int = 0
    usual_peak_micros: int = 0
    signals: list[Signal] = []
    counted_micros: int | None = None
    """How much of its cost the ledger counts. It is unknown for a run that began under rules 1."""
    open_leases: int = 0
    overrun_micros: int = 0
    """What reports have entered beyond the open leases, and closing them must not enter again."""

    @classmethod
    def after(cls, earlier: Sequence[StoredRun]) -> "Figures":
        """For a new run, given the earlier ones with its label, newest first."""
        completed = [run for run in earlier if run.ending == "completed"][:_LATEST]
        if len(completed) < _FEWEST:
            return cls(counted_micros=0)
        runtimes_s = [run.seen_s - run.started_s for run in completed]
        theirs = [cls.model_validate_json(run.figures) for run in completed]
        return cls(
            counted_micros=0,
            usual_runtime_s=(min(runtimes_s), max(runtimes_s)),
            usual_peak_calls=max(each.peak_calls for each in theirs),
            usual_peak_micros=max(each.peak_micros for each in theirs),
        )

    def take(self, usage: RunUsage) -> None:
        """Reports may arrive out of order, and no figure ever falls."""
        for name in ("model_calls", "input_tokens", "output_tokens", "repeats"):
            setattr(self, name, max(getattr(self, name), getattr(usage, name)))
        if usage.cost_usd is not None:
            self.cost_micros = max(self.cost_micros or 0, _micros(usage.cost_usd))
        self.peak_calls = max(self.peak_calls, usage.calls_last_minute)
        self.peak_micros = max(self.peak_micros, _micros(usage.cost_usd_last_minute))

    def unusual(self, runtime_s: int) -> dict[Signal, str]:
        """Each signal that holds now, in words."""
        found: dict[Signal, str] = {}
        usual_s = self.usual_runtime_s
        if usual_s and runtime_s > max(2 * usual_s[1], usual_s[1] + _QUIET_OVERRUN_S):
            usually = f"{usual_s[0]:,} to {usual_s[1]:,}"
            found["long_runtime"] = f"has run for {runtime_s:,} s, and usually takes {usually}"
        if self.peak_calls > max(_QUIET_CALLS, _TIMES_USUAL * self.usual_peak_calls):
            found["call_rate"] = f"made {self.peak_calls:,} model calls in a minute"
        if self.peak_micros > max(_QUIET_MICROS, _TIMES_USUAL * self.usual_peak_micros):
            found["cost_rate"] = f"spent {show(self.peak_micros, 'USD')} on models in a minute"
        if self.repeats > _QUIET_REPEATS:
            found["repeated_tool_call"] = f"made the same tool call {self.repeats:,} times in a row"
        return found


def _micros(dollars: Decimal | None) -> int:
    return major_to_micros(dollars or Decimal(0), round_up=True)
