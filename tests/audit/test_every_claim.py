"""Each claim of each kind of entry is altered and signed again. It must fail, or be listed here."""

import random
from functools import reduce
from typing import get_args, get_type_hints

import pytest

from policy_service.audit.findings import Finding
from policy_service.audit.replay import Replay
from policy_service.rules import entries
from policy_service.rules.apply import KINDS
from tests.audit.by_hand import adjustment, adoption
from tests.audit.ledgers import Ledger, without
from tests.formats.rules_1 import CLAIMS

ASKED = "The agent chooses it. Another value stands if the rules give it the same verdict."
CHOSEN = "Its maker chooses it."
NEW = "It names something new."
BESIDE = "Runs and alert destinations are kept beside the ledger."
REPORTED = "It is the word of an agent, which the gate cannot check."


def free(reason, kinds, claims):
    return {(kind, claim): reason for kind in kinds.split() for claim in claims.split()}


STOPS = "credential_frozen credential_unfrozen credential_revoked"
DATED = " ".join(KINDS.keys() - {"clock_adjusted"})
FREE = {
    **free("No audit shows that the clock was right. `audit watch` does.", DATED, "iat"),
    **free(ASKED, "decision", "amount currency domain scheme port url_sha256 idempotency_key"),
    **free(ASKED, "decision", "x402 x402.version x402.scheme x402.network x402.asset"),
    **free(ASKED, "decision", "x402.atomic_amount x402.pay_to x402.valid_for_s"),
    **free("It may be early, by as much as the clock is behind.", "decision", "exp"),
    **free("After a stop, only the clock tells whether an allow ran out.", "decision", "expired"),
    **free(NEW, "ledger_opened", "iss account"),
    **free("A ledger may begin under any known rules.", "ledger_opened", "rules"),
    **free(NEW, "ledger_restored", "iss public_key"),
    **free(NEW, "signing_key_rotated", "public_key"),
    **free(NEW, "credential_issued", "credential_id name"),
    **free(NEW, "key_issued", "key_id"),
    **free(CHOSEN, "key_issued", "role credential_id replaces"),
    **free(CHOSEN, "key_revoked", "key_id"),
    **free(CHOSEN, f"{STOPS} policy_set", "credential_id"),
    **free(CHOSEN, "policy_set account_policy_set", "policy"),
    **free(CHOSEN, "asset_set", "network asset currency decimals testnet"),
    **free(CHOSEN, "spend_released lease_granted", "amount"),
    **free(CHOSEN, "text_erased", "of"),
    **free(BESIDE, "run_paused run_resumed run_stopped", "credential_id run_id"),
    **free(BESIDE, "lease_granted model_cost_reported", "run_id"),
    **free(BESIDE, "alert_destination_added alert_destination_removed", "destination_id"),
    **free(REPORTED, "settlement_reported", "success transaction"),
    **free("An agent may report on any of its allows.", "settlement_reported", "of"),
    **free(REPORTED, "lease_closed", "used"),
    **free(REPORTED, "model_cost_reported", "amount"),
    **free("These denials left no receipt.", "denials_counted", "credential_id count"),
}
# Any text will do for these, since no rule reads them.
FORMLESS = {("ledger_opened", "iss"), ("ledger_opened", "account"), ("ledger_restored", "iss")}
FORMLESS |= {("credential_issued", "name")}


def under_rules_2():
    last, lease = CLAIMS[-1], next(c for c in reversed(CLAIMS) if c["kind"] == "lease_granted")
    cost = without(lease, "calendar", "iat") | {"kind": "model_cost_reported"}
    envelope = {name: last[name] for name in ("v", "iss", "iat")}
    more = [adoption(), cost, adjustment(last["iat"] - 600, 600)]
    return [envelope | claims | {"seq": seq} for seq, claims in enumerate(more, len(CLAIMS))]


LEDGER = Ledger.signed(CLAIMS + under_rules_2())
SAMPLES = [LEDGER.claims(seq) for seq in range(len(LEDGER))] + [LEDGER.claims(0) | {"rules": 2}]


def every_claim():
    for schema in get_args(entries.Entry):
        names = list(hints := get_type_hints(schema))
        if schema is entries.Decision:
            names += [f"x402.{name}" for name in get_type_hints(entries.Terms)]
            names += [f"token.{name}" for name in get_type_hints(entries.Token)]
        for kind in get_args(hints["kind"]):
            yield from ((kind, n) for n in names if n != "rule" or kind == "credential_frozen")


def value_at(claims, path):
    return reduce(lambda within, name: within and within.get(name), path.split("."), claims)


def changed(claims, path, value):
    """None leaves the claim out."""
    name, _, inner = path.partition(".")
    value = changed(claims[name], inner, value) if inner else value
    return without(claims, name) if value is None else claims | {name: value}


def other_values(claims, path, chance):
    """One that the claim has in another entry, one that is close to its own, and none at all."""
    value = value_at(claims, path)
    if path in ("kind", "by"):  # many entries would be as good with another real one
        return ["key_stranger", None]
    others = [each for sample in SAMPLES if (each := value_at(sample, path)) not in (None, value)]
    near = []
    if isinstance(value, bool):
        near = [not value]
    elif isinstance(value, int):
        near = [value + 1, value - 1]
    elif isinstance(value, str):
        near = [value[:-1] + ("1" if value[-1] != "1" else "2")]
    return [*chance.sample(others, min(1, len(others))), *near, None]


def passes(claims, seq):
    last = LEDGER.signers[seq].sign({"kind": None} | claims)
    try:
        list(Replay(LEDGER.trusted).entries([*map(str.encode, LEDGER.entries[:seq]), last]))
    except Finding as finding:
        assert finding.seq in (seq, None), finding
        return finding.seq is None  # then only a brake's freeze is still to come
    return True


def test_the_schemas_and_the_declarations_have_the_same_kinds():
    assert {kind for kind, _ in every_claim()} == KINDS.keys()
    assert FREE.keys() <= set(every_claim())


@pytest.mark.parametrize("kind", KINDS)
def test_an_altered_claim_fails_unless_it_is_free(kind, monkeypatch):
    # Every signature here is genuine, and checking them would take most of the time.
    monkeypatch.setattr("policy_service.audit.signatures._first_forged", lambda *_: None)
    chance = random.Random(kind)
    for path in [path for each, path in every_claim() if each == kind]:
        samples = [c for c in SAMPLES if c["kind"] == kind and value_at(c, path) is not None]
        assert samples, f"no entry has {path}"
        claims = chance.choice(samples)
        if (kind, path) not in FREE:
            values = other_values(claims, path, chance)
        else:  # it must still be well formed
            value = value_at(claims, path)
            values = (
                [] if (kind, path) in FORMLESS else [-1 if type(value) is int else f"{value}\n"]
            )
        for value in values:
            assert not passes(changed(claims, path, value), claims["seq"]), (path, value)
    assert passes(claims, claims["seq"])
