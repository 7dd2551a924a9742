"""Base classes and field types that the wire models share."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated, Any, Generic, Literal, ParamSpec, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    WithJsonSchema,
)

from spendgate import money
from spendgate.errors import InvalidInput

MAX_LIST_ITEMS = 2000
MAX_MEMO_CHARACTERS = 1000

Role = Literal["owner", "agent", "auditor", "responder"]
Outcome = Literal["allow", "deny"]
State = Literal["active", "frozen", "revoked"]

Item = TypeVar("Item")
Model = TypeVar("Model", bound=BaseModel)
Arguments = ParamSpec("Arguments")
Parsed = TypeVar("Parsed")


class Input(BaseModel):
    """What a caller sends. Unknown fields are refused, so that a typo never lifts a cap."""

    model_config = ConfigDict(extra="forbid")


class Output(BaseModel):
    """What the gate answers. Unknown fields are skipped, so that a newer gate can add some."""

    model_config = ConfigDict(defer_build=True)


class Page(Output, Generic[Item]):
    items: list[Item]
    next: int | None = Field(description="The `cursor` of the following page; null at the end.")


def validated(model: type[Model], fields: object) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InvalidInput.from_pydantic(error) from None


def parse_field(
    field: str, parse: Callable[Arguments, Parsed], *args: Arguments.args, **kw: Arguments.kwargs
) -> Parsed:
    """Run a parser, and blame `field` for what it refuses."""
    try:
        return parse(*args, **kw)
    except ValueError as error:
        raise InvalidInput((field, str(error))) from None


def left_out_when(default: Any) -> Any:
    """An optional field that does not clutter the replies of those who never set it."""
    return Field(default=default, exclude_if=lambda value: value == default)


def _check_name(text: str) -> str:
    name = text.strip()
    if not re.fullmatch(r"\w[\w .@-]*", name):
        raise ValueError("must start with a letter or digit and hold only those, spaces and _.@-")
    if name.startswith("cred_"):
        raise ValueError("must not start with cred_, which marks an id")
    return name


def _check_memo(text: str) -> str:
    if "\x00" in text:
        raise ValueError("must not hold a NUL character")
    return text


def fitted_memo(text: str | None) -> str | None:
    """Any text as a valid memo, for calls that must not fail over their wording."""
    if text is None:
        return None
    return text.encode(errors="replace").decode().replace("\x00", "")[:MAX_MEMO_CHARACTERS]


Name = Annotated[str, Field(strict=True, min_length=1, max_length=64), AfterValidator(_check_name)]
Memo = Annotated[
    str, Field(strict=True, max_length=MAX_MEMO_CHARACTERS), AfterValidator(_check_memo)
]
Currency = Annotated[
    str, Field(strict=True, max_length=16, examples=["USD"]), AfterValidator(money.parse_currency)
]
MajorUnits = Annotated[
    Decimal,
    PlainValidator(money.parse_major),
    PlainSerializer(lambda amount: f"{amount:f}", when_used="json"),
    WithJsonSchema(
        {
            "anyOf": [
                {"type": "string", "pattern": money.DECIMAL_PATTERN},
                {"type": "number", "minimum": 0, "maximum": money.MAX_MAJOR},
            ]
        }
    ),
]
MinorUnits = Annotated[int, Field(strict=True, ge=0)]
Amount = Annotated[str, Field(pattern=r"^[0-9]{1,80}(\.[0-9]{1,6})?$", examples=["1.00"])]
"""Major units as the gate writes them."""
