"""The policies, requests and clock steps that the state machine draws."""

from datetime import UTC, datetime
from decimal import Decimal
from random import Random

from hypothesis import strategies as st

from tests.gate.model import DAY_S

NAMES = ["a", "b"]
HOSTS = ["one.example", "two.example"]
PAYEES = ["0x" + "a" * 40, "0x" + "b" * 40]
USDC = {
    "eip155:8453": "0x833589fcd6edb6e08f4c7c32d4f71b54bda02913",
    "eip155:84532": "0x036cbd53842c5426634e7929541ec2318f3dcf7e",
}

# Hours before the clocks change in New York, forward and back; and before a week and a month end.
STARTS = ["2027-03-13T22:59:30-05:00", "2027-11-06T23:30:00-04:00", "2027-10-31T22:59:30-04:00"]
STEPS_S = [
    1,
    29,
    59,
    60,
    3600,
    7 * 3600,
    DAY_S - 60,
    DAY_S,
    DAY_S + 1,
    33 * DAY_S,
    -1,
    -90,
    -2 * DAY_S,
]
ZONES = [None, None, "America/New_York", "Asia/Kathmandu"]
WINDOWS = ["90s", "2h", "7d", "31d", "day", "week", "month", "lifetime"]
EXPIRIES = [datetime(2027, *day, tzinfo=UTC) for day in [(3, 15, 1), (11, 2, 1), (11, 8, 1)]]


def _amount(rng, *texts):
    return Decimal(rng.choice(texts))


def _limits(rng):
    limits = []
    for _ in range(rng.randint(1, 3)):
        limit = {"window": rng.choice(WINDOWS), "per_domain": rng.random() < 0.5}
        if limit["window"] in ("day", "week", "month"):
            limit["timezone"] = rng.choice(ZONES)
        money = {"max": _amount(rng, "2", "4", "6.5")}
        count = {"max_count": rng.choice([1, 2, 2, 4, 4, 7, 0])}
        limits.append(limit | rng.choice([money, count, money | count]))
    return limits


def random_draft(rng):
    window = rng.choice(["1m", "2h"])
    further = [
        (0.5, "limits", _limits(rng)),
        (0.4, "approval_above", _amount(rng, "0.5", "0.9")),
        (0.5, "approval_ttl_s", rng.choice([60, 2 * DAY_S])),
        (0.3, "repeat_brake", {"count": rng.randint(1, 2), "window": window}),
        (0.2, "denial_brake", {"count": rng.choice([3, 8]), "window": window}),
        (0.15, "expires_at", rng.choice(EXPIRIES)),
        (0.1, "blocked_domains", HOSTS[1:]),
        (0.07, "allowed_payees", PAYEES[:1]),
        (0.07, "allowed_networks", list(USDC)[:1]),
        (0.07, "allowed_assets", list(USDC.values())[:1]),
    ]
    return {
        "per_tx_max": _amount(rng, *["2"] * 12, "1", "1", "0"),
        "daily_max": _amount(rng, *["50", "3", "2.000001", "5"] * 4, "0"),
        "allowed_domains": rng.choice([HOSTS] * 5 + [HOSTS[:1]]),
        "timezone": rng.choice(ZONES),
    } | {name: value for chance, name, value in further if rng.random() < chance}


def random_shared_draft(rng):
    return {
        "daily_max": rng.choice([None, _amount(rng, "4", "7")]),
        "timezone": rng.choice(ZONES),
        "limits": rng.choice([[], _limits(rng), _limits(rng)]),
        "blocked_domains": rng.choice([None] * 5 + [HOSTS[1:]]),
    }


def random_request(rng):
    request = {
        "url": rng.choice([f"https://{host}" for host in HOSTS * 9] + ["http://one.example"]),
        "amount": _amount(rng, "1", "1", "1", "0.5", "0.5", "0.000001", "2", "2.000001"),
        "currency": rng.choice(["USD"] * 19 + ["EUR"]),
        "idempotency_key": rng.choice([None, str(rng.randrange(200))]),
        "terms": None,
    }
    if request["currency"] == "USD" and rng.random() < 0.5:
        network = rng.choice(list(USDC))
        request["terms"] = {"network": network, "asset": USDC[network], "payee": rng.choice(PAYEES)}
    return request


def random_burst(rng):
    return [(rng.choice(NAMES), random_request(rng)) for _ in range(rng.randint(1, 6))]


def _evenly(make):
    """Hypothesis would favour each field's simplest value, and so seldom combine rules."""
    return st.integers(0, 2**32).map(lambda seed: make(Random(seed)))


drafts, shared_drafts, requests, bursts = map(
    _evenly, (random_draft, random_shared_draft, random_request, random_burst)
)
starts, steps_s = st.sampled_from(STARTS), st.sampled_from(STEPS_S)
