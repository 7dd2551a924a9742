"""The verdicts of rules 1 stand in every later version, and between them they use every rule."""

import pytest

from tests.audit.ledgers import Ledger, without
from tests.cli.running import invoke
from tests.formats.rules_1 import ANSWERS, CLAIMS, DECISIONS, ENTRIES, KEY_SET, unpack

CODES = {
    *("account_frozen", "credential_frozen", "credential_revoked", "no_policy", "policy_expired"),
    *("currency_mismatch", "domain_not_allowed", "domain_blocked", "insecure_url"),
    *("per_tx_cap_exceeded", "daily_cap_exceeded", "repeat_limit_exceeded", "receipt_expired"),
    *("payee_not_allowed", "network_not_allowed", "asset_not_allowed"),
    *("approval_required", "approval_rejected", "too_many_approvals"),
    *("unknown_asset", "unsupported_scheme", "invalid_terms", "validity_too_long"),
    *(
        f"{account}{domain}{what}_exceeded"
        for account in ("", "account_")
        for domain in ("", "domain_")
        for what in ("limit", "count")
    ),
}
# For each field of a policy, another value that it could have had.
SHARED_FIELDS = {
    "currency": "CHF",
    "daily_max": "1000.125",
    "timezone": "Pacific/Auckland",
    "blocked_domains": ["elsewhere.test"],
    "limits.window": "day",
    "limits.max": "1000.125",
    "limits.max_count": 1000,
    "limits.per_domain": None,
    "limits.timezone": "Pacific/Auckland",
}
FIELDS = {
    "account_policy_set": SHARED_FIELDS,
    "policy_set": SHARED_FIELDS
    | {
        "per_tx_max": "1000.125",
        "allowed_domains": ["*"],
        "allowed_payees": [],
        "allowed_networks": [],
        "allowed_assets": [],
        "max_validity_s": 301,
        "expires_at": "2100-01-01T00:00:00Z",
        "repeat_brake.count": 3,
        "repeat_brake.window": "1h",
        "denial_brake.count": 3,
        "denial_brake.window": "31d",
        "approval_above": "1000.125",
        "approval_ttl_s": 3600,
        "daily_model_cost_max": "0.20",
    },
}


def fields_of(policy):
    for name, value in policy.items():
        if name == "limits" or isinstance(value, dict):
            for part in value if name == "limits" else [value]:
                yield from (f"{name}.{inner}" for inner in part)
        else:
            yield name


def altered(within, field, value):
    """With the field changed wherever it is set. None leaves it out."""
    name, _, inner = field.partition(".")
    if isinstance(within, list):
        return [altered(each, field, value) for each in within]
    if within.get(name) is None:
        return within
    value = altered(within[name], inner, value) if inner else value
    return without(within, name) if value is None else within | {name: value}


def test_its_export_verifies(tmp_path):
    export = unpack(tmp_path, "export.txt") / "export.txt"
    proved = invoke("audit", "verify", export, "--keys", KEY_SET, "--json").json()
    assert proved["size"] == len(ENTRIES)
    assert Ledger.signed(CLAIMS).verify().denies == proved["denies"]


def test_it_has_every_reason_code_and_kind_of_entry():
    assert {code for decision in DECISIONS for code in decision["reasons"]} == CODES
    assert "model_cap_exceeded" in [call["reply"].get("code") for call in ANSWERS["next_steps"]]
    assert len({claims["kind"] for claims in CLAIMS}) == 29


def test_it_allows_in_several_currencies_periods_and_versions_of_x402():
    allows = [decision for decision in DECISIONS if decision["decision"] == "allow"]
    assert {allow["currency"] for allow in allows} == {"USD", "EUR", "JPY", "KWD"}
    assert {allow["x402"]["version"] for allow in allows if "x402" in allow} == {1, 2}
    periods = {name.split()[0] for allow in allows for name in allow.get("calendar", ())}
    assert periods == {"day", "week", "month"}


@pytest.mark.parametrize("kind", FIELDS)
def test_the_table_of_fields_leaves_none_out(kind):
    policies = [claims["policy"] for claims in CLAIMS if claims["kind"] == kind]
    assert {field for policy in policies for field in fields_of(policy)} == FIELDS[kind].keys()


@pytest.mark.parametrize(("kind", "field"), [(k, field) for k in FIELDS for field in FIELDS[k]])
def test_each_field_of_a_policy_decides_something(kind, field):
    every = [
        altered(claims, f"policy.{field}", FIELDS[kind][field])
        if claims["kind"] == kind
        else claims
        for claims in CLAIMS
    ]
    check, seq, detail = Ledger.signed(every).fault()
    assert check == 5, detail
    assert CLAIMS[seq]["kind"] in ("decision", "lease_granted", "credential_frozen"), detail
