"""Which events raise alerts. Each enters the outbox in the transaction that records its event."""

from collections.abc import Mapping
from typing import Any

from pydantic_core import to_json

from policy_service.gate.access import new_id
from policy_service.gate.account import AccountWriter
from policy_service.rules.approvals import opens_approval
from policy_service.rules.brakes import is_strike
from policy_service.rules.decide import Verdict
from policy_service.rules.entries import Decision
from policy_service.rules.limits import LimitUsage, show
from policy_service.rules.state import Credential
from policy_service.rules.totals import denial_scope
from policy_service.rules.windows import HOUR_S, MINUTE_S, Rolling
from policy_service.store import alerts
from spendgate.money import format_micros, read_micros

_WARN_AT_PERCENT = 80
_STORM_DENIALS, _STORM_WINDOW = 20, Rolling(10 * MINUTE_S)
_MOST_OF_A_GROUP_AN_HOUR = 10
_FOR_EVER_S = 2**62


def raise_alert(
    account: AccountWriter,
    event: str,
    message: str,
    data: Mapping[str, Any],
    *,
    only: str | None = None,
) -> list[alerts.Alert]:
    """For every destination, or `only` for one. Keep erasable text out of it."""
    if not account.state.alert_destinations:
        return []
    content = to_json({"message": message, "account": account.state.name, **data}).decode()
    targets = [d.id for d in alerts.destinations(account.tx, account.id) if only in (None, d.id)]
    first, at_s = alerts.next_number(account.tx, account.id), account.wall_s
    raised = [
        alerts.Alert(
            account.id, number, new_id("msg_"), target, at_s, event, content, 0, at_s, None
        )
        for number, target in enumerate(targets, first)
    ]
    alerts.save(account.tx, raised)
    return raised


def about(credential: Credential) -> dict[str, str]:
    return {"credential_id": credential.id, "credential_name": credential.name}


def first_in_a_while(
    account: AccountWriter, name: str, quiet_until_s: int, group: str | None = None
) -> bool:
    """Whether to raise the alert called `name`. If so, it is then held back until that time.

    Where an agent can choose the name, the alert needs a `group`, which has a bound of its own.
    """
    if account.now_s < account.quiet_until_s.get(name, 0):
        return False
    stored_s = account.quiet_until_s[name] = alerts.quiet_until_s(account.tx, account.id, name)
    if account.now_s < stored_s:
        return False
    slots = (f"{group} #{number}" for number in range(_MOST_OF_A_GROUP_AN_HOUR))
    if group and not any(first_in_a_while(account, s, account.now_s + HOUR_S) for s in slots):
        return False
    alerts.keep_quiet(account.tx, account.id, name, quiet_until_s)
    return True


def of_decision(account: AccountWriter, decision: Decision, verdict: Verdict) -> None:
    credential, currency = account.own_credential(), decision["currency"] or ""
    micros = read_micros(decision["amount"] or "0")
    if decision["decision"] == "allow":
        for usage in verdict.usages:
            after = usage._replace(micros=usage.micros + micros, purchases=usage.purchases + 1)
            if (percent := _percent(after)) >= _WARN_AT_PERCENT:
                _of_budget(account, decision, after, exhausted=percent >= 100)
    elif opens_approval(decision):
        approval_id = decision["approval_id"]
        message = (
            f"{credential.name} asks to pay {show(micros, currency)} to {decision['domain']}. "
            f"Answer with: spendgate approval approve {approval_id}"
        )
        terms = {name: decision.get(name) for name in ("amount", "currency", "domain", "x402")}
        data = {**about(credential), "approval_id": approval_id, **terms}
        raise_alert(account, "approval.requested", message, data)
    elif blocking := [each for each in verdict.usages if _blocks(each, micros, decision)]:
        for usage in blocking:
            _of_budget(account, decision, usage, exhausted=True)
    elif is_strike(decision):
        _of_denial(account, credential, decision)


def _percent(usage: LimitUsage) -> int:
    pairs = (usage.micros, usage.limit.max_micros), (usage.purchases, usage.limit.max_count)
    return max(100 * used // most if most else 100 for used, most in pairs if most is not None)


def _blocks(usage: LimitUsage, micros: int, deny: Decision) -> bool:
    """Whether a purchase was denied for what had been spent, and not for its own size."""
    cited = usage.limit.code in deny["reasons"] or usage.limit.count_code in deny["reasons"]
    fits_when_empty = usage._replace(micros=0, purchases=0).fits(micros)
    sound = "per_tx_cap_exceeded" not in deny["reasons"]
    return cited and sound and fits_when_empty and not usage.fits(micros)


def _of_budget(
    account: AccountWriter, decision: Decision, usage: LimitUsage, exhausted: bool
) -> None:
    limit, credential, currency = usage.limit, account.own_credential(), decision["currency"] or ""
    now = account.state.clock.now(decision["iat"], decision.get("calendar", {}))
    forgets_s = limit.window.forgets_at_s(now.ledger_s, now.calendar)
    until_s = forgets_s or _FOR_EVER_S
    if isinstance(limit.window, Rolling):
        until_s = max(until_s, account.now_s + HOUR_S)
    # The maxima are in the name, so that a raised cap can warn again.
    name = f"{usage.scope} {limit.label} {limit.max_micros} {limit.max_count}"
    if _percent(usage) < _WARN_AT_PERCENT:
        # Most of the budget may be left, and its own alerts must still come.
        verb, stages = "was denied a purchase that does not fit", ["short"]
    elif exhausted:
        verb, stages = "has reached", ["warning", "exhausted"]
    else:
        verb, stages = f"has passed {_WARN_AT_PERCENT}% of", ["warning"]
    group = f"{credential.id}/domains" if limit.per_domain else None
    if not first_in_a_while(account, f"{name} {stages[-1]}", until_s, group):
        return
    for passed in stages[:-1]:
        first_in_a_while(account, f"{name} {passed}", until_s)
    used = []
    if limit.max_micros is not None:
        used.append(f"{show(usage.micros, currency)} of {show(limit.max_micros, currency)}")
    if limit.max_count is not None:
        used.append(f"{usage.purchases:,} of {limit.max_count:,} purchases")
    message = f"{credential.name} {verb} the {usage.label()}: {' and '.join(used)}."
    data = {
        **about(credential),
        "limit": usage.label(),
        "shared": limit.shared,
        "currency": currency,
        "spent": format_micros(usage.micros, currency),
        "max": None if limit.max_micros is None else format_micros(limit.max_micros, currency),
        "count": usage.purchases,
        "max_count": limit.max_count,
    }
    raise_alert(account, "budget.exhausted" if exhausted else "budget.warning", message, data)


def _of_denial(account: AccountWriter, credential: Credential, deny: Decision) -> None:
    scope = denial_scope(credential.id)
    denials = account.state.totals[scope].since(_STORM_WINDOW.start_s(account.now_s, {}))[1]
    if denials >= _STORM_DENIALS and first_in_a_while(account, scope, account.now_s + 24 * HOUR_S):
        message = (
            f"{credential.name} was denied {denials:,} times in 10 minutes, last for "
            f"{', '.join(deny['reasons'])}."
        )
        data = {**about(credential), "denials": denials, "reasons": deny["reasons"]}
        raise_alert(account, "denials.repeated", message, data)
