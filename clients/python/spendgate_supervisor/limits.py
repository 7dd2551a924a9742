"""What a run may use, as flags and policy files state it."""

import re
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, field_validator

from spendgate.models.fields import MAX_LIST_ITEMS, Input, MajorUnits

_UNIT_S = {"s": 1, "m": 60, "h": 3600}


def _seconds(value: object) -> float:
    match = re.fullmatch(r"([0-9]{1,8}(?:\.[0-9]{1,6})?)([smh])", str(value).strip())
    if match is None:
        raise ValueError("must be a number with s, m or h, such as 45m")
    return float(match[1]) * _UNIT_S[match[2]]


def _grace_seconds(value: object) -> float:
    return _seconds(f"{value}s" if str(value)[-1:].isdigit() else value)


_Seconds = Annotated[float, BeforeValidator(_seconds)]
_GraceSeconds = Annotated[float, BeforeValidator(_grace_seconds)]
_Count = Annotated[int, Field(strict=True, ge=0, lt=2**53)]
_Positive = Annotated[_Count, Field(ge=1)]
_ModelName = Annotated[str, Field(strict=True, min_length=1, max_length=200)]


class Price(Input):
    """US dollars for a million tokens. A cache rate that is left out is the input rate."""

    input_mtok: MajorUnits
    output_mtok: MajorUnits
    cache_read_mtok: MajorUnits | None = None
    cache_write_mtok: MajorUnits | None = None


class Limits(Input):
    max_runtime_s: _Seconds | None = Field(default=None, alias="max_runtime")
    max_cost_usd: MajorUnits | None = None
    max_total_tokens: _Count | None = None
    max_input_tokens: _Count | None = None
    max_output_tokens: _Count | None = None
    max_model_calls: _Count | None = None
    max_repeats: _Positive | None = None
    allow_models: Annotated[list[_ModelName], Field(max_length=MAX_LIST_ITEMS)] | None = None
    default_output_cap: _Positive | None = None
    allow_overshoot: Annotated[bool, Field(strict=True)] = False
    on_limit: Literal["stop", "block"] = "stop"
    stop_grace_s: _GraceSeconds = Field(default=10.0, alias="stop_grace")
    prices: dict[_ModelName, Price] = Field(default_factory=dict)

    @field_validator("*", mode="before")
    @classmethod
    def _has_a_value(cls, value: object) -> object:
        if value is None:  # a template's unset variable must not lift a limit
            raise ValueError("is null; give a value, or remove the field")
        return value

    def allows(self, model: str) -> bool:
        patterns = self.allow_models
        return patterns is None or any(fnmatchcase(model, pattern) for pattern in patterns)
