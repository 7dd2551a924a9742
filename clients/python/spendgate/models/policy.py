"""Spending policies: a credential's, and the one that a whole account shares."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import AwareDatetime, BeforeValidator, ConfigDict, Field, JsonValue

from spendgate.models.fields import (
    MAX_LIST_ITEMS,
    Amount,
    Currency,
    Input,
    MajorUnits,
    MinorUnits,
    Output,
    left_out_when,
)

MAX_LIMITS = 20

Words = Annotated[list[Annotated[str, Field(max_length=400)]], Field(max_length=MAX_LIST_ITEMS)]
_Zone = Annotated[str, Field(max_length=64)]
_Window = Annotated[str, Field(max_length=16)]

_EXAMPLE: JsonValue = {
    "currency": "USD",
    "per_tx_max_minor": 100,
    "daily_max_minor": 500,
    "allowed_domains": ["api.example.com"],
}


def _not_a_number(value: Any) -> Any:
    if not (isinstance(value, datetime) or (isinstance(value, str) and ":" in value)):
        raise ValueError("must be a time with an offset, such as 2030-01-31T00:00:00Z")
    return value


class LimitInput(Input):
    """The most that may be spent, or the most purchases, or both, in a window."""

    window: _Window = Field(
        description="A rolling window from `1m` to `31d` (in s, m, h or d); the calendar `day`, "
        "`week` or `month`; or `lifetime`.",
        examples=["7d"],
    )
    max: MajorUnits | None = Field(default=None, description="In major units (dollars).")
    max_minor: MinorUnits | None = Field(default=None, description="The same in minor units.")
    max_count: Annotated[int, Field(strict=True, ge=0, le=10**12)] | None = None
    per_domain: Annotated[bool, Field(strict=True)] = Field(
        default=False, description="Whether each domain gets this much."
    )
    timezone: _Zone | None = Field(
        default=None, description="For a calendar window. By default the policy's, or else UTC."
    )


class BrakeInput(Input):
    count: Annotated[int, Field(strict=True, ge=1, le=500)]
    window: _Window = Field(description="Rolling, from `1m` to `31d`.", examples=["10m"])


class SharedChange(Input):
    """The fields that both kinds of policy have."""

    currency: Currency | None = Field(
        default=None, description="ISO 4217. A credential keeps its first currency."
    )
    daily_max: MajorUnits | None = Field(
        default=None, description="The most that a day's purchases may cost, in major units."
    )
    daily_max_minor: MinorUnits | None = Field(
        default=None, description="The same in minor units (cents). Give one of the two."
    )
    timezone: _Zone | None = Field(
        default=None,
        description="With an IANA zone, a day is the calendar day there; without, it is any 24 "
        "hours.",
    )
    limits: Annotated[list[LimitInput], Field(max_length=MAX_LIMITS)] | None = Field(
        default=None, description="Further limits. Each counts what was spent before it was set."
    )
    blocked_domains: Words | None = Field(
        default=None, description="Denied even if allowed. Written as allowed domains are."
    )
    expected_version: Annotated[int, Field(strict=True, ge=0)] | None = Field(
        default=None,
        description="Refuse the change unless this is the current version (0: no policy yet).",
    )


class AccountPolicyChange(SharedChange):
    """Limits that all of an account's credentials share. A first one needs a currency."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"currency": "USD", "daily_max": "50"}]}
    )


class PolicyChange(SharedChange):
    """The fields to change. The others keep their values; null removes an optional one."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"daily_max": "10"}]})

    per_tx_max: MajorUnits | None = Field(
        default=None, description="The most that one purchase may cost, in major units (dollars)."
    )
    per_tx_max_minor: MinorUnits | None = Field(
        default=None, description="The same in minor units. Give one of the two."
    )
    allowed_domains: Words | None = Field(
        default=None,
        description="Each is a host, `host:port`, `*.example.com` or `*`. `http://` in front "
        "allows plain http.",
    )
    allowed_payees: Words | None = Field(
        default=None, description="The only addresses that x402 terms may pay."
    )
    allowed_networks: Words | None = Field(
        default=None, description="The only networks: CAIP-2, or names such as `base`."
    )
    allowed_assets: Words | None = Field(default=None, description="The only tokens, by address.")
    max_validity_s: Annotated[int, Field(strict=True, ge=0, le=366 * 86400)] | None = Field(
        default=None,
        description="The longest that an x402 signature may stay collectable, in seconds; 8 "
        "days if not set.",
    )
    expires_at: Annotated[AwareDatetime, BeforeValidator(_not_a_number)] | None = Field(
        default=None, description="From this time on, everything is denied."
    )
    repeat_brake: BrakeInput | None = Field(
        default=None, description="Allow the same purchase at most `count` times in the window."
    )
    denial_brake: BrakeInput | None = Field(
        default=None, description="Freeze the credential at `count` denials in the window."
    )
    approval_above: MajorUnits | None = Field(
        default=None, description="A purchase above this needs an owner's approval."
    )
    approval_above_minor: MinorUnits | None = Field(
        default=None, description="The same in minor units."
    )
    daily_model_cost_max: MajorUnits | None = Field(
        default=None,
        description="The most that a day's model calls may cost, in US dollars, over all the "
        "credential's supervised runs.",
    )
    approval_ttl_s: Annotated[int, Field(strict=True, ge=60, le=7 * 86400)] | None = Field(
        default=None,
        description="How long a request waits, and then how long its answer holds; an hour if "
        "not set.",
    )


class PolicyInput(PolicyChange):
    """A whole policy. It needs a currency, both caps and the allowed domains."""

    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    currency: Currency
    allowed_domains: Words


class Limit(Output):
    window: str
    max: Amount | None = left_out_when(None)
    max_count: int | None = left_out_when(None)
    per_domain: bool = left_out_when(False)
    timezone: str | None = left_out_when(None)


class Brake(Output):
    count: int
    window: str


class AccountPolicy(Output):
    """In the normal form that the ledger records. It is also valid as input."""

    currency: str
    daily_max: Amount | None = None
    timezone: str | None = None
    limits: list[Limit] | None = left_out_when(None)
    blocked_domains: list[str] | None = left_out_when(None)


class Policy(AccountPolicy):
    """In the normal form that the ledger records. It is also valid as input."""

    daily_max: Amount
    per_tx_max: Amount
    allowed_domains: list[str]
    allowed_payees: list[str] | None = left_out_when(None)
    allowed_networks: list[str] | None = left_out_when(None)
    allowed_assets: list[str] | None = left_out_when(None)
    max_validity_s: int | None = left_out_when(None)
    expires_at: AwareDatetime | None = left_out_when(None)
    repeat_brake: Brake | None = left_out_when(None)
    denial_brake: Brake | None = left_out_when(None)
    approval_above: Amount | None = left_out_when(None)
    approval_ttl_s: int | None = left_out_when(None)
    daily_model_cost_max: Amount | None = left_out_when(None)


class _Version(Output):
    version: int
    created_at: datetime
    created_by: str = Field(description="The id of the key that set it.")


class PolicyVersion(_Version):
    credential_id: str
    policy: Policy


class AccountPolicyVersion(_Version):
    policy: AccountPolicy


class Usage(Output):
    """How much of one running limit is used."""

    label: str = Field(examples=["daily cap"])
    currency: str
    spent: Amount
    max: Amount | None
    count: int
    max_count: int | None
