"""An account's own figures, for Prometheus. The gate's are on `--metrics-port`."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from policy_service.gate.access import READERS
from policy_service.gate.account import AccountView
from policy_service.gate.operations import Subject
from policy_service.gate.spending.budgets import budget_fields
from policy_service.rules.totals import denial_scope
from policy_service.store import accounts

_OF_AGENTS = {
    "allows": (GaugeMetricFamily, "Allows, less those wholly released."),  # a counter may not fall
    "denials": (CounterMetricFamily, "Signed denials."),
    "spent": (GaugeMetricFamily, "What counts against the daily cap, in major units."),
    "remaining": (GaugeMetricFamily, "What the tightest running cap has left."),
    "stopped": (GaugeMetricFamily, "1 while frozen or revoked."),
}


@Subject("Ledger").read(READERS, "GET /metrics")
def get_metrics(account: AccountView) -> str:
    """The calling key's account, in Prometheus's text format. Every replica says the same."""
    return generate_latest(_Collector(account)).decode()


@dataclass
class _Collector:
    account: AccountView

    def collect(self) -> Iterator[Metric]:
        account, state = self.account, self.account.state
        frozen = state.frozen_seq is not None
        yield CounterMetricFamily("spendgate_ledger_entries", "The ledger's size.", state.size)
        yield GaugeMetricFamily("spendgate_account_frozen", "1 while frozen.", frozen)
        families = {
            name: kind(f"spendgate_agent_{name}", meaning, labels=["agent", "currency"])
            for name, (kind, meaning) in _OF_AGENTS.items()
        }
        for credential_id in accounts.credential_ids(account.tx, account.id, 0, state.size):
            figures = budget_fields(account, state.credentials[credential_id])
            figures["allows"] = state.totals[credential_id].since(0)[1]
            figures["denials"] = state.totals[denial_scope(credential_id)].since(0)[1]
            figures["stopped"] = figures["state"] != "active"
            for name, family in families.items():
                labels = [figures["name"], figures["currency"] or ""]
                family.add_metric(labels, float(figures[name] or 0))
        yield from families.values()
