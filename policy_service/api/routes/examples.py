"""The example answers to `authorize_spend`. Tests hold them to what a real gate answers."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from nacl.signing import SigningKey

from policy_service.api.problems import problem_for
from policy_service.gate.engine.signer import Signer
from spendgate.errors import InvalidInput
from spendgate.models import PROBLEM_MEDIA_TYPE
from spendgate.models.spend import receipt_id

_URL = "https://api.example.com/search"
_ORIGIN = "spendgate/7hq2m9x4c1vd8kta"
_NOON_S = 1_780_315_200  # 2026-06-01T12:00:00Z


def add_reply_examples(responses: dict[str, Any]) -> None:
    allow = _reply(5, [], {"exp": _NOON_S + 60})
    allow |= {"remaining": "4.00", "expires_at": "2026-06-01T12:01:00Z"}
    put_examples(responses["200"], {"allow": allow})
    message = "1.00 USD is over what is left of the daily cap: 0.00 USD of 5.00 USD."
    reasons = [{"code": "daily_cap_exceeded", "message": message}]
    deny = _reply(10, reasons, {"retry_at": _NOON_S + 86_460})
    deny |= {"remaining": "0.00", "retry_at": "2026-06-02T12:01:00Z"}
    put_examples(responses["403"], {"deny": deny})
    problem = problem_for(InvalidInput(("amount", "must be more than zero")))
    put_examples(responses["422"], {"problem": json.loads(bytes(problem.body))}, PROBLEM_MEDIA_TYPE)


def put_examples(
    part: dict[str, Any], values: Mapping[str, Any], media_type: str = "application/json"
) -> None:
    part["content"][media_type]["examples"] = {name: {"value": v} for name, v in values.items()}


def _reply(seq: int, reasons: list[dict[str, str]], times: dict[str, int]) -> dict[str, Any]:
    decision = "deny" if reasons else "allow"
    terms = {"amount": "1.00", "currency": "USD", "domain": "api.example.com", "policy_version": 1}
    claims = {
        "v": 1,
        "kind": "decision",
        "iss": _ORIGIN,
        "seq": seq,
        "iat": _NOON_S,
        "by": "key_r2w8n5e0jb6t3fyc",
        "decision": decision,
        "reasons": [reason["code"] for reason in reasons],
        "credential_id": "cred_x48ya9h2s6g1zq7m",
        **terms,
        "url_sha256": sha256(_URL.encode()).hexdigest(),
        "idempotency_key": None,
        **times,
    }
    return {
        "decision": decision,
        "reasons": reasons,
        "receipt": Signer(SigningKey(bytes(32))).sign(claims).decode(),  # a key that no gate has
        "receipt_id": receipt_id(_ORIGIN, seq),
        **terms,
        "remaining": None,
        "retry_at": None,
        "expires_at": None,
        "replayed": False,
    }
