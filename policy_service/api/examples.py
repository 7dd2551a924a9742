"""The examples of the OpenAPI document. Tests hold them to what a real gate takes and answers."""

import json
from hashlib import sha256
from typing import Any

from nacl.signing import SigningKey

from policy_service.api.problems import problem_for
from policy_service.gate.signer import Signer
from spendgate.errors import InvalidInput
from spendgate.models import PROBLEM_MEDIA_TYPE
from spendgate.models.spend import receipt_id

_URL = "https://api.example.com/search"
_ORIGIN = "spendgate/7hq2m9x4c1vd8kta"
_NOON_S = 1_780_315_200  # 2026-06-01T12:00:00Z

_POLICY = {
    "currency": "USD",
    "per_tx_max_minor": 100,
    "daily_max_minor": 500,
    "allowed_domains": ["api.example.com"],
}
_SHARED_POLICY = {"currency": "USD", "daily_max": "50", "limits": [{"window": "month", "max": 500}]}
_TOKEN = {"network": "eip155:56", "asset": "0x55d398326f99059fF775485246999027B3197955"}
_FREEZE = {"with_a_reason": {"reason": "The agent is looping."}}
_UNFREEZE = {"with_a_reason": {"reason": "The loop is fixed."}}

_REQUESTS: dict[str, dict[str, Any]] = {
    "authorize_spend": {
        "by_url": {"url": _URL, "amount": "1.00", "currency": "USD"},
        "x402": {
            "url": _URL,
            "x402": {
                "version": 2,
                "requirements": {
                    "scheme": "exact",
                    "network": "eip155:84532",
                    "amount": "10000",
                    "asset": "0x036CbD53842c5426634e7929541eC2318f3dCF7e",
                    "payTo": "0x1111111111111111111111111111111111111111",
                    "maxTimeoutSeconds": 300,
                },
            },
        },
        "by_domain_in_cents": {
            "domain": "api.example.com",
            "amount_minor": 25,
            "currency": "USD",
            "memo": "Weather for the Lisbon trip",
            "idempotency_key": "5b0e6f0c-6a3d-4c57-9d0b-2f1f7c8e41aa",
        },
    },
    "issue_agent_credential": {
        "with_a_policy": {"name": "shopper", "policy": _POLICY},
        "without_a_policy": {"name": "shopper"},
    },
    "set_spend_policy": {
        "any_24_hours": _POLICY,
        "with_further_rules": {
            **_POLICY,
            "limits": [{"window": "1h", "max_count": 100, "per_domain": True}],
            "repeat_brake": {"count": 3, "window": "10m"},
            "approval_above": "0.50",
        },
        "calendar_day": {
            "currency": "USD",
            "per_tx_max": "0.005",
            "daily_max": "2.50",
            "allowed_domains": ["*.example.com"],
            "timezone": "Asia/Tokyo",
        },
    },
    "change_spend_policy": {"raise_the_daily_cap": {"daily_max": "10", "expected_version": 1}},
    "check_spend": {"by_url": {"url": _URL, "amount": "1.00", "currency": "USD"}},
    "backtest_spend_policy": {"a_lower_cap": {"change": {"daily_max": "2"}}},
    "set_account_policy": {"a_shared_cap": _SHARED_POLICY},
    "change_account_policy": {"a_shared_cap": _SHARED_POLICY},
    "backtest_account_policy": {"a_shared_cap": {"change": _SHARED_POLICY}},
    "start_run": {"nightly": {"label": "nightly", "remote_control": True}},
    "report_run": {
        "under_way": {"usage": {"model_calls": 12, "input_tokens": 48_000, "cost_usd": "0.31"}},
        "at_a_limit": {"tripped": "guard_max_runtime", "ended": "canceled", "exit_code": 124},
    },
    "take_lease": {"for_a_few_calls": {"at_least": "0.05", "up_to": "0.25"}},
    "close_lease": {"partly_used": {"used": "0.04"}},
    "release_spend": {"part": {"amount": "0.40"}},
    "add_alert_destination": {"a_webhook": {"url": "https://hooks.example.com/spendgate"}},
    "freeze_account": _FREEZE,
    "unfreeze_account": _UNFREEZE,
    "freeze_agent": _FREEZE,
    "unfreeze_agent": _UNFREEZE,
    "revoke_agent": {"with_a_reason": {"reason": "Its key was pasted into a ticket."}},
    "issue_key": {"responder": {"role": "responder", "label": "on-call phone"}},
    "set_asset": {"an_18_decimal_dollar": {**_TOKEN, "currency": "USD", "decimals": 18}},
    "remove_asset": {"by_address": _TOKEN},
    "report_settlement": {
        "settled": {"receipt_id": receipt_id(_ORIGIN, 5), "success": True, "transaction": "0x9c4e"}
    },
    "create_account": {"by_name": {"name": "research"}},
}


def add_examples(document: dict[str, Any]) -> None:
    """Add them to a finished document, since FastAPI would drop their nulls."""
    operations = {
        operation["operationId"]: operation
        for methods in document["paths"].values()
        for operation in methods.values()
    }
    for name, bodies in _REQUESTS.items():
        _put(operations[name]["requestBody"], bodies)
    responses = operations["authorize_spend"]["responses"]
    allow = _reply(5, [], {"exp": _NOON_S + 60})
    allow |= {"remaining": "4.00", "expires_at": "2026-06-01T12:01:00Z"}
    _put(responses["200"], {"allow": allow})
    message = "1.00 USD is over what is left of the daily cap: 0.00 USD of 5.00 USD."
    reasons = [{"code": "daily_cap_exceeded", "message": message}]
    deny = _reply(10, reasons, {"retry_at": _NOON_S + 86_460})
    deny |= {"remaining": "0.00", "retry_at": "2026-06-02T12:01:00Z"}
    _put(responses["403"], {"deny": deny})
    problem = problem_for(InvalidInput(("amount", "must be more than zero")))
    _put(responses["422"], {"problem": json.loads(bytes(problem.body))}, PROBLEM_MEDIA_TYPE)


def _put(
    part: dict[str, Any], values: dict[str, Any], media_type: str = "application/json"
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
