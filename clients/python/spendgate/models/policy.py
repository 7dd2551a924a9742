"""Spending policies."""

from datetime import datetime
from typing import Annotated

from pydantic import ConfigDict, Field, JsonValue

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

Domains = Annotated[list[Annotated[str, Field(max_length=400)]], Field(max_length=MAX_LIST_ITEMS)]

_EXAMPLE: JsonValue = {
    "currency": "USD",
    "per_tx_max_minor": 100,
    "daily_max_minor": 500,
    "allowed_domains": ["api.example.com"],
}


class PolicyChange(Input):
    """The fields to change. The others keep their values; null removes an optional one."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"daily_max": "10"}]})

    currency: Currency | None = Field(
        default=None, description="ISO 4217. A credential keeps its first currency."
    )
    per_tx_max: MajorUnits | None = Field(
        default=None, description="The most that one purchase may cost, in major units (dollars)."
    )
    per_tx_max_minor: MinorUnits | None = Field(
        default=None, description="The same in minor units (cents). Give one of the two."
    )
    daily_max: MajorUnits | None = Field(
        default=None, description="The most that a day's purchases may cost, in major units."
    )
    daily_max_minor: MinorUnits | None = Field(
        default=None, description="The same in minor units. Give one of the two."
    )
    allowed_domains: Domains | None = Field(
        default=None,
        description="Each is a host, `host:port`, `*.example.com` or `*`. `http://` in front "
        "allows plain http.",
    )
    timezone: Annotated[str, Field(max_length=64)] | None = Field(
        default=None,
        description="With an IANA zone, a day is the calendar day there; without, it is any 24 "
        "hours.",
    )
    max_validity_s: Annotated[int, Field(strict=True, ge=0, le=366 * 86400)] | None = Field(
        default=None,
        description="The longest that an x402 signature may stay collectable, in seconds; 8 "
        "days if not set.",
    )
    expected_version: Annotated[int, Field(strict=True, ge=0)] | None = Field(
        default=None,
        description="Refuse the change unless this is the current version (0: no policy yet).",
    )


class PolicyInput(PolicyChange):
    """A whole policy. It needs a currency, both caps and the allowed domains."""

    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    currency: Currency
    allowed_domains: Domains


class Policy(Output):
    """A policy in the normal form that the ledger records. It is also valid as input."""

    currency: str
    per_tx_max: Amount
    daily_max: Amount
    allowed_domains: list[str]
    timezone: str | None = None
    max_validity_s: int | None = left_out_when(None)


class PolicyVersion(Output):
    credential_id: str
    version: int
    policy: Policy
    created_at: datetime
    created_by: str = Field(description="The id of the key that set it.")
