"""The writer's figures, for its operator. None names an account, an agent or an amount."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

_MEANINGS = {
    "entries": "Ledger entries committed.",
    "overloaded": "Requests refused because too many were waiting.",
    "failed_transactions": "Transactions that were not confirmed.",
    "unknown_keys": "Requests with an unknown or revoked key.",
    "failed_alert_attempts": "Attempts to deliver an alert that failed.",
}
COUNTERS = {
    name: Counter(f"spendgate_{name}", meaning, registry=REGISTRY)
    for name, meaning in _MEANINGS.items()
}
WAITING = Gauge("spendgate_waiting_decisions", "Decisions in the queue.", registry=REGISTRY)

_COMMITS = Histogram(
    "spendgate_commit_seconds",
    "From the start of a batch's transaction until it was durable.",
    buckets=(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3),
    registry=REGISTRY,
)


def count_commit(entries: int, seconds: float) -> None:
    COUNTERS["entries"].inc(entries)
    _COMMITS.observe(seconds)
