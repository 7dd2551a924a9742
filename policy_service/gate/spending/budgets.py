"""What is left to spend."""

from typing import Any

from policy_service.gate.access import (
    AGENT,
)
from policy_service.gate.account import AccountView, AccountWriter, policy_of
from policy_service.gate.operations import Lane, Subject, Tool
from policy_service.rules import limits
from policy_service.rules.leases import model_usage
from policy_service.rules.state import Credential
from spendgate.models import Budget, Usage
from spendgate.money import format_micros

declare = Subject("Spending")


# It runs in the writer, where the totals are already in memory.
@declare.write(
    Lane.DECISION,
    AGENT,
    "GET /v1/budget",
    tool=Tool(
        "Read my budget",
        description="""Your policy, whether you are frozen, and what you have left, in major
        units (dollars). This is not permission to pay: only authorize_spend gives that.""",
    ),
)
def get_budget(account: AccountWriter) -> Budget:
    """The calling agent's policy, state and what it has left."""
    return Budget(**budget_fields(account, account.own_credential()))


def budget_fields(account: AccountView, credential: Credential) -> dict[str, Any]:
    state, rules = account.state, credential.rules
    own, remaining, models = [], None, None
    if rules is not None:
        now = account.now(rules)
        used = limits.all_usages(state, credential.id, rules, None, now)
        own = [_shown(usage, rules.currency) for usage in used if not usage.limit.shared]
        models = model_usage(state, credential, now)
        remaining = format_micros(limits.remaining_micros(used), rules.currency)
    return {
        "credential_id": credential.id,
        "name": credential.name,
        "state": state.standing(credential),
        "policy": policy_of(credential),
        "policy_version": credential.policy_version,
        "currency": rules and rules.currency,
        "spent": own[0].spent if own else None,
        "remaining": remaining,
        "usage": own,
        "model_usage": None if models is None else _shown(models, "USD"),
    }


def shared_usage(account: AccountView) -> list[Usage]:
    state, rules = account.state, account.state.rules
    if rules is None:
        return []
    used = limits.usages(state, rules, rules.currency, None, account.now(rules))
    return [_shown(usage, rules.currency) for usage in used]


def _shown(usage: limits.LimitUsage, currency: str) -> Usage:
    most = usage.limit.max_micros
    return Usage(
        label=usage.label(),
        currency=currency,
        spent=format_micros(usage.micros, currency),
        max=None if most is None else format_micros(most, currency),
        count=usage.purchases,
        max_count=usage.limit.max_count,
    )
