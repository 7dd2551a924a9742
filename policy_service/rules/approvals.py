"""Approvals. One covers the exact terms of one purchase, once, and for a limited time."""

from hashlib import sha256
from typing import NamedTuple

from pydantic_core import to_json

from policy_service.rules.entries import Decision, Question
from policy_service.rules.limits import show
from policy_service.rules.objection import Objection
from policy_service.rules.policy import Rules
from policy_service.rules.state import AccountState, Approval
from policy_service.rules.totals import request_scope
from policy_service.rules.windows import HOUR_S, Rolling

_MOST_REQUESTS_AN_HOUR = 20
_FACTS = ("credential_id", "amount", "currency", "domain", "scheme", "port", "url_sha256")
_TERMS = ("version", "scheme", "network", "asset", "atomic_amount", "pay_to", "valid_for_s")


class Standing(NamedTuple):
    objections: list[Objection]
    approval: Approval | None
    """The request that is open for this purchase, answered or not."""


def purchase_digest(question: Question) -> str:
    facts = [question.get(name) for name in _FACTS]
    if "x402" in question:
        facts += [question["x402"].get(name) for name in _TERMS]
    return sha256(to_json(facts)).hexdigest()


def approval_id(digest: str, seq: int) -> str:
    return f"appr_{digest[:8]}_{seq}"


def opens_approval(decision: Decision) -> bool:
    return "approval_id" in decision and decision["approval_id"].endswith(f"_{decision['seq']}")


def is_open(state: AccountState, approval: Approval, now_s: int) -> bool:
    """`now_s` is ledger time."""
    # A backup does not know whether it was answered or used afterwards.
    restored = state.rules_version >= 2 and approval.seq < state.restored_seq
    if restored and approval.status != "rejected":
        return False
    return approval.status != "used" and now_s < approval.expires_at_s


def standing(state: AccountState, rules: Rules, question: Question, now_s: int) -> Standing:
    """Where a purchase above the policy's threshold stands, at the ledger time `now_s`."""
    approval = state.approvals.find(purchase_digest(question))
    if approval is not None and not is_open(state, approval, now_s):
        approval = None
    if approval is not None and approval.status == "approved":
        return Standing([], approval)
    if approval is not None and approval.status == "rejected":
        return Standing([Objection("approval_rejected", "An owner rejected this.")], approval)
    threshold = show(rules.approval_micros or 0, rules.currency)
    objections = [
        Objection("approval_required", f"A purchase over {threshold} needs an owner's approval.")
    ]
    if approval is None:
        asked = state.totals[request_scope(question["credential_id"])]
        if asked.since(Rolling(HOUR_S).start_s(now_s, {}))[1] >= _MOST_REQUESTS_AN_HOUR:
            message = f"This credential has asked for {_MOST_REQUESTS_AN_HOUR} within the hour."
            objections.append(Objection("too_many_approvals", message))
    return Standing(objections, approval)
