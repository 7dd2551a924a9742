"""This process's figures, for its operator. None names an account, an agent or an amount."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)


def _counter(name: str, meaning: str) -> Counter:
    return Counter(f"spendgate_{name}", meaning, registry=REGISTRY)


OVERLOADED = _counter("overloaded", "Requests refused because too many were waiting.")
FAILED_TRANSACTIONS = _counter("failed_transactions", "Transactions that were not confirmed.")
UNKNOWN_KEYS = _counter("unknown_keys", "Requests with an unknown or revoked key.")
FAILED_ALERTS = _counter("failed_alert_attempts", "Attempts to deliver an alert that failed.")
WAITING = Gauge("spendgate_waiting_decisions", "Decisions in the queue.", registry=REGISTRY)

_ENTRIES = _counter("entries", "Ledger entries committed.")
_COMMITS = Histogram(
    "spendgate_commit_seconds",
    "From the start of a batch's transaction until it was durable.",
    buckets=(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3),
    registry=REGISTRY,
)


def count_commit(entries: int, seconds: float) -> None:
    _ENTRIES.inc(entries)
    _COMMITS.observe(seconds)
