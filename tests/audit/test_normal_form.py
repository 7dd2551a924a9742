"""Claims that the rules would misread, since no gate writes them so."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from policy_service.audit.forms import check_form
from policy_service.policies.domains import normalize_entry
from spendgate.hosts import parse_authority
from tests.audit.by_hand import AGENT, OWNER, POLICY, allow, deny, opened, paying
from tests.audit.ledgers import assert_last_fails, without

BLOCKED_HOSTS = [
    *("BAD.example.com", "bad.example.com.", "bad.example.com ", "bad.example.com\n"),
    *("evil.test/.example.com", "evil.test#.example.com", "a@bad.example.com", "bäd.example.com"),
    *("bad.example.com:443", "*.example.com", ".example.com", "", "a" * 254),
    *("127.1", "127.0.0.01", "0x7f.0.0.1", "2130706433", "127.0.0.0x1", "256.0.0.1"),
    *("::1", "[0::1]", "[::0:1]", "[::0001]", "[0:0:0:0:0:0:0:1]", "[::0.0.0.1]", "[::1%lo]"),
]


@pytest.mark.parametrize(
    "claims",
    [
        *({"domain": host} for host in BLOCKED_HOSTS),
        *({"amount": text} for text in ("0.5", "0.500", "00.50", "1", "0.00", None)),
        *({"port": port} for port in (443, 0, 65536)),
        *({"idempotency_key": key} for key in ("", "é", "k" * 256)),
        {"currency": "usd"},
        {"currency": None},
        {"url_sha256": "A" * 64},
        {"url_sha256": None, "scheme": "http"},
        {"token": paying()["token"]},
        {"expired": True},
        paying() | {"x402": paying()["x402"] | {"version": 3}},
        paying() | {"x402": paying()["x402"] | {"valid_for_s": -1}},
        paying() | {"x402": paying()["x402"] | {"pay_to": "no one"}},
    ],
    ids=lambda claims: ascii(claims)[:60],
)
def test_a_decision_out_of_normal_form(claims):
    assert_last_fails(opened().then(allow(**claims)), 1)


def test_only_an_allow_expires():
    assert_last_fails(opened().then(without(allow(), "exp")), 1, "exp")
    assert_last_fails(opened().then(deny("currency_mismatch", currency="EUR", exp=1)), 1, "exp")


@pytest.mark.parametrize(
    "fields",
    [
        {"weekly_max": "1.00"},
        {"limits": [{"window": "day", "max": "1.00", "per_payee": True}]},
        {"repeat_brake": {"count": 1, "window": "1m", "freeze": True}},
        *({"blocked_domains": [host]} for host in ("BAD.test", "https://a.test", "*.1.2.3.4")),
        *({"allowed_domains": [host]} for host in ("*:80", "a.*.test", "a.test:0", "a.test:65536")),
        {"allowed_domains": ["a.test", "a.test"]},
        {"allowed_payees": ["0x" + "A" * 40]},
        {"allowed_assets": ["US DC"]},
        {"allowed_networks": ["base"]},
        {"allowed_networks": ["eip155:08453"]},
        {"daily_max": "2"},
        {"approval_above": "0.5"},
        {"daily_model_cost_max": "1"},
        {"timezone": "../UTC"},
        {"limits": []},
        {"limits": [{"window": "day"}]},
        {"limits": [{"window": "year", "max": "1.00"}]},
        {"limits": [{"window": "32d", "max": "1.00"}]},
        {"limits": [{"window": "7d", "max": "1.0"}]},
        {"limits": [{"window": "7d", "max_count": -1}]},
        {"limits": [{"window": "7d", "max": "1.00", "timezone": "UTC"}]},
        {"denial_brake": {"count": 0, "window": "1m"}},
        {"denial_brake": {"count": 1, "window": "day"}},
        {"expires_at": "2030-01-01T00:00:00"},
        {"expires_at": "2030-13-01T00:00:00Z"},
        {"approval_ttl_s": 0},
        {"max_validity_s": -1},
    ],
    ids=str,
)
def test_a_policy_out_of_normal_form_or_with_an_unknown_rule(fields):
    assert_last_fails(opened(**fields), 1)


def test_a_policy_without_a_daily_cap_or_an_accounts_with_an_agents_rule():
    uncapped = {"kind": "policy_set", "version": 2, "policy": without(POLICY, "daily_max")}
    assert_last_fails(opened().then(AGENT | OWNER | uncapped), 1, "daily_max")
    shared = {"kind": "account_policy_set", "version": 1}
    shared["policy"] = {"currency": "USD", "per_tx_max": "1.00"}
    assert_last_fails(opened().then(OWNER | shared), 1, "per_tx_max")


LABELS = st.sampled_from(
    ["a", "B_", "-", "0", "1", "08", "255", "256", "0x", "0x1f", "0xg", "ü", ""]
)
GROUPS = st.lists(st.sampled_from(["0", "0", "1", "10", "ffff", "0A0"]), min_size=8, max_size=8)
HOSTS = st.one_of(
    st.lists(LABELS, min_size=1, max_size=5).map(".".join),
    st.ip_addresses(v=4).map(str),
    GROUPS.map(lambda groups: f"[{':'.join(groups)}]"),
)


@given(HOSTS, st.sampled_from(["", "http://", "*."]), st.sampled_from(["", ":443", ":65535"]))
def test_every_host_that_a_gate_writes_is_in_normal_form(host, prefix, port):
    try:
        listed = normalize_entry(prefix + host + port)
    except ValueError:
        assume(False)
    check_form(allow(domain=parse_authority(host)[0]))
    check_form({"kind": "policy_set", "policy": POLICY | {"blocked_domains": [listed]}})
