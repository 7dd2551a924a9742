"""The daily cap on model costs, on which runs draw in leases."""

from policy_service.rules.decide import stops_in_force
from policy_service.rules.entries import Calendar
from policy_service.rules.limits import Usage, over_limit
from policy_service.rules.objection import Objection
from policy_service.rules.state import AccountState, Credential
from policy_service.rules.totals import model_scope


def model_usage(
    state: AccountState, credential: Credential, now_s: int, calendar: Calendar
) -> Usage | None:
    limit = credential.rules.model_limit if credential.rules else None
    if limit is None:
        return None
    scope = model_scope(credential.id)
    return Usage(limit, scope, *state.totals[scope].since(limit.window.start_s(now_s, calendar)))


def lease_objections(
    state: AccountState, credential: Credential, micros: int, now_s: int, calendar: Calendar
) -> list[Objection]:
    objections = stops_in_force(state, credential)
    if usage := model_usage(state, credential, now_s, calendar):
        objections += over_limit(state, usage, micros, "USD", calendar)
    return objections
