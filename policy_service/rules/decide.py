"""Whether a purchase may be made."""

from typing import Any, NamedTuple

from policy_service.rules import approvals, brakes, limits
from policy_service.rules.entries import Question
from policy_service.rules.limits import LimitUsage, show
from policy_service.rules.objection import Objection, last_to_lift_s, one_for_each_code
from policy_service.rules.policy import AccountRules, Rules
from policy_service.rules.state import AccountState, Credential
from policy_service.rules.terms import term_objections, unlisted_terms
from spendgate.canonical import DEFAULT_PORTS, is_loopback, read_micros

ALLOW_LIFETIME_S = 60


class Verdict(NamedTuple):
    objections: list[Objection]
    """Every reason to deny. Only an empty list allows."""
    remaining_micros: int | None
    usages: list[LimitUsage]
    """How much of each running limit was used before this purchase."""
    retry_at_s: int | None = None
    """By the wall clock."""
    approval_id: str | None = None

    def claims(self) -> dict[str, Any]:
        """What a receipt says of it."""
        claims: dict[str, Any] = {
            "decision": "deny" if self.objections else "allow",
            "reasons": [objection.code for objection in self.objections],
        }
        if self.retry_at_s is not None:
            claims["retry_at"] = self.retry_at_s
        if self.approval_id is not None:
            claims["approval_id"] = self.approval_id
        return claims


def decide(state: AccountState, question: Question, iat_s: int) -> Verdict:
    credential = state.credentials[question["credential_id"]]
    objections = stops_in_force(state, credential)
    if "expired" in question or ("repeats" in question and not objections):
        message = "The allow for this idempotency key no longer stands; ask with a new key."
        objections.append(Objection("receipt_expired", message))
    rules, shared = credential.rules, state.rules
    if rules is None:
        objections.append(Objection("no_policy", "This credential has no spending policy."))
        return Verdict(objections, None, [])

    if unknown := unknown_rules(rules, shared):
        return Verdict(objections + unknown, None, [])

    now = state.clock.now(iat_s, question.get("calendar", {}))
    used = limits.all_usages(state, credential.id, rules, question["domain"], now)
    if "repeats" in question:
        # The first request was counted already, so judging it again would count it twice.
        return Verdict(objections, limits.remaining_micros(used), used)

    if rules.expires_s is not None and now.wall_s >= rules.expires_s:
        objections.append(Objection("policy_expired", "This credential's policy has expired."))
    objections += _destination(rules, shared, question)
    if "x402" in question:
        objections += term_objections(question, rules.max_validity_s)
    if rules.only:
        objections += unlisted_terms(question, rules.only)
    amount, currency = question["amount"], question["currency"]
    if currency not in (None, rules.currency):
        message = f"The policy is in {rules.currency}, not {currency}."
        objections.append(Objection("currency_mismatch", message))
    elif shared is not None and shared.limits and shared.currency != rules.currency:
        message = f"The account's limits are in {shared.currency}, not {rules.currency}."
        objections.append(Objection("currency_mismatch", message))
    if amount is None or currency != rules.currency:
        objections = objections or [Objection("invalid_terms", "The purchase has no value.")]
        return Verdict(objections, limits.remaining_micros(used), used)

    micros = read_micros(amount)
    if micros > rules.per_tx_micros:
        price, cap = show(micros, currency), show(rules.per_tx_micros, currency)
        message = f"{price} is over the cap of {cap} a purchase."
        objections.append(Objection("per_tx_cap_exceeded", message))
    for usage in used:
        if not usage.fits(micros):
            objections += limits.over_limit(state, usage, micros, currency, now)
    if rules.repeat_brake is not None:
        objections += brakes.repeated(state, rules.repeat_brake, question, now.ledger_s)

    approval_id, too_late_s, offset_s = None, [rules.expires_s], state.clock.offset_s
    if rules.approval_micros is not None and micros > rules.approval_micros:
        wanting, approval = approvals.standing(state, rules, question, now.ledger_s)
        objections += wanting
        if approval is not None:
            approval_id = approvals.approval_id(approval.id, approval.seq)
            too_late_s.append(approval.expires_at_s - offset_s)
        elif len(objections) == 1:  # an owner is not asked about what could not pass anyway
            approval_id = approvals.approval_id(approvals.purchase_digest(question), state.size)

    if not objections:
        return Verdict([], limits.remaining_micros(used, micros), used, None, approval_id)
    lifts_at_s = last_to_lift_s(objections)
    retry_at_s = lifts_at_s and lifts_at_s - offset_s
    if retry_at_s and any(end_s is not None and retry_at_s >= end_s for end_s in too_late_s):
        retry_at_s = None
    remaining = limits.remaining_micros(used)
    return Verdict(one_for_each_code(objections), remaining, used, retry_at_s, approval_id)


def stops_in_force(state: AccountState, credential: Credential) -> list[Objection]:
    stops = []
    if state.frozen_seq is not None:
        stops.append(Objection("account_frozen", "The account is frozen."))
    if credential.frozen_seq is not None:
        stops.append(Objection("credential_frozen", "This credential is frozen."))
    if credential.revoked_seq is not None:
        stops.append(Objection("credential_revoked", "This credential is revoked."))
    return stops


def unknown_rules(own: Rules | None, shared: AccountRules | None) -> list[Objection]:
    if (own is None or own.understood) and (shared is None or shared.understood):
        return []
    message = "The policy has a rule that this version of the gate does not know."
    return [Objection("unknown_rule", message)]


def _destination(rules: Rules, shared: AccountRules | None, question: Question) -> list[Objection]:
    objections = []
    host, port = question["domain"], question.get("port", DEFAULT_PORTS["https"])
    if not rules.domains.covers(host, port):
        place = host if port in DEFAULT_PORTS.values() else f"{host}:{port}"
        objections.append(Objection("domain_not_allowed", f"{place} is not an allowed domain."))
    if (rules.blocked and rules.blocked.covers(host, port)) or (
        shared and shared.blocked and shared.blocked.covers(host, port)
    ):
        objections.append(Objection("domain_blocked", f"{host} is blocked."))
    if "scheme" in question and not (
        is_loopback(host) or rules.domains.covers_plain_http(host, port)
    ):
        message = f"Plain http is not allowed for {host}; use https."
        objections.append(Objection("insecure_url", message))
    return objections
