"""Small ledgers that no gate wrote, under either version of the rules."""

from tests.audit.ledgers import Ledger

NOON_S = 1_800_014_400
AGENT = {"by": "key_agent", "credential_id": "cred_shopper"}
OWNER = {"by": "key_owner"}
POLICY = {
    "currency": "USD",
    "per_tx_max": "1.00",
    "daily_max": "2.00",
    "allowed_domains": ["*.example.com", "*"],
    "blocked_domains": ["bad.example.com", "127.0.0.1", "[::1]"],
}
_QUESTION = AGENT | {
    "kind": "decision",
    "amount": "1.00",
    "currency": "USD",
    "domain": "api.example.com",
    "url_sha256": "0" * 64,
    "policy_version": 1,
    "idempotency_key": None,
}


def opened(rules=2, **policy):
    """An account with one agent under POLICY, with these fields changed."""
    opening = {"kind": "ledger_opened", "by": "operator", "account": "acme", "public_key": ""}
    opening |= {"v": 1, "iss": "spendgate/test", "seq": 0, "iat": NOON_S}
    return Ledger.signed([opening | ({"rules": rules} if rules > 1 else {})]).then(
        {"kind": "key_issued", "by": "operator", "key_id": "key_owner", "role": "owner"},
        AGENT | OWNER | {"kind": "credential_issued", "name": "shopper"},
        AGENT | OWNER | {"kind": "key_issued", "key_id": "key_agent", "role": "agent"},
        AGENT | OWNER | {"kind": "policy_set", "version": 1, "policy": POLICY | policy},
    )


def allow(iat=NOON_S, **claims):
    return _QUESTION | {"decision": "allow", "reasons": [], "iat": iat, "exp": iat + 60} | claims


def deny(*reasons, iat=NOON_S, **claims):
    return _QUESTION | {"decision": "deny", "reasons": list(reasons), "iat": iat} | claims


def paying(scheme="exact"):
    """The claims of x402 terms for a dollar."""
    terms = {"version": 2, "scheme": scheme, "network": "eip155:8453", "atomic_amount": "1000000"}
    terms |= {"asset": "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913", "pay_to": "0x" + "1" * 40}
    token = {"network": "eip155:8453", "decimals": 6, "testnet": False}
    return {"x402": terms | {"valid_for_s": 300}, "token": token}


def release(of, amount="1.00", **claims):
    facts = {"currency": "USD", "domain": "api.example.com", "allowed_amount": "1.00"}
    facts |= {"kind": "spend_released", "of": of, "amount": amount, "allowed_at": NOON_S}
    return AGENT | OWNER | facts | claims


def settlement(of, success=True):
    report = {"kind": "settlement_reported", "of": of, "success": success, "transaction": None}
    return AGENT | report


def lease(**claims):
    return AGENT | {"kind": "lease_granted", "run_id": "run_1", "amount": "1.00"} | claims


def adjustment(iat, offset_s):
    return {"kind": "clock_adjusted", "by": "gate", "iat": iat, "offset_s": offset_s}


def adoption(rules=2):
    return {"kind": "rules_adopted", "by": "gate", "rules": rules}
