"""Asking to spend, and asking what would happen."""

from hashlib import blake2b
from typing import Any
from zlib import crc32

from policy_service.gate.access import AGENT, ITSELF
from policy_service.gate.account import AccountWriter, moment
from policy_service.gate.admin import stops
from policy_service.gate.alerts import events
from policy_service.gate.engine.text_quota import was_kept_as
from policy_service.gate.operations import Effect, Lane, Subject, Tool
from policy_service.gate.refusals import TooMany, Unprocessable
from policy_service.gate.service import Context
from policy_service.gate.spending.assets import listed_asset
from policy_service.rules.approvals import opens_approval
from policy_service.rules.brakes import is_strike, trips_brake
from policy_service.rules.decide import ALLOW_LIFETIME_S, Verdict, decide
from policy_service.rules.entries import Decision, DenialsCounted
from policy_service.rules.state import Credential
from policy_service.rules.terms import valuation
from policy_service.rules.totals import denial_scope
from policy_service.rules.windows import DAY_S, MINUTE_S, Rolling
from policy_service.store import accounts, entries
from policy_service.store.entries import StoredEntry
from spendgate import jws
from spendgate.models import Purchase, Reason, SpendCheck, SpendReply, SpendRequest
from spendgate.models.spend import receipt_id, same_purchase
from spendgate.money import format_micros

MOST_SIGNED_DENIALS = {Rolling(MINUTE_S): 600, Rolling(DAY_S): 20_000}

BY_URL = {"url": "https://api.example.com/search", "amount": "1.00", "currency": "USD"}
_TERMS = {
    "scheme": "exact",
    "network": "eip155:84532",
    "amount": "10000",
    "asset": "0x036CbD53842c5426634e7929541eC2318f3dCF7e",
    "payTo": "0x1111111111111111111111111111111111111111",
    "maxTimeoutSeconds": 300,
}

declare = Subject("Spending")


@declare.compose(
    Lane.DECISION,
    AGENT,
    "POST /v1/authorize_spend",
    errors=(429,),
    examples={
        "by_url": BY_URL,
        "x402": {"url": BY_URL["url"], "x402": {"version": 2, "requirements": _TERMS}},
        "by_domain_in_cents": {
            "domain": "api.example.com",
            "amount_minor": 25,
            "currency": "USD",
            "memo": "Weather for the Lisbon trip",
            "idempotency_key": "5b0e6f0c-6a3d-4c57-9d0b-2f1f7c8e41aa",
        },
    },
    tool=Tool(
        "Ask to pay",
        Effect.ADDS,
        """Ask before every payment, and pay only if `decision` is "allow". A deny or an error means
        do not pay. Give `url` or `domain` with `amount` (a decimal string, such as "1.50") and
        `currency`; or, for an x402 challenge, `url` and `x402`. An allow covers one payment and
        uses up budget at once, even if you never pay, so use check_spend to see what would happen.
        """,
    ),
)
async def authorize_spend(context: Context, request: SpendRequest) -> SpendReply:
    """Ask before paying. An allow counts against the caps at once and covers one payment."""
    # All that needs no state happens here, since the writer's time is the scarcer.
    purchase, path = request.normalize()
    key = request.idempotency_key
    retry_hash = hash_retry(context.caller.credential_id, key)
    answer = await context.run(decide_purchase, retry_hash, key, purchase, path, request.memo)
    return SpendReply(**reply_fields(*answer))


def hash_retry(credential_id: str | None, idempotency_key: str | None) -> int | None:
    """Keys that start alike get neighbouring hashes, so that those which start with the time
    touch a few pages of their index however long it has grown."""
    if idempotency_key is None:
        return None
    start = crc32(idempotency_key[:8].encode()).to_bytes(4)
    whole = blake2b(f"{credential_id} {idempotency_key}".encode(), digest_size=4).digest()
    return int.from_bytes(start + whole, signed=True)


def _look_up_retries(calls: list[tuple[AccountWriter, Any]]) -> None:
    """One query serves the whole batch."""
    held, hashes = {}, set()
    for account, (retry_hash, *_) in calls:
        if retry_hash is not None:
            held[account.id], account.indexed_retries[retry_hash] = account, []
            hashes.add(retry_hash)
    for retry_hash, account_id, seq in entries.with_retry_hashes(calls[0][0].tx, hashes):
        if account_id in held:
            held[account_id].indexed_retries.setdefault(retry_hash, []).append(seq)


@declare.write(Lane.DECISION, AGENT, prefetch=_look_up_retries)
def decide_purchase(
    account: AccountWriter,
    retry_hash: int | None,
    key: str | None,
    purchase: Purchase,
    path: str,
    memo: str | None,
) -> tuple[Any, ...]:
    """Returns the arguments for `reply_fields`."""
    state, credential = account.state, account.own_credential()
    question = _question(account, credential, purchase)
    if retry_hash is not None and (earlier := _earlier_answer(account, retry_hash, key)):
        entry, claims = earlier
        erased = entry.path is None
        if not same_purchase(claims, purchase) or not (erased or was_kept_as(memo, entry.memo)):
            raise Unprocessable(
                "idempotency_key_reused",
                "idempotency_key was already used for a different request. "
                "Make a new key for each payment.",
            )
        allowed = claims["decision"] == "allow"
        expired = allowed and _is_spent_out(account, entry, claims["exp"])
        if not allowed or not (expired or state.stopped_since(credential, entry.seq)):
            return claims, entry.jws, entry.remaining, entry.messages, True
        # The deny below takes the key over, so a key never turns from denied to allowed.
        question["repeats"] = entry.seq
        if expired:
            question["expired"] = True

    account.require_room()
    stamp = account.stamp()
    verdict = decide(state, question, stamp["iat"])
    decision: Any = {
        **stamp,
        "kind": "decision",
        **verdict.claims(),
        **question,
        "policy_version": credential.policy_version,
        "idempotency_key": key,
    }
    if state.policy_version is not None:
        decision["account_policy_version"] = state.policy_version
    if verdict.objections:
        _limit_denials(account, credential, decision, verdict)
    else:
        decision["exp"] = account.wall_s + ALLOW_LIFETIME_S
    if not opens_approval(decision):  # an owner judges those by their text, and they are few
        path, kept = account.host.text_quota.fit(credential.id, account.wall_s, path, memo or "")
        memo = memo and kept
    entry = account.append(
        decision,
        memo=memo,
        path=path,
        retry_hash=retry_hash,
        remaining=_amount(verdict.remaining_micros, credential),
        messages="\n".join([objection.message for objection in verdict.objections]) or None,
    )
    if state.alert_destinations:
        events.of_decision(account, decision, verdict)
    if verdict.objections and trips_brake(state, decision):
        stops.apply_brake(account, credential)
    return decision, entry.jws, entry.remaining, entry.messages, False


@declare.write(
    Lane.DECISION,
    AGENT,
    "POST /v1/check_spend",
    examples={"by_url": BY_URL},
    tool=Tool(
        "Dry run",
        description="""What would stand in a payment's way now, for planning. It takes
        authorize_spend's arguments and counts nothing. This is not permission to pay, even with no
        obstacles.""",
    ),
)
def check_spend(account: AccountWriter, request: SpendRequest) -> SpendCheck:
    """A dry run: what would stand in this purchase's way now. It is not permission to pay."""
    credential = account.own_credential()
    question = _question(account, credential, request.normalize().purchase)
    verdict = decide(account.state, question, account.iat_s)
    return SpendCheck(
        dry_run=True,
        obstacles=[Reason(code=each.code, message=each.message) for each in verdict.objections],
        amount=question["amount"],
        currency=question["currency"],
        remaining=_amount(verdict.remaining_micros, credential),
        retry_at=None if verdict.retry_at_s is None else moment(verdict.retry_at_s),
    )


def _question(account: AccountWriter, credential: Credential, purchase: Purchase) -> Any:
    question: Any = {"credential_id": credential.id, **purchase}
    if terms := question.get("x402"):
        question |= valuation(terms, listed_asset(account.state, terms))
    if periods := account.state.periods(credential.rules):
        question["calendar"] = {period.name: period.bounds_s(account.iat_s) for period in periods}
    return question


def _earlier_answer(
    account: AccountWriter, retry_hash: int, key: str | None
) -> tuple[StoredEntry, dict[str, Any]] | None:
    indexed, recent = account.indexed_retries[retry_hash], account.backlog.retry_seqs(retry_hash)
    for seq in sorted({*indexed, *recent}, reverse=True) if indexed or recent else ():
        entry = account.entry(seq)
        claims = jws.unverified_claims(entry.jws)
        # Different keys may share a hash.
        if entry.credential_id == account.caller.credential_id and claims["idempotency_key"] == key:
            return entry, claims
    return None


def _is_spent_out(account: AccountWriter, allow: StoredEntry, exp_s: int) -> bool:
    """Whether an allow has expired, by either clock, or has been released."""
    expired = account.wall_s >= exp_s or account.now_s >= allow.at_s + ALLOW_LIFETIME_S
    return expired or account.state.outcomes.of(allow.seq).released_micros is not None


def _limit_denials(
    account: AccountWriter, credential: Credential, deny: Decision, verdict: Verdict
) -> None:
    """Past the limit a denial is only counted, so that a loop cannot fill the disk."""
    # A rule must see these, and it bounds them itself.
    if opens_approval(deny) or (
        credential.rules and credential.rules.denial_brake and is_strike(deny)
    ):
        return
    denials = account.state.totals[denial_scope(credential.id)]
    waits_s = [
        window.forgets_at_s(denials.last_to_leave_s(events=most - 1), {}) - account.now_s
        for window, most in MOST_SIGNED_DENIALS.items()
        if denials.since(window.start_s(account.now_s, {}))[1] >= most
    ]
    if waits_s:
        account.unsigned_denials[credential.id] += 1
        if account.state.alert_destinations:
            events.of_decision(account, deny, verdict)
        reasons = " ".join(f"{each.message} ({each.code})" for each in verdict.objections)
        raise TooMany(
            "too_many_denials",
            f"Denied: {reasons} This credential was denied too often to get a signed receipt.",
            retry_after_s=max(waits_s),
        )


@declare.write(Lane.CONTROL, ITSELF)
def record_unsigned_denials(account: AccountWriter) -> None:
    for credential_id, count in accounts.take_unsigned_denials(account.tx, account.id).items():
        account.append(
            DenialsCounted(
                **account.stamp(), kind="denials_counted", credential_id=credential_id, count=count
            )
        )


def reply_fields(
    claims: dict[str, Any], token: str, remaining: str | None, words: str | None, replayed: bool
) -> dict[str, Any]:
    """What a first answer, a replay and a listing all say of a decision."""
    messages = words.split("\n") if words else []
    return {
        "decision": claims["decision"],
        "reasons": [
            {"code": code, "message": message}
            for code, message in zip(claims["reasons"], messages, strict=True)
        ],
        "receipt": token,
        "receipt_id": receipt_id(claims["iss"], claims["seq"]),
        "amount": claims["amount"],
        "currency": claims["currency"],
        "domain": claims["domain"],
        "policy_version": claims["policy_version"],
        "remaining": remaining,
        "retry_at": claims.get("retry_at"),
        "expires_at": claims.get("exp"),
        "replayed": replayed,
        "approval_id": claims.get("approval_id"),
    }


def _amount(micros: int | None, credential: Credential) -> str | None:
    if micros is None or (rules := credential.rules) is None:
        return None
    return format_micros(micros, rules.currency)
