"""The policies, requests and clock steps that the state machine draws."""

from datetime import UTC, datetime
from decimal import Decimal

from hypothesis import strategies as st

from tests.gate.model import DAY_S

HOSTS = ["one.example", "two.example"]
PAYEES = ["0x" + "a" * 40, "0x" + "b" * 40]
USDC = {
    "eip155:8453": "0x833589fcd6edb6e08f4c7c32d4f71b54bda02913",
    "eip155:84532": "0x036cbd53842c5426634e7929541ec2318f3dcf7e",
}

# Hours before the clocks change in New York, forward and back; and before a week and a month end.
starts = st.sampled_from(
    ["2027-03-13T22:59:30-05:00", "2027-11-06T23:30:00-04:00", "2027-10-31T22:59:30-04:00"]
)
steps_s = st.sampled_from(
    [1, 29, 59, 60, 3600, 7 * 3600, DAY_S - 60, DAY_S, DAY_S + 1, 33 * DAY_S, -1, -90, -2 * DAY_S]
)
zones = st.sampled_from([None, None, "America/New_York", "Asia/Kathmandu"])


def amounts(*texts):
    return st.sampled_from([Decimal(text) for text in texts])


@st.composite
def limits(draw):
    limit = {
        "window": draw(
            st.sampled_from(["90s", "2h", "7d", "31d", "day", "week", "month", "lifetime"])
        )
    }
    limit["per_domain"] = draw(st.booleans())
    if limit["window"] in ("day", "week", "month"):
        limit["timezone"] = draw(zones)
    most, count = amounts("2", "4", "6.5"), st.sampled_from([2, 4, 1, 0])
    kinds = [{"max": most}, {"max_count": count}, {"max": most, "max_count": count}]
    return limit | draw(st.one_of(*map(st.fixed_dictionaries, kinds)))


def brakes(*counts):
    windows = st.sampled_from(["1m", "2h"])
    return st.fixed_dictionaries({"count": st.sampled_from(counts), "window": windows})


_expiries = [datetime(2027, *day, tzinfo=UTC) for day in [(3, 15, 1), (11, 2, 1), (11, 8, 1)]]
_further_rules = st.one_of(
    *map(
        st.fixed_dictionaries,
        [
            {"limits": st.lists(limits(), min_size=1, max_size=3)},
            {
                "approval_above": amounts("0.5", "1"),
                "approval_ttl_s": st.sampled_from([None, 60, 2 * DAY_S]),
            },
            {"repeat_brake": brakes(1, 2)},
            {"denial_brake": brakes(3, 6)},
            {"expires_at": st.sampled_from(_expiries)},
            {"blocked_domains": st.just(HOSTS[1:])},
            {"allowed_payees": st.just(PAYEES[:1])},
            {"allowed_networks": st.just(list(USDC)[:1])},
            {"allowed_assets": st.just(list(USDC.values())[:1])},
        ],
    )
)


@st.composite
def drafts(draw):
    policy = {
        "per_tx_max": draw(amounts("2", "2", "2", "1", "0")),
        "daily_max": draw(amounts("50", "3", "2.000001", "5", "0")),
        "allowed_domains": draw(st.sampled_from([HOSTS, HOSTS, HOSTS[:1]])),
        "timezone": draw(zones),
    }
    for further in draw(st.lists(_further_rules, max_size=3)):
        policy |= further
    return policy


shared_drafts = st.fixed_dictionaries(
    {
        "daily_max": st.none() | amounts("4", "7"),
        "timezone": zones,
        "limits": st.lists(limits(), max_size=2),
        "blocked_domains": st.sampled_from([None, None, None, HOSTS[1:]]),
    }
)


@st.composite
def requests(draw):
    urls = [f"https://{host}" for host in HOSTS * 5] + ["http://one.example"]
    request = {
        "url": draw(st.sampled_from(urls)),
        "amount": draw(amounts("1", "1", "0.5", "0.000001", "2", "2.000001")),
        "currency": draw(st.sampled_from(["USD"] * 11 + ["EUR"])),
        "idempotency_key": draw(st.none() | st.integers(0, 40).map(str)),
        "terms": None,
    }
    if request["currency"] == "USD" and draw(st.booleans()):
        network, payee = draw(st.sampled_from(list(USDC))), draw(st.sampled_from(PAYEES))
        request["terms"] = {"network": network, "asset": USDC[network], "payee": payee}
    return request
