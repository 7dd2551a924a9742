"""The ASGI application. `python -m policy_service.api.app` prints its OpenAPI document."""

from importlib.metadata import version
from typing import Any

import yaml
from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.routing import Match
from starlette.types import Receive, Scope, Send

from policy_service.api import (
    account_policy,
    alerts,
    approvals,
    credentials,
    history,
    keys,
    metrics,
    operator,
    public,
    runs,
    spending,
    stops,
    x402,
)
from policy_service.api.examples import add_examples
from policy_service.api.problems import EXPECTED_ERRORS, problem_for
from policy_service.gate.service import GateService
from spendgate.models import Problem

_DESCRIPTION = (
    "A payment gate for AI agents. `x-roles` lists the roles of key that may call an operation. "
    "Amounts in replies are decimal strings of major units, and errors are RFC 9457 problems."
)
_ROUTES = (
    spending,
    credentials,
    account_policy,
    stops,
    approvals,
    runs,
    alerts,
    keys,
    history,
    metrics,
    x402,
    operator,
    public,
)
_METHODS = ("DELETE", "GET", "HEAD", "PATCH", "POST", "PUT")


class GateApp(FastAPI):
    gate: GateService
    """Set it before serving."""

    def __init__(self) -> None:
        super().__init__(
            title="Spendgate",
            version=version("spendgate"),
            description=_DESCRIPTION,
            docs_url=None,  # both pages would load scripts from other hosts
            redoc_url=None,
            redirect_slashes=False,
            separate_input_output_schemas=False,
        )
        for module in _ROUTES:
            self.include_router(module.router)
        self.include_router(keys.links)
        for error_class in (*EXPECTED_ERRORS, Exception):
            self.add_exception_handler(error_class, _handle)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") == spending.AUTHORIZE_PATH and scope.get("method") == "POST":
            await spending.serve_authorize_spend(self.gate, scope, receive, send)
        else:
            await super().__call__(scope, receive, send)

    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        components = document["components"]
        problem = Problem.model_json_schema(ref_template="#/components/schemas/{model}")
        components["schemas"] |= {**problem.pop("$defs"), "Problem": problem}
        components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        add_examples(document)
        return document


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
    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: object) -> bool:
            return True

    return yaml.dump(GateApp().openapi(), Dumper=Dumper, sort_keys=False, width=100)


if __name__ == "__main__":
    print(openapi_yaml(), end="")
