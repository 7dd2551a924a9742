"""Policies, and the differences between them, as people read them."""

from typing import Any, NamedTuple

from policy_service.policies.fields import FIELDS, Field, Kind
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
    values = dict(policy)
    if isinstance(policy, Policy):
        del values["currency"]  # It cannot change, and an agent's caps always show it.
    fields = (field for name, field in FIELDS.items() if name in values)
    words = {f.wording.rule: _in_words(f, values[f.name], policy.currency) for f in fields}
    return {rule: text for rule, text in words.items() if text}


def _in_words(field: Field, value: Any, currency: str) -> str | None:
    if value is None:
        return field.wording.unset
    if field.kind is Kind.AMOUNT:
        value = f"{value} {field.currency or currency}"
    elif field.kind is Kind.LIMITS:
        value = "; ".join(_limit(each, currency) for each in value)
    elif isinstance(value, list):
        value = ", ".join(value) or "none"
    return field.wording.template.format(value)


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
