"""From what an owner writes to a policy in normal form."""

from collections.abc import Mapping
from typing import Any, TypeVar

from policy_service.policies.fields import FIELDS, Field, Kind
from policy_service.policies.fields import normal_time_zone as normal_time_zone
from policy_service.rules.windows import Period, parse_rolling, parse_window
from spendgate import money
from spendgate.errors import InvalidInput
from spendgate.models import AccountPolicy, Limit, Policy
from spendgate.models.fields import parse_field
from spendgate.models.policy import Brake, LimitInput, PolicyChange, SharedChange

AnyPolicy = TypeVar("AnyPolicy", Policy, AccountPolicy)


def changed_policy(
    kind: type[AnyPolicy], base: AnyPolicy | None, change: SharedChange
) -> AnyPolicy:
    """`base` with the fields that `change` names. The result must have every required field."""
    values: dict[str, Any] = {} if base is None else dict(base)
    given = {name: getattr(change, name) for name in change.model_fields_set}
    named = {name.removesuffix("_minor") for name in given}
    currency = (values | given).get("currency")
    if currency is None:
        raise InvalidInput(("currency", "is required, such as USD"))
    values |= {n: _normal(FIELDS[n], given, currency) for n in kind.model_fields if n in named}
    for name, declared in kind.model_fields.items():
        if declared.is_required() and values.get(name) is None:
            is_amount = FIELDS[name].kind is Kind.AMOUNT
            mend = f"in major units or as {name}_minor" if is_amount else '["*"] allows any'
            raise InvalidInput((name, f"is required; {mend}"))
    # Amounts must be given again with a new currency, or 5,000 yen would become 5,000 dollars.
    if kind is AccountPolicy and base is not None and currency != base.currency:
        for name, kept in base:
            if name not in named and _has_amount(FIELDS[name], kept):
                mend = f"is in {base.currency}; give it again in the new currency"
                raise InvalidInput((name, mend))
    return kind(**values)


def credential_draft(present: Policy | None, change: PolicyChange, *, whole: bool) -> Policy:
    """The policy that would follow a credential's `present` one."""
    policy = changed_policy(Policy, None if whole else present, change)
    if present is not None and policy.currency != present.currency:
        raise InvalidInput(
            ("currency", f"must stay {present.currency}; another currency needs a new credential")
        )
    return policy


def _has_amount(field: Field, value: Any) -> bool:
    if field.kind is Kind.LIMITS:
        return any(limit.max for limit in value or ())
    return field.kind is Kind.AMOUNT and field.currency is None and value is not None


def _normal(field: Field, given: Mapping[str, Any], currency: str) -> Any:
    name, value = field.name, given.get(field.name)
    match field.kind:
        case Kind.AMOUNT:
            return _amount(name, given, field.currency or currency)
        case _ if value is None:
            return None
        case Kind.ALLOWLIST | Kind.BLOCKLIST:
            items = (parse_field(f"{name}.{n}", field.normal, item) for n, item in enumerate(value))
            return list(dict.fromkeys(items))
        case Kind.LIMITS:
            return [_limit(f"{name}.{n}.", each, currency) for n, each in enumerate(value)] or None
        case Kind.BRAKE:
            parse_field(f"{name}.window", parse_rolling, window := value.window.strip())
            return Brake(count=value.count, window=window)
    return parse_field(name, field.normal, value)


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
    # The window keeps its case, because 1M may mean a month and must not become a minute.
    window, zone = given.window.strip(), given.timezone
    parsed = parse_field(f"{at}window", parse_window, window, "UTC")
    if zone is not None:
        if not isinstance(parsed, Period):
            raise InvalidInput((f"{at}timezone", "goes only with day, week or month"))
        zone = parse_field(f"{at}timezone", normal_time_zone, zone)
    most = _amount("max", dict(given), currency, at)
    if most is None and given.max_count is None:
        raise InvalidInput((f"{at}max", "is required, unless there is a max_count"))
    count, per_domain = given.max_count, given.per_domain
    return Limit(window=window, max=most, max_count=count, per_domain=per_domain, timezone=zone)
