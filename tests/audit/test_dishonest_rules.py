"""Signed, well-formed ledgers that break the optional rules."""

import pytest

from tests.audit.ledgers import assert_last_fails, by_owner, without


@pytest.fixture
def allow(honest):
    return honest.last(decision="allow", amount="1.00")


def under(honest, allow, **rules):
    """The ledger with these rules added to the policy, and the allow as it would then read."""
    policy = honest.last(kind="policy_set", credential_id=allow["credential_id"])
    changed = policy | {"version": 2, "policy": policy["policy"] | rules}
    return honest.then(changed), allow | {"policy_version": 2}


@pytest.mark.parametrize(
    ("rules", "code"),
    [
        ({"limits": [{"window": "7d", "max": "3.00"}]}, "limit_exceeded"),
        ({"allowed_payees": []}, "payee_not_allowed"),
        ({"expires_at": "2001-01-01T00:00:00Z"}, "policy_expired"),
        ({"approval_above": "0.50"}, "approval_required"),
    ],
)
def test_an_allow_against_a_rule(honest, allow, rules, code):
    ledger, allow = under(honest, allow, **rules)
    assert_last_fails(ledger.then(allow), 5, code)


def test_an_allow_over_the_accounts_cap(honest, allow):
    policy = {"currency": "USD", "daily_max": "1.00"}
    ledger = honest.then(by_owner(honest, "account_policy_set", version=1, policy=policy))
    assert_last_fails(ledger.then(allow), 5, "account's policy")
    assert_last_fails(ledger.then(allow | {"account_policy_version": 1}), 5, "account_limit")


def test_an_approval_that_nobody_asked_for(honest, allow):
    answer = {"credential_id": allow["credential_id"], "approval_id": "appr_0_5", "purchase": "0"}
    assert_last_fails(honest.then(by_owner(honest, "approval_granted", **answer)), 4, "no request")


def test_releases_that_make_budget_from_nothing(honest, allow):
    facts = {name: allow[name] for name in ("credential_id", "amount", "currency", "domain")}
    facts |= {"of": allow["seq"], "allowed_amount": "1.00", "allowed_at": allow["iat"]}
    release = by_owner(honest, "spend_released", **facts)
    assert honest.then(release, allow, allow, allow).verify().allows == 8
    assert_last_fails(honest.then(release, release), 5, "released already")
    assert_last_fails(honest.then(release | {"amount": "1.01"}), 5, "no more")
    assert_last_fails(honest.then(release | {"by": allow["by"]}), 4)
    for changed in ({"allowed_amount": "9.00"}, {"of": 0}, {"of": 10**6}, {"domain": "x.example"}):
        assert_last_fails(honest.then(release | changed), 5, "not the allow")


def test_a_brake_that_is_ignored_or_invented(honest, allow):
    ledger, allow = under(honest, allow, denial_brake={"count": 1, "window": "1m"})
    deny = without(allow, "exp") | {"decision": "deny", "reasons": ["currency_mismatch"]}
    deny["currency"] = "EUR"
    freeze = {"kind": "credential_frozen", "by": "gate", "rule": "denial_brake"}
    freeze["credential_id"] = allow["credential_id"]
    ledger.then(deny, freeze).verify()
    assert_last_fails(ledger.then(deny, allow), 5, "should have frozen")
    assert_last_fails(ledger.then(freeze), 5, "no brake")


@pytest.mark.parametrize("old_shift_s", [(0, 3600), (3600, 3600), (-3600, -3600)])
def test_an_update_of_time_zone_data_is_not_a_fault(honest, allow, old_shift_s):
    ledger, allow = under(honest, allow, timezone="Europe/London")
    start_s = allow["iat"] - 12 * 3600
    now_s = [start_s, start_s + 86400]
    old_s = [bound_s + shift_s for bound_s, shift_s in zip(now_s, old_shift_s, strict=True)]
    old, new = (allow | {"calendar": {"day Europe/London": each}} for each in (old_s, now_s))
    assert ledger.then(old, new).verify().allows == 7
    if old_shift_s[0]:
        assert_last_fails(ledger.then(new, old), 5, "impossible")
    else:
        assert ledger.then(new, old).verify().allows == 7


def test_leases_past_the_model_cap_or_closed_twice(honest, allow):
    ledger, _ = under(honest, allow, daily_model_cost_max="1.00")
    ours = {name: allow[name] for name in ("by", "credential_id")}
    lease = ours | {"kind": "lease_granted", "run_id": "run_1", "amount": "1.00"}
    ledger = ledger.then(lease)
    close = ours | {"kind": "lease_closed", "of": len(ledger) - 1, "used": "0.00"}
    close |= {"leased_amount": "1.00", "leased_at": ledger.claims(-1)["iat"]}
    ledger.then(close, lease).verify()
    assert_last_fails(ledger.then(lease), 5, "model_cap_exceeded")
    assert_last_fails(ledger.then(close, close), 5, "closed already")
