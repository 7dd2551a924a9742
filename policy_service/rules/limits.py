"""Running limits: how much of each is used, and whether a purchase fits."""

from typing import NamedTuple

from policy_service.rules.clock import Now
from policy_service.rules.objection import Objection
from policy_service.rules.policy import AccountRules, Limit
from policy_service.rules.state import AccountState
from spendgate.canonical import format_micros


class LimitUsage(NamedTuple):
    """How much of one limit is used."""

    limit: Limit
    scope: str
    micros: int
    purchases: int

    def fits(self, micros: int) -> bool:
        limit = self.limit
        return (limit.max_micros is None or self.micros + micros <= limit.max_micros) and (
            limit.max_count is None or self.purchases < limit.max_count
        )

    def label(self) -> str:
        domain = self.scope.partition(" ")[2]
        return f"{self.limit.label} for {domain}" if domain else self.limit.label


def usage_of(state: AccountState, limit: Limit, scope: str, now: Now) -> LimitUsage:
    start_s = limit.window.start_s(now.ledger_s, now.calendar)
    return LimitUsage(limit, scope, *state.totals[scope].since(start_s))


def usages(
    state: AccountState,
    rules: AccountRules,
    spender: str,
    domain: str | None,
    now: Now,
) -> list[LimitUsage]:
    """Without a domain, the limits by domain are left out."""
    found = []
    for limit in rules.limits:
        if domain is not None or not limit.per_domain:
            scope = state.domain_scope(spender, domain) if domain and limit.per_domain else spender
            found.append(usage_of(state, limit, scope, now))
    return found


def all_usages(
    state: AccountState,
    credential_id: str,
    rules: AccountRules,
    domain: str | None,
    now: Now,
) -> list[LimitUsage]:
    """The usage of a credential's own limits, then of those that it shares with its account."""
    found = usages(state, rules, credential_id, domain, now)
    if (shared := state.rules) is not None and shared.currency == rules.currency:
        found += usages(state, shared, shared.currency, domain, now)
    return found


def remaining_micros(used: list[LimitUsage], less_micros: int = 0) -> int:
    """What the tightest cap on money has left."""
    lefts = [most - each.micros for each in used if (most := each.limit.max_micros) is not None]
    return max(0, min(lefts) - less_micros)


def over_limit(
    state: AccountState, usage: LimitUsage, micros: int, currency: str, now: Now
) -> list[Objection]:
    limit, series, found = usage.limit, state.totals[usage.scope], []
    if limit.max_micros is not None and usage.micros + micros > limit.max_micros:
        lifts_at_s = None
        if micros <= limit.max_micros:
            spent_at_s = series.last_to_leave_s(micros=limit.max_micros - micros)
            lifts_at_s = limit.window.forgets_at_s(spent_at_s, now.calendar)
        left = show(max(0, limit.max_micros - usage.micros), currency)
        message = (
            f"{show(micros, currency)} is over what is left of the {usage.label()}: "
            f"{left} of {show(limit.max_micros, currency)}."
        )
        found.append(Objection(limit.code, message, lifts_at_s))
    if limit.max_count is not None and usage.purchases >= limit.max_count:
        lifts_at_s = None
        if limit.max_count:
            spent_at_s = series.last_to_leave_s(events=limit.max_count - 1)
            lifts_at_s = limit.window.forgets_at_s(spent_at_s, now.calendar)
        message = f"The {usage.label()} of {limit.max_count:,} purchases is used up."
        found.append(Objection(limit.count_code, message, lifts_at_s))
    return found


def show(micros: int, currency: str) -> str:
    return f"{format_micros(micros, currency)} {currency}"
