"""Where the parts of the spending chart go, in percent of its width and height."""

from typing import NamedTuple

from policy_service.gate.views.overview import Spending, Step

# A cap this far above the spend would flatten it to nothing, so it is labelled but not drawn.
_MOST_HEADROOM = 20


class Bar(NamedTuple):
    step: Step
    x: float
    width: float
    height: float


class Chart(NamedTuple):
    bars: list[Bar]
    line: str
    """The points of an SVG polyline."""
    cap_y: float | None
    top_micros: int


def chart_of(spending: Spending) -> Chart:
    steps, cap = spending.steps, spending.daily_cap_micros
    peak = max(max(step.trailing_micros, step.micros) for step in steps)
    if cap is not None and peak and cap > _MOST_HEADROOM * peak:
        cap = None
    top = _round_above(max(peak, cap or 0) or 1_000_000)
    width = 100 / len(steps)
    bars = [
        Bar(
            step,
            round((n + 0.15) * width, 2),
            round(0.7 * width, 2),
            round(100 * step.micros / top, 2),
        )
        for n, step in enumerate(steps)
    ]
    points = (
        f"{(n + 0.5) * width:.2f},{100 - 100 * step.trailing_micros / top:.2f}"
        for n, step in enumerate(steps)
    )
    return Chart(
        bars, " ".join(points), None if cap is None else round(100 - 100 * cap / top, 2), top
    )


def _round_above(micros: int) -> int:
    unit: int = 10 ** max(0, len(str(micros)) - 2)
    return next(
        n * unit for n in (12, 16, 20, 24, 30, 40, 50, 60, 80, 100, 120) if n * unit > 1.04 * micros
    )
