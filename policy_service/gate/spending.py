"""An agent's operations: asking to spend, and reading its budget."""

from hashlib import blake2b
from typing import Any

from policy_service.gate.access import AGENT, Lane, sequenced
from policy_service.gate.account import AccountView, AccountWriter
from policy_service.gate.refusals import TooManyDenials, Unprocessable
from policy_service.rules.decide import (
    ALLOW_LIFETIME_S,
    Verdict,
    decide,
    remaining_micros,
    spent_micros,
)
from policy_service.rules.state import Credential
from policy_service.rules.terms import listed_asset, valuation
from policy_service.rules.totals import denial_scope
from policy_service.rules.windows import DAY_S, MINUTE_S, Rolling
from policy_service.store import accounts
from policy_service.store.entries import StoredEntry
from spendgate import jws
from spendgate.models import Budget, SpendReply, SpendRequest
from spendgate.models.spend import Asked, receipt_id, same_purchase
from spendgate.money import format_micros, read_micros

MOST_SIGNED_DENIALS = {Rolling(MINUTE_S): 600, Rolling(DAY_S): 20_000}


def hash_retry(credential_id: str | None, idempotency_key: str | None) -> int | None:
    if idempotency_key is None:
        return None
    digest = blake2b(f"{credential_id} {idempotency_key}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


@sequenced(Lane.DECISION, AGENT)
def authorize_spend(
    account: AccountWriter, request: SpendRequest, asked: Asked, retry_hash: int | None
) -> SpendReply:
    credential = account.own_credential()
    question: Any = {"credential_id": credential.id, **asked.purchase}
    if terms := asked.purchase.get("x402"):
        question |= valuation(terms, listed_asset(account.state, terms))
    if credential.rules is not None and credential.rules.periods:
        question["calendar"] = credential.rules.calendar(account.now_s)

    if retry_hash is not None and (earlier := _earlier_answer(account, request, asked, retry_hash)):
        entry, claims = earlier
        allowed = claims["decision"] == "allow"
        expired = allowed and account.wall_s >= claims["exp"]
        if not allowed or not (expired or account.state.stopped_since(credential, entry.seq)):
            return SpendReply(**reply_fields(entry, claims), replayed=True)
        # The deny below takes the key over, so a key never turns from denied to allowed.
        question["repeats"] = entry.seq
        if expired:
            question["expired"] = True

    verdict = decide(account.state, question, account.now_s)
    claims = {
        "decision": "deny" if verdict.objections else "allow",
        "reasons": [objection.code for objection in verdict.objections],
        **question,
        "policy_version": credential.policy_version,
        "idempotency_key": request.idempotency_key,
    }
    micros = open_until_s = None
    if not verdict.objections:
        claims["exp"] = account.wall_s + ALLOW_LIFETIME_S
        micros, open_until_s = read_micros(claims["amount"]), collectable_until_s(claims)
    else:
        _limit_denials(account, credential, verdict)
        if (retry_at_s := verdict.retry_at_s) is not None:
            claims["retry_at"] = retry_at_s
    entry = account.append(
        "decision",
        claims,
        memo=request.memo,
        path=asked.path,
        retry_hash=retry_hash,
        micros=micros,
        open_until_s=open_until_s,
        remaining=_amount(verdict.remaining_micros, credential),
        messages="\n".join([objection.message for objection in verdict.objections]) or None,
    )
    claims["iss"] = account.state.origin
    return SpendReply(**reply_fields(entry, claims), replayed=False)


def collectable_until_s(allow: dict[str, Any]) -> int:
    """A payment may be signed until the allow expires, and collected for its validity after."""
    return int(allow["exp"] + (allow["x402"]["valid_for_s"] if "x402" in allow else 0))


def _earlier_answer(
    account: AccountWriter, request: SpendRequest, asked: Asked, retry_hash: int
) -> tuple[StoredEntry, dict[str, Any]] | None:
    for entry in reversed(account.retries(retry_hash)):
        claims = jws.unverified_claims(entry.jws)
        if (
            entry.credential_id != account.caller.credential_id
            or claims["idempotency_key"] != request.idempotency_key
        ):
            continue  # another key with the same 64 bits
        erased = entry.path is None
        if not same_purchase(claims, asked.purchase) or not (erased or entry.memo == request.memo):
            raise Unprocessable(
                "idempotency_key_reused",
                "idempotency_key was already used for a different request. "
                "Make a new key for each payment.",
            )
        return entry, claims
    return None


def _limit_denials(account: AccountWriter, credential: Credential, verdict: Verdict) -> None:
    """Past the limit a denial is only counted, so that a loop cannot fill the disk."""
    denials = account.state.totals[denial_scope(credential.id)]
    waits_s = [
        window.forgets_at_s(denials.last_to_leave_s(events=most - 1), {}) - account.now_s
        for window, most in MOST_SIGNED_DENIALS.items()
        if denials.since(window.start_s(account.now_s, {}))[1] >= most
    ]
    if waits_s:
        account.unsigned_denials[credential.id] += 1
        reasons = " ".join(f"{each.message} ({each.code})" for each in verdict.objections)
        raise TooManyDenials(
            "too_many_denials",
            f"Denied: {reasons} This credential was denied too often to get a signed receipt.",
            retry_after_s=max(waits_s),
        )


@sequenced(Lane.CONTROL, ("gate",))
def record_unsigned_denials(account: AccountWriter) -> None:
    for credential_id, count in accounts.take_unsigned_denials(account.tx, account.id).items():
        account.append("denials_counted", {"credential_id": credential_id, "count": count})


def reply_fields(entry: StoredEntry, claims: dict[str, Any]) -> dict[str, Any]:
    """What a first answer, a replay and a listing all say of a decision."""
    messages = entry.messages.split("\n") if entry.messages else []
    return {
        "decision": claims["decision"],
        "reasons": [
            {"code": code, "message": message}
            for code, message in zip(claims["reasons"], messages, strict=True)
        ],
        "receipt": entry.jws,
        "receipt_id": receipt_id(claims["iss"], entry.seq),
        "amount": claims["amount"],
        "currency": claims["currency"],
        "domain": claims["domain"],
        "policy_version": claims["policy_version"],
        "remaining": entry.remaining,
        "retry_at": claims.get("retry_at"),
        "expires_at": claims.get("exp"),
    }


# In the sequencer, where the totals are already in memory.
@sequenced(Lane.DECISION, AGENT)
def get_budget(account: AccountWriter) -> Budget:
    return Budget(**budget_fields(account, account.own_credential()))


def budget_fields(account: AccountView, credential: Credential) -> dict[str, Any]:
    state, rules, now_s = account.state, credential.rules, account.now_s
    spent = remaining = None
    if rules is not None:
        calendar = rules.calendar(now_s)
        spent = spent_micros(state, credential, rules.daily, now_s, calendar)
        remaining = remaining_micros(state, credential, rules, now_s, calendar)
    return {
        "credential_id": credential.id,
        "name": credential.name,
        "state": state.standing(credential),
        "policy": rules and rules.policy,
        "policy_version": credential.policy_version,
        "currency": rules and rules.currency,
        "spent": _amount(spent, credential),
        "remaining": _amount(remaining, credential),
    }


def _amount(micros: int | None, credential: Credential) -> str | None:
    if micros is None or credential.rules is None:
        return None
    return format_micros(micros, credential.rules.currency)
