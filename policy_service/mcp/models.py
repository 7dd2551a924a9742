"""The tools' arguments and results, derived from the operations so that they cannot drift."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, create_model

from policy_service.gate.operations import Operation
from spendgate.models import SpendReply, SpendRequest
from spendgate.models.fields import Input, Output
from spendgate.models.spend import new_idempotency_key

_PAGE_ITEMS = 20  # a model reads every item, and pays for each

Id = Annotated[str, Field(strict=True, max_length=64)]


def _fields(model: type[BaseModel], *, without: str) -> dict[str, Any]:
    return {name: (f.annotation, f) for name, f in model.model_fields.items() if name != without}


SpendResult = create_model(
    "SpendResult",
    __base__=Output,
    advice=(str, Field(description="What to do now, in plain words.")),
    **_fields(SpendReply, without="replayed"),
)


def arguments_model(operation: Operation[Any, Any]) -> type[Input]:
    """Its path's parameters and its input's fields, side by side."""
    fields: dict[str, Any] = {
        each.name: Id if each.annotation is str else each.annotation
        for each in operation.path_parameters.values()
    }
    # A model that looped on one idempotency key would pay many times and count once.
    for name, (kind, field) in _fields(operation.input or Input, without="idempotency_key").items():
        fields[name] = kind, field
        if operation.method == "GET" and kind is not bool:
            # A query's fields are lax, since a URL holds only text. In JSON, true would pass for 1.
            default = _PAGE_ITEMS if name == "limit" else field.default
            fields[name] = Annotated[kind, field, BeforeValidator(_refuse_booleans)], default
    return create_model(f"{operation.name}_arguments", __base__=Input, **fields)


def _refuse_booleans(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must not be true or false")
    return value


def operation_arguments(operation: Operation[Any, Any], given: BaseModel) -> list[Any]:
    """The reverse of `arguments_model`."""
    fields = dict(given)
    arguments = [fields.pop(each.name) for each in operation.path_parameters.values()]
    if operation.input is SpendRequest:
        fields["idempotency_key"] = new_idempotency_key()
    if operation.input is not None:
        # Of a change, only what was named counts. Of a query, our own defaults count too.
        named = (
            fields.keys() if operation.method == "GET" else given.model_fields_set & fields.keys()
        )
        arguments.append(operation.input.model_construct(set(named), **fields))
    return arguments
