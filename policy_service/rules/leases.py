"""The daily cap on model costs, on which runs draw in leases."""

from policy_service.rules.clock import Now
from policy_service.rules.decide import stops_in_force, unknown_rules
from policy_service.rules.limits import LimitUsage, over_limit, usage_of
from policy_service.rules.objection import Objection
from policy_service.rules.state import AccountState, Credential
from policy_service.rules.totals import model_scope


def model_usage(state: AccountState, credential: Credential, now: Now) -> LimitUsage | None:
    limit = credential.rules.model_limit if credential.rules else None
    return None if limit is None else usage_of(state, limit, model_scope(credential.id), now)


def lease_objections(
    state: AccountState, credential: Credential, micros: int, now: Now
) -> list[Objection]:
    objections = stops_in_force(state, credential) + unknown_rules(credential.rules, state.rules)
    if usage := model_usage(state, credential, now):
        objections += over_limit(state, usage, micros, "USD", now)
    return objections
