"""An agent's routes."""

import asyncio
from typing import Annotated

from fastapi import Header
from starlette.types import Receive, Scope, Send

from policy_service.api.incoming import bearer_key, parse_json, read_body
from policy_service.api.problems import EXPECTED_ERRORS, problem_for
from policy_service.api.routing import OperationRouter, Through, problems
from policy_service.gate import budgets, metrics, spending
from policy_service.gate.access import Caller
from policy_service.gate.service import GateService
from policy_service.gate.waiting import overloaded
from spendgate.errors import InvalidInput
from spendgate.models import Budget, SpendCheck, SpendReply, SpendRequest
from spendgate.models.fields import parse_field, validated
from spendgate.models.spend import check_idempotency_key

AUTHORIZE_PATH = "/v1/authorize_spend"

router = OperationRouter(tags=["Spending"])

_DENIED = {
    "description": "A signed deny, as application/json. A problem means the key's role is wrong.",
    "content": {
        "application/json": {"schema": {"$ref": "#/components/schemas/SpendReply"}},
        **problems(403)[403]["content"],
    },
}


@router.operation(
    "POST",
    AUTHORIZE_PATH,
    spending.authorize_spend,
    429,
    responses={403: _DENIED},
    response_description="A signed allow. No other status means that you may pay.",
)
async def authorize_spend(
    request: SpendRequest, idempotency_key: Annotated[str | None, Header()] = None
) -> SpendReply:
    """Ask before paying. An allow counts against the caps at once and covers one payment."""
    raise RuntimeError("this route only documents serve_authorize_spend, which answers before it")


async def serve_authorize_spend(
    gate: GateService, scope: Scope, receive: Receive, send: Send
) -> None:
    """The hot route, as plain ASGI: FastAPI's layers would cost more than the decision does."""
    headers = dict(scope["headers"])
    try:
        if scope.get("held_too_long"):
            metrics.OVERLOADED.inc()
            raise overloaded()
        caller = await gate.authenticate(key_in(headers))
        spending.authorize_spend.permit(caller)
        reply = await ask(gate, caller, headers, await read_body(receive))
    except Exception as error:
        await problem_for(error)(scope, receive, send)
        if isinstance(error, EXPECTED_ERRORS):
            return
        raise  # for the server to log
    status, body = status_and_body(reply)
    await send(
        {
            "type": "http.response.start",
            "status": status,
            "headers": [
                (b"content-type", b"application/json"),
                (b"content-length", b"%d" % len(body)),
            ],
        }
    )
    await send({"type": "http.response.body", "body": body})


def key_in(headers: dict[bytes, bytes]) -> str:
    return bearer_key(headers.get(b"authorization", b"").decode("latin-1"))


def ask(
    gate: GateService, caller: Caller, headers: dict[bytes, bytes], body: bytes
) -> asyncio.Future[SpendReply]:
    request = validated(SpendRequest, parse_json(body))
    if b"idempotency-key" in headers:
        _take_key_from_header(request, headers[b"idempotency-key"].decode("latin-1"))
    return gate.authorize_spend(caller, request)


def status_and_body(reply: SpendReply) -> tuple[int, bytes]:
    return 200 if reply.decision == "allow" else 403, reply.__pydantic_serializer__.to_json(reply)


def _take_key_from_header(request: SpendRequest, value: str) -> None:
    if len(value) > 1 and value[0] == value[-1] == '"':  # the header's draft quotes it
        value = value[1:-1]
    key = parse_field("Idempotency-Key", check_idempotency_key, value)
    if request.idempotency_key not in (None, key):
        raise InvalidInput(("idempotency_key", "differs from the Idempotency-Key header; send one"))
    request.idempotency_key = key


@router.operation("POST", "/v1/check_spend", spending.check_spend)
async def check_spend(door: Through, request: SpendRequest) -> SpendCheck:
    """A dry run: what would stand in this purchase's way now. It is no leave to pay."""
    return await door.run(spending.check_spend, request)


@router.operation("GET", "/v1/budget", budgets.get_budget)
async def get_budget(door: Through) -> Budget:
    """The calling agent's policy, state and what it has left."""
    return await door.run(budgets.get_budget)
