"""An account's own figures, for Prometheus. The process's are on `--metrics-port`."""

from collections.abc import Iterator
from dataclasses import dataclass

from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from policy_service.api.routing import OperationRouter, Through
from policy_service.gate import budgets

router = OperationRouter(tags=["Ledger"])

_OF_AGENTS = {
    "allows": (GaugeMetricFamily, "Allows, less those wholly released."),  # a counter may not fall
    "denials": (CounterMetricFamily, "Signed denials."),
    "spent": (GaugeMetricFamily, "What counts against the daily cap, in major units."),
    "remaining": (GaugeMetricFamily, "What the tightest running cap has left."),
    "stopped": (GaugeMetricFamily, "1 while frozen or revoked."),
}


@dataclass
class _Collector:
    figures: budgets.Figures

    def collect(self) -> Iterator[Metric]:
        figures = self.figures
        yield CounterMetricFamily("spendgate_ledger_entries", "The ledger's size.", figures.entries)
        yield GaugeMetricFamily("spendgate_account_frozen", "1 while frozen.", figures.frozen)
        for name, (kind, meaning) in _OF_AGENTS.items():
            family = kind(f"spendgate_agent_{name}", meaning, labels=["agent", "currency"])
            for agent in figures.agents:
                family.add_metric([agent.name, agent.currency], float(getattr(agent, name)))
            yield family


@router.operation("GET", "/metrics", budgets.get_figures, response_class=PlainTextResponse)
async def get_metrics(door: Through) -> str:
    """The calling key's account, in Prometheus's text format. Every replica says the same."""
    return generate_latest(_Collector(await door.run(budgets.get_figures))).decode()
