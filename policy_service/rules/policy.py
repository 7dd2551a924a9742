"""Policies in the form that `decide` reads."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from policy_service.rules.domains import DomainList
from policy_service.rules.entries import AccountPolicyClaims, BrakeClaims, LimitClaims, PolicyClaims
from policy_service.rules.windows import (
    DAY_S,
    HOUR_S,
    Period,
    Rolling,
    Window,
    parse_rolling,
    parse_window,
)
from spendgate.canonical import read_micros

POLICY = TypeAdapter(PolicyClaims)
ACCOUNT_POLICY = TypeAdapter(AccountPolicyClaims)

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

    def __init__(self, policy: AccountPolicyClaims) -> None:
        shared, zone = not isinstance(self, Rules), policy.get("timezone")
        try:
            (ACCOUNT_POLICY if shared else POLICY).validate_python(policy)
        except ValidationError:
            self.understood = False
        else:
            self.understood = True
        self.policy = policy
        self.currency = policy["currency"]
        blocked = policy.get("blocked_domains")
        self.blocked = DomainList(blocked) if blocked else None
        self.limits = [_limit(each, zone, shared) for each in policy.get("limits", ())]
        if not shared or "daily_max" in policy:
            self.limits.insert(0, _daily(policy["daily_max"], zone, shared))
        windows = dict.fromkeys(limit.window for limit in self.limits)
        self.periods = [window for window in windows if isinstance(window, Period)]


class Rules(AccountRules):
    """One version of a credential's policy. Its first limit is the daily cap."""

    def __init__(self, policy: PolicyClaims) -> None:
        super().__init__(policy)
        self.per_tx_micros = read_micros(policy["per_tx_max"])
        self.max_validity_s = policy.get("max_validity_s", _DEFAULT_MAX_VALIDITY_S)
        self.domains = DomainList(policy["allowed_domains"])
        lists = {
            "payee": policy.get("allowed_payees"),
            "network": policy.get("allowed_networks"),
            "asset": policy.get("allowed_assets"),
        }
        self.only = {name: frozenset(only) for name, only in lists.items() if only is not None}
        expiry = policy.get("expires_at")
        self.expires_s = None if expiry is None else int(datetime.fromisoformat(expiry).timestamp())
        self.repeat_brake = _brake(policy.get("repeat_brake"))
        self.denial_brake = _brake(policy.get("denial_brake"))
        self.approval_micros = _micros(policy.get("approval_above"))
        self.approval_ttl_s = policy.get("approval_ttl_s") or HOUR_S
        self.model_limit = None
        if (most_micros := _micros(policy.get("daily_model_cost_max"))) is not None:
            label, code = "daily cap on model costs", "model_cap_exceeded"
            self.model_limit = replace(
                self.limits[0], max_micros=most_micros, label=label, code=code
            )


@lru_cache(maxsize=16_384)
def parse_rules(policy_json: str) -> Rules:
    return Rules(from_json(policy_json))


@lru_cache(maxsize=16_384)
def parse_account_rules(policy_json: str) -> AccountRules:
    return AccountRules(from_json(policy_json))


def _daily(amount: str, zone: str | None, shared: bool) -> Limit:
    label, code = ("daily cap", "daily_cap_exceeded")
    if shared:
        label, code = f"account's {label}", "account_limit_exceeded"
    window = Period(f"day {zone}") if zone else Rolling(DAY_S)
    return Limit(label, window, read_micros(amount), None, shared, False, code, "")


def _limit(limit: LimitClaims, zone: str | None, shared: bool) -> Limit:
    per_domain, window = limit.get("per_domain", False), limit["window"]
    prefix = ("account_" if shared else "") + ("domain_" if per_domain else "")
    owner = "account's " if shared else ""
    return Limit(
        f"{owner}{_ADJECTIVES.get(window, window)} limit",
        parse_window(window, limit.get("timezone") or zone or "UTC"),
        _micros(limit.get("max")),
        limit.get("max_count"),
        shared,
        per_domain,
        f"{prefix}limit_exceeded",
        f"{prefix}count_exceeded",
    )


def _brake(brake: BrakeClaims | None) -> Brake | None:
    return brake and Brake(brake["count"], parse_rolling(brake["window"]), brake["window"])


def _micros(amount: str | None) -> int | None:
    return None if amount is None else read_micros(amount)
