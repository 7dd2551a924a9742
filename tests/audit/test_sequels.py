"""Entries that go back to an earlier one: repeats, settlements, releases and closes."""

import pytest

from tests.audit.by_hand import (
    AGENT,
    NOON_S,
    OWNER,
    POLICY,
    allow,
    deny,
    lease,
    opened,
    paying,
    release,
    settlement,
)
from tests.audit.ledgers import assert_last_fails

FIRST = 5
KEYED = allow(idempotency_key="k")
REFUSED = deny("currency_mismatch", currency="EUR", idempotency_key="k")
STOPPED = [OWNER | {"kind": "account_frozen"}, OWNER | {"kind": "account_unfrozen"}]
OTHER = {"by": "key_other", "credential_id": "cred_other"}
OTHER_AGENT = [
    OTHER | OWNER | {"kind": "credential_issued", "name": "other"},
    OTHER | OWNER | {"kind": "key_issued", "key_id": "key_other", "role": "agent"},
    OTHER | OWNER | {"kind": "policy_set", "version": 1, "policy": POLICY},
]


def repeat(**claims):
    return deny("receipt_expired", **{"idempotency_key": "k", "repeats": FIRST} | claims)


def closing(**claims):
    facts = {"of": FIRST, "used": "0.00", "leased_amount": "1.00", "leased_at": NOON_S}
    return AGENT | {"kind": "lease_closed"} | facts | claims


LATE = repeat(iat=NOON_S + 60, expired=True)
HONEST = {
    "a key of another credential": [KEYED, *OTHER_AGENT, KEYED | OTHER],
    "a repeat that is late": [KEYED, LATE],
    "a repeat after a release": [KEYED, release(FIRST), repeat(expired=True)],
    "a repeat after a stop": [KEYED, *STOPPED, repeat()],
    "a success after a failure": [allow(), settlement(FIRST, False), settlement(FIRST)],
    "a release after a failure": [allow(), settlement(FIRST, False), release(FIRST)],
    "a success after a release": [allow(), release(FIRST), settlement(FIRST)],
    "the rest of upto": [allow(**paying("upto")), settlement(FIRST), release(FIRST, "0.50")],
    "a lease that was overspent": [lease(), closing(used="2.00")],
}
FORGED = {
    "a key allowed twice": ([KEYED, KEYED], "answered before"),
    "a denied key allowed": ([REFUSED, KEYED], "answered before"),
    "an allowed key denied": ([KEYED, REFUSED], "answered before"),
    "a key allowed after its repeat": (
        [KEYED, LATE, KEYED | {"iat": NOON_S + 60, "exp": NOON_S + 120}],
        "answered before",
    ),
    "a repeat of entry 0": ([KEYED, LATE | {"repeats": 0}], "not an allow"),
    "a repeat of no entry": ([KEYED, LATE | {"repeats": -1}], "not an allow"),
    "a repeat of a deny": ([REFUSED, LATE | {"currency": "EUR"}], "not an allow"),
    "a repeat of another key": ([KEYED, LATE | {"idempotency_key": "j"}], "not an allow"),
    "a repeat of another price": ([KEYED, LATE | {"amount": "0.50"}], "not an allow"),
    "a repeat by another agent": ([KEYED, *OTHER_AGENT, LATE | OTHER], "not an allow"),
    "a second repeat": ([KEYED, LATE, LATE], "repeated already"),
    "a repeat of what stands": ([KEYED, repeat()], "still stood"),
    "a repeat that is early": ([KEYED, LATE | {"iat": NOON_S + 59}], "neither"),
    "a release that is not told": ([KEYED, release(FIRST), *STOPPED, repeat()], "was released"),
    "a paid allow released": ([allow(), settlement(FIRST), release(FIRST)], "paid"),
    "part of exact": ([allow(**paying()), settlement(FIRST), release(FIRST, "0.50")], "paid"),
    "all of upto": ([allow(**paying("upto")), settlement(FIRST), release(FIRST)], "paid"),
    "a lease released": ([lease(), release(FIRST)], "not the allow"),
    "a deny settled": ([REFUSED, settlement(FIRST)], "not an allow"),
    "a lease settled": ([lease(), settlement(FIRST)], "not an allow"),
    "a later allow settled": ([settlement(FIRST + 1)], "not an allow"),
    "another's allow settled": ([allow(), *OTHER_AGENT, settlement(FIRST) | OTHER], "not an allow"),
    "a success taken back": ([allow(), settlement(FIRST), settlement(FIRST, False)], "stands"),
    "a second failure": ([allow(), *[settlement(FIRST, False)] * 2], "stands"),
    "an allow closed": ([allow(), closing()], "not the lease"),
    "another's lease closed": ([lease(), *OTHER_AGENT, closing() | OTHER], "not the lease"),
    "a spent lease closed again": ([lease(), closing(used="1.00"), closing()], "closed already"),
}


@pytest.mark.parametrize("rules", [1, 2])
@pytest.mark.parametrize("story", HONEST)
def test_what_a_gate_may_write(story, rules):
    ledger = opened(rules).then(*HONEST[story])
    assert ledger.verify().checkpoint.size == len(ledger)


@pytest.mark.parametrize("rules", [1, 2])
@pytest.mark.parametrize("story", FORGED)
def test_what_no_gate_writes(story, rules):
    entries, words = FORGED[story]
    assert_last_fails(opened(rules).then(*entries), 5, words)
