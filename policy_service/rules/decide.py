"""Whether a purchase may be made."""

from typing import NamedTuple

from policy_service.rules.entries import Calendar, Question
from policy_service.rules.objection import Objection
from policy_service.rules.policy import Limit, Rules
from policy_service.rules.state import AccountState, Credential
from policy_service.rules.terms import term_objections
from policy_service.rules.totals import spend_scope
from spendgate.hosts import DEFAULT_PORTS, is_loopback
from spendgate.money import format_micros, read_micros

ALLOW_LIFETIME_S = 60


class Verdict(NamedTuple):
    objections: list[Objection]
    """Every reason to deny. Only an empty list allows."""
    remaining_micros: int | None

    @property
    def retry_at_s(self) -> int | None:
        moments = [each.lifts_at_s for each in self.objections if each.lifts_at_s is not None]
        return max(moments) if moments and len(moments) == len(self.objections) else None


def decide(state: AccountState, question: Question, now_s: int) -> Verdict:
    credential = state.credentials[question["credential_id"]]
    objections = _stops(state, credential)
    if "expired" in question or ("repeats" in question and not objections):
        message = "The allow for this idempotency key no longer stands; ask with a new key."
        objections.append(Objection("receipt_expired", message))
    rules = credential.rules
    if rules is None:
        objections.append(Objection("no_policy", "This credential has no spending policy."))
        return Verdict(objections, None)

    calendar = question.get("calendar", {})
    if "repeats" in question:
        # The first request was counted already, so judging it again would count it twice.
        return Verdict(objections, remaining_micros(state, credential, rules, now_s, calendar))

    objections += _destination(rules, question)
    if "x402" in question:
        objections += term_objections(question, rules.max_validity_s)
    amount, currency = question["amount"], question["currency"]
    if currency not in (None, rules.currency):
        message = f"The policy is in {rules.currency}, not {currency}."
        objections.append(Objection("currency_mismatch", message))
    if amount is None or currency != rules.currency:
        objections = objections or [Objection("invalid_terms", "The purchase has no value.")]
        return Verdict(objections, remaining_micros(state, credential, rules, now_s, calendar))

    micros = read_micros(amount)
    if micros > rules.per_tx_micros:
        price, cap = _show(micros, rules), _show(rules.per_tx_micros, rules)
        message = f"{price} is over the cap of {cap} a purchase."
        objections.append(Objection("per_tx_cap_exceeded", message))
    lefts = []
    for limit in rules.limits:
        left = limit.max_micros - spent_micros(state, credential, limit, now_s, calendar)
        lefts.append(left)
        if micros > left:
            objections.append(_over_limit(state, credential, rules, limit, micros, left, calendar))
    return Verdict(objections, max(0, min(lefts) - (0 if objections else micros)))


def spent_micros(
    state: AccountState, credential: Credential, limit: Limit, now_s: int, calendar: Calendar
) -> int:
    return state.totals[spend_scope(credential.id)].since(limit.window.start_s(now_s, calendar))[0]


def remaining_micros(
    state: AccountState, credential: Credential, rules: Rules, now_s: int, calendar: Calendar
) -> int:
    """What the tightest running cap has left."""
    lefts = (
        limit.max_micros - spent_micros(state, credential, limit, now_s, calendar)
        for limit in rules.limits
    )
    return max(0, min(lefts))


def _stops(state: AccountState, credential: Credential) -> list[Objection]:
    stops = []
    if state.frozen_seq is not None:
        stops.append(Objection("account_frozen", "The account is frozen."))
    if credential.frozen_seq is not None:
        stops.append(Objection("credential_frozen", "This credential is frozen."))
    if credential.revoked_seq is not None:
        stops.append(Objection("credential_revoked", "This credential is revoked."))
    return stops


def _destination(rules: Rules, question: Question) -> list[Objection]:
    objections = []
    host, port = question["domain"], question.get("port", DEFAULT_PORTS["https"])
    if not rules.domains.covers(host, port):
        place = host if port in DEFAULT_PORTS.values() else f"{host}:{port}"
        objections.append(Objection("domain_not_allowed", f"{place} is not an allowed domain."))
    if "scheme" in question and not (
        is_loopback(host) or rules.domains.covers_plain_http(host, port)
    ):
        message = f"Plain http is not allowed for {host}; use https."
        objections.append(Objection("insecure_url", message))
    return objections


def _over_limit(
    state: AccountState,
    credential: Credential,
    rules: Rules,
    limit: Limit,
    micros: int,
    left_micros: int,
    calendar: Calendar,
) -> Objection:
    lifts_at_s = None
    if micros <= limit.max_micros:
        series = state.totals[spend_scope(credential.id)]
        spent_at_s = series.last_to_leave_s(micros=limit.max_micros - micros)
        lifts_at_s = limit.window.forgets_at_s(spent_at_s, calendar)
    message = (
        f"{_show(micros, rules)} is over what is left of the {limit.label}: "
        f"{_show(max(0, left_micros), rules)} of {_show(limit.max_micros, rules)}."
    )
    return Objection(limit.code, message, lifts_at_s)


def _show(micros: int, rules: Rules) -> str:
    return f"{format_micros(micros, rules.currency)} {rules.currency}"
