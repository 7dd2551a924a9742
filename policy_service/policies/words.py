"""Policies, and the differences between them, as people read them."""

from typing import NamedTuple

from spendgate.models import AccountPolicy, Limit, Policy, Usage


class Difference(NamedTuple):
    rule: str
    before: str | None
    after: str | None

    def __str__(self) -> str:
        if self.before is None:
            return f"{self.rule}: {self.after}"
        return f"{self.rule}: {self.before} -> {self.after or 'removed'}"


def rules_in_words(policy: AccountPolicy) -> dict[str, str]:
    own = policy if isinstance(policy, Policy) else None

    def money(amount: str | None) -> str | None:
        return amount and f"{amount} {policy.currency}"

    words: dict[str, object] = {
        "currency": None if own else policy.currency,
        "per purchase": own and money(own.per_tx_max),
        "daily": money(policy.daily_max),
        "day": f"calendar day in {policy.timezone}" if policy.timezone else "any 24 hours",
        "domains": own and _listed(own.allowed_domains),
        "blocked domains": _listed(policy.blocked_domains),
        "limits": "; ".join(_limit(each, policy.currency) for each in policy.limits or ()),
    }
    if own is not None:
        repeats, denials = own.repeat_brake, own.denial_brake
        words |= {
            "payees": _listed(own.allowed_payees),
            "networks": _listed(own.allowed_networks),
            "assets": _listed(own.allowed_assets),
            "x402 validity": _seconds(own.max_validity_s),
            "expires": own.expires_at and f"{own.expires_at:%Y-%m-%d %H:%M:%S} UTC",
            "same purchase": repeats and f"at most {repeats.count} in {repeats.window}",
            "freeze at": denials and f"{denials.count} denials in {denials.window}",
            "approval above": money(own.approval_above),
            "daily model costs": own.daily_model_cost_max and f"{own.daily_model_cost_max} USD",
            "approvals last": _seconds(own.approval_ttl_s),
        }
    return {rule: str(text) for rule, text in words.items() if text}


def _listed(items: list[str] | None) -> str | None:
    return None if items is None else ", ".join(items) or "none"


def _seconds(count: int | None) -> str | None:
    return None if count is None else f"{count} s"


def _limit(limit: Limit, currency: str) -> str:
    most = [] if limit.max is None else [f"{limit.max} {currency}"]
    if limit.max_count is not None:
        most.append(f"{limit.max_count} purchases")
    span = f"a calendar {limit.window}"
    if limit.window == "lifetime":
        span = "in all"
    elif limit.window[0].isdecimal():
        span = f"in any {limit.window}"
    zone = f" in {limit.timezone}" if limit.timezone else ""
    return f"{' and '.join(most)} {span}{zone}{' for each domain' if limit.per_domain else ''}"


def differences(before: AccountPolicy | None, after: AccountPolicy) -> list[Difference]:
    old, new = {} if before is None else rules_in_words(before), rules_in_words(after)
    found = (Difference(rule, old.get(rule), new.get(rule)) for rule in new | old)
    return [each for each in found if each.before != each.after]


def usage_in_words(usage: Usage) -> str:
    used = [] if usage.max is None else [f"{usage.spent} of {usage.max} {usage.currency}"]
    if usage.max_count is not None:
        used.append(f"{usage.count:,} of {usage.max_count:,} purchases")
    return f"{usage.label}: {' and '.join(used)}"
