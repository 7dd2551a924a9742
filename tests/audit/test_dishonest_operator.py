"""Well-formed ledgers, signed with the real key, that break the rules."""

import pytest

from policy_service.rules.windows import DAY_S, HOUR_S
from tests.audit.ledgers import assert_last_fails, by_owner, without


@pytest.fixture
def allow(honest):
    return honest.last(decision="allow", amount="1.00")


def test_the_allow_that_passes_the_daily_cap(honest, allow):
    assert honest.then(allow, allow).verify().allows == 7
    assert_last_fails(honest.then(allow, allow, allow | {"amount": "0.000001"}), 5, "daily_cap")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"amount": "1.000001"}, "per_tx_cap_exceeded"),
        ({"domain": "other.example.com"}, "domain_not_allowed"),
        ({"scheme": "http"}, "insecure_url"),
        ({"currency": "EUR"}, "currency_mismatch"),
        ({"policy_version": 2}, "version"),
        ({"repeats": 5, "idempotency_key": "k"}, "receipt_expired"),
        ({"exp": 2**36}, "expire"),
        ({"calendar": {}}, "other periods"),
    ],
)
def test_a_decision_against_the_policy(honest, allow, changes, words):
    assert_last_fails(honest.then(allow | changes), 5, words)


def test_a_deny_of_what_the_policy_allows(honest, allow):
    deny = without(allow, "exp") | {"decision": "deny"}
    assert_last_fails(honest.then(deny), 5, "denies what the rules allow")


@pytest.mark.parametrize(
    "changes",
    [
        *({"amount": text} for text in ("-1.00", "0.0000001", "1e-2", "0_1", " 1", "1\n", 1)),
        {"decision": "Allow"},
        {"v": 2},
        {"refund": True},
    ],
    ids=str,
)
def test_claims_that_the_format_does_not_have(honest, allow, changes):
    assert_last_fails(honest.then(allow | changes), 1)


@pytest.mark.parametrize("stop", ["account_frozen", "credential_frozen", "credential_revoked"])
def test_an_allow_after_a_stop(honest, allow, stop):
    subject = {} if stop == "account_frozen" else {"credential_id": allow["credential_id"]}
    assert_last_fails(honest.then(by_owner(honest, stop, **subject), allow), 5, stop)


def test_entries_by_keys_that_may_not_make_them(honest, allow):
    policy = honest.last(kind="policy_set", credential_id=allow["credential_id"]) | {"version": 2}
    issued_again = honest.last(kind="credential_issued", credential_id=allow["credential_id"])
    for entries in (
        [policy | {"by": allow["by"]}],
        [policy | {"by": "operator"}],
        [{"kind": "account_unfrozen", "by": allow["by"]}],
        [allow | {"by": honest.claims(-1)["by"]}],
        [by_owner(honest, "key_revoked", key_id=allow["by"]), allow],
        [issued_again],
    ):
        assert_last_fails(honest.then(*entries), 4)


def test_time_cannot_go_back(honest, allow):
    assert_last_fails(honest.then(allow | {"iat": allow["iat"] - 1}), 3)


def test_x402_terms_valued_too_low(honest):
    paid = honest.last(decision="allow", amount="0.01")
    dear = paid | {"x402": paid["x402"] | {"atomic_amount": "10000000000"}}
    assert_last_fails(honest.then(dear), 5, "worth")
    assert_last_fails(honest.then(dear | {"token": paid["token"] | {"decimals": 12}}), 5, "table")
    assert_last_fails(honest.then(without(dear, "token")), 5, "table")
    cheap = {"network": "eip155:8453", "asset": paid["x402"]["asset"].lower(), "decimals": 12}
    revalued = by_owner(honest, "asset_set", **cheap, currency="USD", testnet=False)
    assert_last_fails(honest.then(revalued), 4, "fixed")


def test_an_unlisted_token_is_not_called_proved(honest):
    paid = honest.last(decision="allow", amount="0.01")
    unlisted = paid | {"x402": paid["x402"] | {"asset": "0x" + "2" * 40}}
    assert "1 decisions that value tokens" in honest.then(unlisted).verify().unproved[0]


def test_a_day_that_starts_anew(honest):
    local = honest.claims(-1)
    later = local | {"iat": local["iat"] + HOUR_S, "exp": local["exp"] + HOUR_S}
    assert_last_fails(honest.then(later), 5, "daily_cap_exceeded")
    for bounds_s in ([later["iat"], later["iat"] + DAY_S], [later["iat"], later["iat"] + 60], []):
        assert_last_fails(honest.then(later | {"calendar": {"day UTC": bounds_s}}), 5, "impossible")
