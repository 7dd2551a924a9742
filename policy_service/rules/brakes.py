"""The brakes on a looping agent. Their times are ledger time."""

from policy_service.rules.entries import Decision, Question
from policy_service.rules.objection import STOP_CODES, Objection
from policy_service.rules.policy import Brake
from policy_service.rules.state import AccountState
from policy_service.rules.totals import repeat_scope, strike_scope


def repeated(state: AccountState, brake: Brake, question: Question, now_s: int) -> list[Objection]:
    series = state.totals[repeat_scope(question)]
    if series.since(brake.window.start_s(now_s, {}))[1] < brake.most:
        return []
    lifts_at_s = brake.window.forgets_at_s(series.last_to_leave_s(events=brake.most - 1), {})
    message = f"This same purchase has reached its limit of {brake.most} in {brake.label}."
    return [Objection("repeat_limit_exceeded", message, lifts_at_s)]


def is_strike(decision: Decision) -> bool:
    """An agent is not to blame for a stop, nor for asking whether it has been approved yet."""
    reasons = decision["reasons"]
    return bool(reasons) and reasons != ["approval_required"] and STOP_CODES.isdisjoint(reasons)


def trips_brake(state: AccountState, decision: Decision) -> bool:
    """Whether the gate must freeze the credential, now that this decision is applied."""
    credential = state.credentials[decision["credential_id"]]
    brake = credential.rules.denial_brake if credential.rules else None
    if brake is None or not is_strike(decision):
        return False
    strikes = state.totals[strike_scope(credential.id, credential.unfrozen_seq)]
    return strikes.since(brake.window.start_s(state.time_s, {}))[1] >= brake.most
