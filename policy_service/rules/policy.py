"""Policies in the form that `decide` reads."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from policy_service.rules.domains import DomainList
from policy_service.rules.windows import (
    DAY_S,
    HOUR_S,
    Period,
    Rolling,
    Window,
    parse_rolling,
    parse_window,
)
from spendgate import models
from spendgate.money import read_micros

_DEFAULT_MAX_VALIDITY_S = 8 * DAY_S  # some sellers ask for just over seven days
_ADJECTIVES = {"day": "daily", "week": "weekly", "month": "monthly", "lifetime": "lifetime"}


@dataclass(frozen=True, slots=True)
class Limit:
    """A cap on a running total."""

    label: str
    window: Window
    max_micros: int | None
    max_count: int | None
    shared: bool
    """Whether the whole account draws on it."""
    per_domain: bool
    code: str
    count_code: str


class Brake(NamedTuple):
    most: int
    window: Rolling
    label: str


class AccountRules:
    """One version of an account's policy. A credential's has all this and more."""

    def __init__(self, policy: models.AccountPolicy) -> None:
        shared = not isinstance(policy, models.Policy)
        self.policy = policy
        self.currency = policy.currency
        self.blocked = DomainList(policy.blocked_domains) if policy.blocked_domains else None
        self.limits = [_limit(each, policy.timezone, shared) for each in policy.limits or ()]
        if policy.daily_max is not None:
            self.limits.insert(0, _daily(policy.daily_max, policy.timezone, shared))
        windows = dict.fromkeys(limit.window for limit in self.limits)
        self.periods = [window for window in windows if isinstance(window, Period)]


class Rules(AccountRules):
    """One version of a credential's policy. Its first limit is the daily cap."""

    policy: models.Policy

    def __init__(self, policy: models.Policy) -> None:
        super().__init__(policy)
        self.per_tx_micros = read_micros(policy.per_tx_max)
        self.max_validity_s = (
            _DEFAULT_MAX_VALIDITY_S if policy.max_validity_s is None else policy.max_validity_s
        )
        self.domains = DomainList(policy.allowed_domains)
        lists = {
            "payee": policy.allowed_payees,
            "network": policy.allowed_networks,
            "asset": policy.allowed_assets,
        }
        self.only = {name: frozenset(only) for name, only in lists.items() if only is not None}
        self.expires_s = None if policy.expires_at is None else int(policy.expires_at.timestamp())
        self.repeat_brake = _brake(policy.repeat_brake)
        self.denial_brake = _brake(policy.denial_brake)
        self.approval_micros = _micros(policy.approval_above)
        self.approval_ttl_s = policy.approval_ttl_s or HOUR_S
        self.model_limit = None
        if (most_micros := _micros(policy.daily_model_cost_max)) is not None:
            label, code = "daily cap on model costs", "model_cap_exceeded"
            self.model_limit = replace(
                self.limits[0], max_micros=most_micros, label=label, code=code
            )


def _daily(amount: str, zone: str | None, shared: bool) -> Limit:
    label, code = ("daily cap", "daily_cap_exceeded")
    if shared:
        label, code = f"account's {label}", "account_limit_exceeded"
    window = Period(f"day {zone}") if zone else Rolling(DAY_S)
    return Limit(label, window, read_micros(amount), None, shared, False, code, "")


def _limit(limit: models.Limit, zone: str | None, shared: bool) -> Limit:
    prefix = ("account_" if shared else "") + ("domain_" if limit.per_domain else "")
    owner = "account's " if shared else ""
    return Limit(
        f"{owner}{_ADJECTIVES.get(limit.window, limit.window)} limit",
        parse_window(limit.window, limit.timezone or zone or "UTC"),
        _micros(limit.max),
        limit.max_count,
        shared,
        limit.per_domain,
        f"{prefix}limit_exceeded",
        f"{prefix}count_exceeded",
    )


def _brake(brake: models.policy.Brake | None) -> Brake | None:
    return None if brake is None else Brake(brake.count, parse_rolling(brake.window), brake.window)


def _micros(amount: str | None) -> int | None:
    return None if amount is None else read_micros(amount)
