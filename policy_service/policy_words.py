"""Policies, and the differences between them, as people read them."""

from typing import NamedTuple

from spendgate.models import Policy


class Difference(NamedTuple):
    rule: str
    before: str | None
    after: str | None

    def __str__(self) -> str:
        if self.before is None:
            return f"{self.rule}: {self.after}"
        return f"{self.rule}: {self.before} -> {self.after or 'removed'}"


def rules_in_words(policy: Policy) -> dict[str, str]:
    words = {
        "per purchase": f"{policy.per_tx_max} {policy.currency}",
        "daily": f"{policy.daily_max} {policy.currency}",
        "day": f"calendar day in {policy.timezone}" if policy.timezone else "any 24 hours",
        "domains": ", ".join(policy.allowed_domains) or "none",
    }
    if policy.max_validity_s is not None:
        words["x402 validity"] = f"{policy.max_validity_s} s"
    return words


def differences(before: Policy | None, after: Policy) -> list[Difference]:
    old, new = {} if before is None else rules_in_words(before), rules_in_words(after)
    found = (Difference(rule, old.get(rule), new.get(rule)) for rule in new | old)
    return [each for each in found if each.before != each.after]
