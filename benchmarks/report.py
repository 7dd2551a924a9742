"""Printing figures, each beside its target."""


class Report:
    def __init__(self) -> None:
        self.missed = 0

    def figure(self, label: str, text: str) -> None:
        print(f"  {label:<58}{text}", flush=True)

    def at_least(self, label: str, value: float, target: float, unit: str) -> None:
        self._judge(label, value, unit, f"at least {target:,g}", value >= target)

    def at_most(self, label: str, value: float, target: float, unit: str) -> None:
        self._judge(label, value, unit, f"at most {target:,g}", value <= target)

    def _judge(self, label: str, value: float, unit: str, target: str, met: bool) -> None:
        self.missed += not met
        shown = f"{value:,.0f}{unit}" if abs(value) >= 100 else f"{value:.2f}{unit}"
        self.figure(label, f"{shown:<12} target {target}{unit}: {'met' if met else 'MISSED'}")
