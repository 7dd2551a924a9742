"""The ASGI application. `python -m policy_service.api.app` prints its OpenAPI document."""

import asyncio
import re
from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.routing import Match, Route
from starlette.types import Receive, Scope, Send

from policy_service.api.problems import EXPECTED_ERRORS, problem_for
from policy_service.api.routes import openapi, public
from policy_service.api.routes.operations import OperationEndpoint
from policy_service.gate.catalog import ROUTED
from policy_service.gate.operations import Lane
from policy_service.gate.service import GateService

_METHODS = ("DELETE", "GET", "HEAD", "PATCH", "POST", "PUT")
# By their last segment, which the console's buttons share.
_STOP_ENDINGS = tuple(
    re.sub(r".*/", "/", each.path).encode() for each in ROUTED if each.lane is Lane.STOP
)


def is_stop(path: bytes) -> bool:
    return path.endswith(_STOP_ENDINGS)


class GateApp(FastAPI):
    gate: GateService
    """Set it before serving."""

    def __init__(self) -> None:
        # FastAPI's pages of documentation would load scripts from other hosts.
        super().__init__(openapi_url=None, redirect_slashes=False)
        self._document: asyncio.Task[bytes] | None = None
        self.add_route("/openapi.json", self._serve_document)
        self._fixed: dict[tuple[str, str], OperationEndpoint] = {}
        for operation in ROUTED:
            endpoint = OperationEndpoint(operation)
            route = Route(operation.path, endpoint)
            route.methods = {operation.method}  # Starlette would add HEAD to a GET
            self.router.routes.append(route)
            if not operation.path_parameters:
                self._fixed[operation.method, operation.path] = endpoint
        self.include_router(public.router)
        for error_class in (*EXPECTED_ERRORS, Exception):
            self.add_exception_handler(error_class, _handle)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A fixed path needs no routing, which would cost more than a decision does.
        if endpoint := self._fixed.get((scope["method"], scope["path"])):
            scope["app"] = self
            await endpoint(scope, receive, send)
        else:
            await super().__call__(scope, receive, send)

    async def _serve_document(self, _: Request) -> Response:
        # It needs no key and takes a second to make, so it is made once, beside the loop.
        if self._document is None:
            self._document = asyncio.create_task(asyncio.to_thread(lambda: to_json(self.openapi())))
        return Response(await asyncio.shield(self._document), media_type="application/json")

    def openapi(self) -> dict[str, Any]:
        self.openapi_schema = self.openapi_schema or openapi.document(public.router.routes)
        return self.openapi_schema


async def _handle(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException) and error.status_code == 405:
        # Starlette would list only the methods of the first route with this path.
        allowed = (method for method in _METHODS if _is_routed(request, method))
        error = HTTPException(405, headers={"allow": ", ".join(allowed)})
    return problem_for(error)


def _is_routed(request: Request, method: str) -> bool:
    scope = {**request.scope, "method": method}
    return any(route.matches(scope)[0] is Match.FULL for route in request.app.routes)


def openapi_yaml() -> str:
    import yaml

    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: object) -> bool:
            return True

    return yaml.dump(GateApp().openapi(), Dumper=Dumper, sort_keys=False, width=100)


if __name__ == "__main__":
    print(openapi_yaml(), end="")
