"""An agent's operations: asking to spend, and asking what would happen."""

from hashlib import blake2b
from typing import Any
from zlib import crc32

from policy_service.gate import notices, stops
from policy_service.gate.access import AGENT, ITSELF, Lane, sequenced
from policy_service.gate.account import AccountWriter, moment
from policy_service.gate.refusals import TooManyDenials, Unprocessable
from policy_service.rules.brakes import trips_brake
from policy_service.rules.decide import ALLOW_LIFETIME_S, Verdict, decide
from policy_service.rules.state import Credential
from policy_service.rules.terms import listed_asset, valuation
from policy_service.rules.totals import denial_scope
from policy_service.rules.windows import DAY_S, MINUTE_S, Rolling
from policy_service.store import accounts
from policy_service.store.entries import StoredEntry
from spendgate import jws
from spendgate.models import Reason, SpendCheck, SpendReply, SpendRequest
from spendgate.models.spend import Asked, receipt_id, same_purchase
from spendgate.money import format_micros, read_micros

MOST_SIGNED_DENIALS = {Rolling(MINUTE_S): 600, Rolling(DAY_S): 20_000}


def hash_retry(credential_id: str | None, idempotency_key: str | None) -> int | None:
    """Keys that start alike get neighbouring hashes, so that those which start with the time
    touch a few pages of their index however long it has grown."""
    if idempotency_key is None:
        return None
    start = crc32(idempotency_key[:8].encode()).to_bytes(4)
    whole = blake2b(f"{credential_id} {idempotency_key}".encode(), digest_size=4).digest()
    return int.from_bytes(start + whole, signed=True)


@sequenced(Lane.DECISION, AGENT)
def authorize_spend(
    account: AccountWriter, request: SpendRequest, asked: Asked, retry_hash: int | None
) -> SpendReply:
    credential = account.own_credential()
    question = _question(account, credential, asked)
    if retry_hash is not None and (earlier := _earlier_answer(account, request, asked, retry_hash)):
        entry, claims = earlier
        allowed = claims["decision"] == "allow"
        expired = allowed and (account.wall_s >= claims["exp"] or entry.released_micros is not None)
        if not allowed or not (expired or account.state.stopped_since(credential, entry.seq)):
            return SpendReply(**reply_fields(entry, claims), replayed=True)
        # The deny below takes the key over, so a key never turns from denied to allowed.
        question["repeats"] = entry.seq
        if expired:
            question["expired"] = True

    verdict = decide(account.state, question, account.now_s)
    claims = {
        **verdict.claims(),
        **question,
        "policy_version": credential.policy_version,
        "idempotency_key": request.idempotency_key,
    }
    if account.state.policy_version is not None:
        claims["account_policy_version"] = account.state.policy_version
    micros = open_until_s = None
    if not verdict.objections:
        claims["exp"] = account.wall_s + ALLOW_LIFETIME_S
        micros, open_until_s = read_micros(claims["amount"]), collectable_until_s(claims)
    else:
        _limit_denials(account, credential, verdict)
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
    decision = account.last_entry
    if account.state.alert_destinations:
        notices.of_decision(account, decision, verdict)
    if verdict.objections and trips_brake(account.state, decision):
        stops.apply_brake(account, credential)
    return SpendReply(**reply_fields(entry, decision), replayed=False)


@sequenced(Lane.DECISION, AGENT)
def check_spend(account: AccountWriter, request: SpendRequest) -> SpendCheck:
    credential = account.own_credential()
    question = _question(account, credential, request.normalize())
    verdict = decide(account.state, question, account.now_s)
    return SpendCheck(
        dry_run=True,
        obstacles=[Reason(code=each.code, message=each.message) for each in verdict.objections],
        amount=question["amount"],
        currency=question["currency"],
        remaining=_amount(verdict.remaining_micros, credential),
        retry_at=None if verdict.retry_at_s is None else moment(verdict.retry_at_s),
    )


def _question(account: AccountWriter, credential: Credential, asked: Asked) -> Any:
    question: Any = {"credential_id": credential.id, **asked.purchase}
    if terms := asked.purchase.get("x402"):
        question |= valuation(terms, listed_asset(account.state, terms))
    if account.state.periods(credential.rules):
        question["calendar"] = account.state.calendar(credential.rules, account.now_s)
    return question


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


@sequenced(Lane.CONTROL, ITSELF)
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
        "approval_id": claims.get("approval_id"),
    }


def _amount(micros: int | None, credential: Credential) -> str | None:
    if micros is None or credential.rules is None:
        return None
    return format_micros(micros, credential.rules.currency)
