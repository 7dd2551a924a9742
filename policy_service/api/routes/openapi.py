"""The OpenAPI document, which FastAPI makes from the operations' declarations."""

import inspect
from collections.abc import Sequence
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import Header, Path, Query
from fastapi.openapi.utils import get_openapi
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.routing import APIRoute
from starlette.routing import BaseRoute

from policy_service.api.problems import documented_problems
from policy_service.api.routes.examples import add_reply_examples, put_examples
from policy_service.gate.catalog import ROUTED
from policy_service.gate.operations import CredentialName, Operation
from spendgate.models import Problem, SpendReply, SpendRequest

_DESCRIPTION = (
    "A payment gate for AI agents. `x-roles` lists the roles of key that may call an operation. "
    "Amounts in replies are decimal strings of major units, and errors are RFC 9457 problems."
)
_DECIDED: dict[int | str, dict[str, Any]] = {
    200: {"description": "A signed allow. No other status means that you may pay."},
    403: {
        "description": "A signed deny, as application/json. A problem means a wrong role.",
        "content": {
            "application/json": {"schema": {"$ref": "#/components/schemas/SpendReply"}},
            **documented_problems(403)[403]["content"],
        },
    },
}


def document(other_routes: Sequence[BaseRoute]) -> dict[str, Any]:
    made = get_openapi(
        title="Spendgate",
        version=version("spendgate"),
        description=_DESCRIPTION,
        routes=[*map(_described, ROUTED), *other_routes],
        separate_input_output_schemas=False,
    )
    problem = Problem.model_json_schema(ref_template="#/components/schemas/{model}")
    made["components"]["schemas"] |= {**problem.pop("$defs"), "Problem": problem}
    made["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    # Examples go into the finished document, since FastAPI would drop their nulls.
    for operation in ROUTED:
        described = made["paths"][operation.path][operation.method.lower()]
        if operation.examples:
            put_examples(described["requestBody"], operation.examples)
        if operation.signature.return_annotation is SpendReply:
            add_reply_examples(described["responses"])
    return made


def _described(operation: Operation[Any, Any]) -> APIRoute:
    def endpoint() -> None:
        """FastAPI reads only its signature."""

    reply = operation.signature.return_annotation
    endpoint.__signature__ = inspect.Signature(_parameters(operation))  # type: ignore[attr-defined]
    statuses = {400, 401, 403, 413, 422, 503, *operation.errors}
    if operation.path_parameters:
        statuses.add(404)
    return APIRoute(
        operation.path,
        endpoint,
        methods=[operation.method],
        name=operation.name,
        operation_id=operation.name,
        description=inspect.getdoc(operation.function),
        tags=[operation.subject],
        status_code=operation.status,
        response_model=reply,
        response_class=PlainTextResponse if reply is str else JSONResponse,
        responses=documented_problems(*sorted(statuses))
        | (_DECIDED if reply is SpendReply else {}),
        openapi_extra={"security": [{"key": []}], "x-roles": list(operation.roles)},
    )


def _parameters(operation: Operation[Any, Any]) -> list[inspect.Parameter]:
    def parameter(name: str, annotation: Any, **default: Any) -> inspect.Parameter:
        return inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, **default
        )

    credential = Annotated[
        str, Path(description="The credential's id or name.", examples=["shopper"])
    ]
    found = [
        parameter(name, credential if each.annotation == CredentialName else each.annotation)
        for name, each in operation.path_parameters.items()
    ]
    if (model := operation.input) is None:
        return found
    if operation.method == "GET":
        return [*found, parameter("query", Annotated[model, Query()])]
    if model is SpendRequest:
        header = parameter("idempotency_key", Annotated[str | None, Header()], default=None)
        return [*found, parameter("body", model), header]
    if operation.optional_body:
        return [*found, parameter("body", model | None, default=None)]
    return [*found, parameter("body", model)]
