"""A policy, from what an owner writes to the form that `decide` reads."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from policy_service.rules.domains import DomainList, normalize_allowed_entry
from policy_service.rules.entries import Calendar
from policy_service.rules.windows import DAY_S, Period, Rolling, Window
from spendgate import money
from spendgate.errors import InvalidInput
from spendgate.models import Policy, PolicyChange
from spendgate.models.fields import parse_field

_DEFAULT_MAX_VALIDITY_S = 8 * DAY_S  # some sellers ask for just over seven days


@dataclass(frozen=True, slots=True)
class Limit:
    """A cap on a running total."""

    code: str
    label: str
    window: Window
    max_micros: int


class Rules:
    """One version of a policy, prepared for deciding."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.currency = policy.currency
        self.per_tx_micros = money.read_micros(policy.per_tx_max)
        self.max_validity_s = (
            _DEFAULT_MAX_VALIDITY_S if policy.max_validity_s is None else policy.max_validity_s
        )
        self.domains = DomainList(policy.allowed_domains)
        day = Period(f"day {policy.timezone}") if policy.timezone else Rolling(DAY_S)
        self.daily = Limit(
            "daily_cap_exceeded", "daily cap", day, money.read_micros(policy.daily_max)
        )
        self.limits = [self.daily]
        self.periods = [limit.window for limit in self.limits if isinstance(limit.window, Period)]

    def calendar(self, now_s: int) -> Calendar:
        return {period.name: period.bounds_s(now_s) for period in self.periods}


def changed_policy(base: Policy | None, change: PolicyChange) -> Policy:
    """`base` with the fields that `change` names, in normal form. It must end up whole."""
    fields: dict[str, Any] = {} if base is None else base.model_dump()
    named = {name: getattr(change, name) for name in change.model_fields_set}
    fields |= {name: named[name] for name in named.keys() & Policy.model_fields.keys()}
    if fields.get("currency") is None:
        raise InvalidInput(("currency", "is required, such as USD"))
    for cap in ("per_tx_max", "daily_max"):
        if cap in named or f"{cap}_minor" in named or base is None:
            fields[cap] = _cap(cap, named, fields["currency"])
    if fields.get("allowed_domains") is None:
        raise InvalidInput(("allowed_domains", 'is required; ["*"] allows any domain'))
    if "allowed_domains" in named:
        entries = (
            parse_field(f"allowed_domains.{index}", normalize_allowed_entry, entry)
            for index, entry in enumerate(named["allowed_domains"])
        )
        fields["allowed_domains"] = list(dict.fromkeys(entries))
    if named.get("timezone") is not None:
        fields["timezone"] = parse_field("timezone", normal_time_zone, named["timezone"])
    return Policy(**fields)


def _cap(name: str, named: Mapping[str, Any], currency: str) -> str:
    major: Decimal | None = named.get(name)
    minor: int | None = named.get(f"{name}_minor")
    if major is not None and minor is None:
        micros = money.major_to_micros(major, round_up=False)
    elif minor is not None and major is None:
        micros = parse_field(f"{name}_minor", money.minor_to_micros, minor, currency)
    elif major is None:
        raise InvalidInput((name, f"is required, in major units or as {name}_minor"))
    else:
        raise InvalidInput((name, f"give either {name} or {name}_minor, and not both"))
    return money.format_micros(micros, currency)


def normal_time_zone(text: str) -> str:
    name = _time_zones().get(text.strip().lower())
    if name is None:
        raise ValueError("must be an IANA time zone, such as Asia/Tokyo or UTC")
    return name


@cache
def _time_zones() -> dict[str, str]:
    # "localtime" is whatever the host says, which another host may say differently.
    return {name.lower(): name for name in available_timezones() - {"localtime"}}
