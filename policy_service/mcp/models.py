"""The tools' arguments and results, derived from the wire models so that they cannot drift."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints, create_model

from spendgate.models import (
    BacktestInput,
    DecisionQuery,
    EntryQuery,
    PageQuery,
    PolicyChange,
    ReleaseInput,
    SpendReply,
    SpendRequest,
    StopInput,
)
from spendgate.models.fields import Input, Output

_PAGE_ITEMS = 20  # a model reads every item, and pays for each

CredentialName = Annotated[
    str, StringConstraints(strict=True, strip_whitespace=True, min_length=1, max_length=64)
]
_CredentialId = Annotated[CredentialName, Field(description="The credential's id or name.")]


def _fields(model: type[Input] | type[Output], *, without: str) -> dict[str, Any]:
    return {
        name: (field.annotation, field)
        for name, field in model.model_fields.items()
        if name != without
    }


def _refuse_booleans(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must not be true or false")
    return value


def _from_query(query: type[Input]) -> type[Input]:
    """A query's fields are lax, since a URL holds only text. In JSON they would take true for 1."""
    fields: dict[str, Any] = {
        name: (
            Annotated[field.annotation, field, BeforeValidator(_refuse_booleans)],
            _PAGE_ITEMS if name == "limit" else field.default,
        )
        for name, field in query.model_fields.items()
    }
    return create_model(query.__name__, __base__=query, **fields)


PageArguments = _from_query(PageQuery)
DecisionArguments = _from_query(DecisionQuery)
EntryArguments = _from_query(EntryQuery)

# A model that looped on one idempotency key would pay many times and count once.
SpendArguments = create_model(
    "SpendArguments", __base__=Input, **_fields(SpendRequest, without="idempotency_key")
)
SpendResult = create_model(
    "SpendResult",
    __base__=Output,
    advice=(str, Field(description="What to do now, in plain words.")),
    **_fields(SpendReply, without="replayed"),
)


class NoArguments(Input):
    pass


class PolicyArguments(PolicyChange):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"credential_id": "shopper", "daily_max": "10"}]}
    )

    credential_id: _CredentialId

    def change(self) -> PolicyChange:
        named = self.model_fields_set - {"credential_id"}
        return PolicyChange.model_construct(**{name: getattr(self, name) for name in named})


class ApprovalArguments(Input):
    approval_id: Annotated[str, Field(strict=True, max_length=64)]
    answer: Literal["approve", "reject"]


class ReleaseArguments(ReleaseInput):
    receipt_id: Annotated[str, Field(strict=True, max_length=64)]


class BacktestArguments(BacktestInput):
    credential_id: _CredentialId


class RevokeArguments(StopInput):
    credential_id: _CredentialId


class ControlArguments(StopInput):
    action: Literal["freeze", "unfreeze", "status"]
    credential_id: CredentialName | None = Field(
        default=None, description="One credential's id or name. Leave it out for the whole account."
    )


class CheckpointResult(Output):
    checkpoint: str = Field(description="The ledger's size and root, as a C2SP signed note.")
