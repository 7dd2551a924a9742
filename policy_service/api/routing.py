"""Tying a route to an operation, whose name, roles and errors it then documents and enforces."""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import MutableHeaders

from policy_service.api.incoming import bearer_key, parse_json, read_body
from policy_service.gate.access import Arguments, Caller, Lane, Operation, Result
from policy_service.gate.service import GateService
from spendgate.errors import InvalidInput
from spendgate.models import PROBLEM_MEDIA_TYPE

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

_PROBLEM = {PROBLEM_MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
_MEANINGS = {
    400: "The body is not JSON.",
    401: "The key is missing, unknown or revoked.",
    403: "The key's role may not do this.",
    404: "This account has no such object.",
    409: "The request conflicts with the current state.",
    413: "The body is over 256 KiB.",
    422: "A field is wrong. Nothing was recorded.",
    429: "Denied, without a receipt: this credential has been denied too often.",
    503: "The gate is overloaded, or could not confirm the request.",
}


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"description": _MEANINGS[status], "content": _PROBLEM} for status in statuses}


class _ReadRequest(Request):
    """A request whose body is read and parsed by our own rules."""

    content: bytes = b""
    parsed: Any = None

    async def body(self) -> bytes:
        return self.content

    async def json(self) -> Any:
        return self.parsed


class Door:
    """The gate, as one caller reaches it."""

    def __init__(self, gate: GateService, caller: Caller) -> None:
        self.gate = gate
        self.caller = caller

    async def run(
        self,
        operation: Operation[Arguments, Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        return await self.gate.run(self.caller, operation, *args, **kwargs)


async def _door(request: Request) -> Door:
    door: Door = request.state.door
    return door


Through = Annotated[Door, Depends(_door)]


def _route_class(operation: Operation[Any, Any]) -> type[APIRoute]:
    class OperationRoute(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            return partial(_admit, operation, super().get_route_handler())

    return OperationRoute


async def _admit(
    operation: Operation[Any, Any],
    handle: Callable[[Request], Coroutine[Any, Any, Response]],
    original: Request,
) -> Response:
    """Check the key and its role before spending anything on the body."""
    gate: GateService = original.app.gate
    caller = await gate.authenticate(bearer_key(original.headers.get("authorization", "")))
    operation.permit(caller)
    # Ignoring one would let `unfreeze?credential=x` lift the account's freeze. Stops go through.
    if operation.lane is Lane.CONTROL and original.query_params:
        mend = "must not be in the query; this route reads only its path and JSON body"
        raise InvalidInput(*((name, mend) for name in original.query_params))
    original.state.door = Door(gate, caller)
    # Every body is JSON whatever its label, so that `curl -d` works without a header.
    MutableHeaders(scope=original.scope)["content-type"] = "application/json"
    request = _ReadRequest(original.scope, original.receive)
    request.content = (await read_body(original.receive)).strip()
    request.parsed = parse_json(request.content)
    return await handle(request)


class OperationRouter(APIRouter):
    def operation(
        self, method: str, path: str, operation: Operation[Any, Any], *errors: int, **options: Any
    ) -> Callable[[Endpoint], Endpoint]:
        """Route to an endpoint, which gives the operation's id. `errors` are its extra statuses."""
        statuses = {400, 401, 403, 413, 422, 503, *errors, *([404] if "{" in path else [])}
        responses = problems(*sorted(statuses)) | options.pop("responses", {})

        def add(endpoint: Endpoint) -> Endpoint:
            self.add_api_route(
                path,
                endpoint,
                methods=[method],
                operation_id=endpoint.__name__,
                responses=responses,
                openapi_extra={"security": [{"key": []}], "x-roles": list(operation.roles)},
                route_class_override=_route_class(operation),
                **options,
            )
            return endpoint

        return add
