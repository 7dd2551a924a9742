"""From what an owner writes to a policy in normal form."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar
from zoneinfo import available_timezones

from policy_service.policies.domains import normalize_allowed_entry, normalize_entry
from policy_service.rules.assets import normal_address, normal_network
from policy_service.rules.windows import Period, parse_rolling, parse_window
from spendgate import money
from spendgate.errors import InvalidInput
from spendgate.models import AccountPolicy, Limit, Policy
from spendgate.models.fields import parse_field
from spendgate.models.policy import Brake, LimitInput, PolicyChange, SharedChange

AnyPolicy = TypeVar("AnyPolicy", Policy, AccountPolicy)

_AMOUNTS = ("per_tx_max", "daily_max", "approval_above", "daily_model_cost_max")


def changed_policy(
    kind: type[AnyPolicy], base: AnyPolicy | None, change: SharedChange
) -> AnyPolicy:
    """`base` with the fields that `change` names. It must end up whole."""
    fields: dict[str, Any] = {} if base is None else dict(base)
    named = {name: getattr(change, name) for name in change.model_fields_set}
    currency = named.get("currency", fields.get("currency"))
    if currency is None:
        raise InvalidInput(("currency", "is required, such as USD"))
    for name in kind.model_fields:
        if name in _AMOUNTS and (name in named or f"{name}_minor" in named):
            fields[name] = _amount(name, named, "USD" if "model" in name else currency)
        elif name in named:
            fields[name] = None if named[name] is None else _normal(name, named[name], currency)
    for name, field in kind.model_fields.items():
        if field.is_required() and fields.get(name) is None:
            mend = f"in major units or as {name}_minor" if name in _AMOUNTS else '["*"] allows any'
            raise InvalidInput((name, f"is required; {mend}"))
    if kind is AccountPolicy and base is not None and currency != base.currency:
        _refuse_kept_amounts(base, named)
    return kind(**fields)


def credential_draft(present: Policy | None, change: PolicyChange, *, whole: bool) -> Policy:
    """What would follow a credential's `present` policy."""
    policy = changed_policy(Policy, None if whole else present, change)
    if present is not None and policy.currency != present.currency:
        raise InvalidInput(
            ("currency", f"must stay {present.currency}; another currency needs a new credential")
        )
    return policy


def _refuse_kept_amounts(base: AccountPolicy, named: Mapping[str, Any]) -> None:
    """Or a cap of 5,000 yen would become one of 5,000 dollars."""
    amounts = {
        "daily_max": base.daily_max,
        "limits": any(limit.max for limit in base.limits or ()),
    }
    for name, has_amount in amounts.items():
        if has_amount and name not in named and f"{name}_minor" not in named:
            raise InvalidInput((name, f"is in {base.currency}; give it again in the new currency"))


def _normal(name: str, value: Any, currency: str) -> Any:
    if name in _LISTS:
        items = (parse_field(f"{name}.{n}", _LISTS[name], item) for n, item in enumerate(value))
        return list(dict.fromkeys(items))
    if name == "limits":
        return [_limit(f"limits.{n}.", each, currency) for n, each in enumerate(value)] or None
    if name.endswith("_brake"):
        window = value.window.strip()
        parse_field(f"{name}.window", parse_rolling, window)
        return Brake(count=value.count, window=window)
    return parse_field(name, _SCALARS[name], value) if name in _SCALARS else value


def _amount(name: str, given: Mapping[str, Any], currency: str, at: str = "") -> str | None:
    major, minor = given.get(name), given.get(f"{name}_minor")
    if major is not None and minor is not None:
        raise InvalidInput((at + name, f"give either {name} or {name}_minor, and not both"))
    if major is not None:
        return money.format_micros(money.major_to_micros(major, round_up=False), currency)
    if minor is not None:
        micros = parse_field(f"{at}{name}_minor", money.minor_to_micros, minor, currency)
        return money.format_micros(micros, currency)
    return None


def _limit(at: str, given: LimitInput, currency: str) -> Limit:
    # Not lower-cased: 1M may mean a month, and must not become a minute.
    window, zone = given.window.strip(), given.timezone
    parsed = parse_field(f"{at}window", parse_window, window, "UTC")
    if zone is not None:
        if not isinstance(parsed, Period):
            raise InvalidInput((f"{at}timezone", "goes only with day, week or month"))
        zone = parse_field(f"{at}timezone", normal_time_zone, zone)
    most = _amount("max", dict(given), currency, at)
    if most is None and given.max_count is None:
        raise InvalidInput((f"{at}max", "is required, unless there is a max_count"))
    return Limit(
        window=window,
        max=most,
        max_count=given.max_count,
        per_domain=given.per_domain,
        timezone=zone,
    )


def _address(text: str) -> str:
    if not re.fullmatch(r"[!-~]{1,128}", text := text.strip()) or re.fullmatch(r"\D{1,12}", text):
        raise ValueError("must be an address as x402 terms give it, not a name or a symbol")
    return normal_address(text)


def _whole_second(moment: datetime) -> datetime:
    if not 2000 <= moment.year < 9000:
        raise ValueError("must be in a year from 2000 to 8999")
    return moment.astimezone(UTC).replace(microsecond=0)


def normal_time_zone(text: str) -> str:
    name = _time_zones().get(text.strip().lower())
    if name is None:
        raise ValueError("must be an IANA time zone, such as Asia/Tokyo or UTC")
    return name


@cache
def _time_zones() -> dict[str, str]:
    # "localtime" is whatever the host says, which another host may say differently.
    return {name.lower(): name for name in available_timezones() - {"localtime"}}


_LISTS: dict[str, Callable[[str], str]] = {
    "allowed_domains": normalize_allowed_entry,
    "blocked_domains": normalize_entry,
    "allowed_payees": _address,
    "allowed_networks": lambda text: normal_network(text.strip()),
    "allowed_assets": _address,
}
_SCALARS: dict[str, Callable[[Any], Any]] = {
    "timezone": normal_time_zone,
    "expires_at": _whole_second,
}
