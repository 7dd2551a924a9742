"""What is left to spend."""

from typing import Any, NamedTuple

from policy_service.gate.access import AGENT, READERS, Lane, reading, sequenced
from policy_service.gate.account import AccountView, AccountWriter
from policy_service.rules import limits
from policy_service.rules.leases import model_usage
from policy_service.rules.state import Credential
from policy_service.rules.totals import denial_scope
from policy_service.store import accounts
from spendgate.models import Budget, Usage
from spendgate.money import format_micros


# In the sequencer, where the totals are already in memory.
@sequenced(Lane.DECISION, AGENT)
def get_budget(account: AccountWriter) -> Budget:
    return Budget(**budget_fields(account, account.own_credential()))


def budget_fields(account: AccountView, credential: Credential) -> dict[str, Any]:
    state, rules, now_s = account.state, credential.rules, account.now_s
    own, remaining, models = [], None, None
    if rules is not None:
        calendar = state.calendar(rules, now_s)
        used = limits.all_usages(state, credential.id, rules, None, now_s, calendar)
        own = [_shown(usage, rules.currency) for usage in used if not usage.limit.shared]
        models = model_usage(state, credential, now_s, calendar)
        remaining = format_micros(limits.remaining_micros(used), rules.currency)
    return {
        "credential_id": credential.id,
        "name": credential.name,
        "state": state.standing(credential),
        "policy": credential.policy,
        "policy_version": credential.policy_version,
        "currency": rules and rules.currency,
        "spent": own[0].spent if own else None,
        "remaining": remaining,
        "usage": own,
        "model_usage": None if models is None else _shown(models, "USD"),
    }


def shared_usage(account: AccountView) -> list[Usage]:
    state, rules, now_s = account.state, account.state.rules, account.now_s
    if rules is None:
        return []
    used = limits.usages(state, rules, rules.currency, None, now_s, state.calendar(rules, now_s))
    return [_shown(usage, rules.currency) for usage in used]


class AgentFigures(NamedTuple):
    name: str
    currency: str
    allows: int
    denials: int
    spent: str
    remaining: str
    stopped: bool


class Figures(NamedTuple):
    entries: int
    frozen: bool
    agents: list[AgentFigures]


@reading(READERS)
def get_figures(account: AccountView) -> Figures:
    state, agents = account.state, []
    for credential_id in accounts.credential_ids(account.tx, account.id, 0, state.size):
        budget = budget_fields(account, state.credentials[credential_id])
        allows, denials = (
            state.totals[scope].since(0)[1]
            for scope in (credential_id, denial_scope(credential_id))
        )
        amounts = budget["spent"] or "0", budget["remaining"] or "0"
        stopped = budget["state"] != "active"
        agents.append(
            AgentFigures(
                budget["name"], budget["currency"] or "", allows, denials, *amounts, stopped
            )
        )
    return Figures(state.size, state.frozen_seq is not None, agents)


def _shown(usage: limits.Usage, currency: str) -> Usage:
    most = usage.limit.max_micros
    return Usage(
        label=usage.label(),
        currency=currency,
        spent=format_micros(usage.micros, currency),
        max=None if most is None else format_micros(most, currency),
        count=usage.purchases,
        max_count=usage.limit.max_count,
    )
