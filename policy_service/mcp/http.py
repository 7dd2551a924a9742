"""The route `/mcp`: the tools over streamable HTTP, on the gate in this process."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, cast

from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from policy_service.api.incoming import bearer_key, read_body
from policy_service.gate.access import Arguments, Caller, Lane, Operation, Result
from policy_service.gate.service import GateService
from spendgate.models import SpendReply, SpendRequest, StopReply
from spendgate.models.spend import new_idempotency_key

MCP_PATH = "/mcp"


class LocalBackend:
    def __init__(self, gate: GateService, caller: Caller) -> None:
        self._gate, self._caller = gate, caller
        self.role = caller.role

    async def run(
        self,
        operation: Operation[Arguments, Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        if operation.lane is not Lane.STOP:
            return await self._gate.run(self._caller, operation, *args, **kwargs)
        stop = cast(Operation[Arguments, StopReply], operation)
        return cast(Result, await self._gate.stop(self._caller, stop, *args, **kwargs))

    async def authorize_spend(self, fields: dict[str, Any]) -> SpendReply:
        request = SpendRequest(**fields, idempotency_key=new_idempotency_key())
        return await self._gate.authorize_spend(self._caller, request)


_Serve = Callable[[LocalBackend, bytes, Scope, Receive, Send], Awaitable[None]]


class McpDoor:
    """An ASGI route. What it raises becomes a problem, as on any other route."""

    def __init__(self) -> None:
        self._loading: asyncio.Task[_Serve] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        gate: GateService = scope["app"].gate
        caller = await gate.authenticate(bearer_key(Headers(scope=scope).get("authorization", "")))
        body = await read_body(receive)
        if self._loading is None:
            self._loading = asyncio.create_task(asyncio.to_thread(_load))
        serve = await asyncio.shield(self._loading)
        await serve(LocalBackend(gate, caller), body, scope, receive, send)


def _load() -> _Serve:
    """All that is slow the first time, for a thread to do while the loop goes on deciding."""
    from policy_service.mcp import serving, tools

    for tool in tools.TOOLS.values():
        serving.described(tool)
    return serving.serve_request
