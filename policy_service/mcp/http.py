"""The route `/mcp`: the tools over streamable HTTP, on the gate in this process."""

import asyncio
import re
from collections.abc import Awaitable, Callable

from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from policy_service.api.incoming import bearer_key, read_body
from policy_service.gate.refusals import Forbidden
from policy_service.gate.service import Context, GateService
from spendgate.hosts import is_loopback

MCP_PATH = "/mcp"

_Serve = Callable[[Context, bytes, Scope, Receive, Send], Awaitable[None]]


class McpEndpoint:
    """An ASGI route. What it raises becomes a problem, as on any other route."""

    def __init__(self) -> None:
        self._loading: asyncio.Task[_Serve] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        gate: GateService = scope["app"].gate
        headers = Headers(scope=scope)
        if not all(
            _is_trusted(origin, headers.get("host")) for origin in headers.getlist("origin")
        ):
            raise Forbidden("wrong_origin", "A page of another site may not call /mcp.")
        key = bearer_key(headers.get("authorization", "").encode("latin-1"))
        caller = await gate.authenticate(key)
        body = await read_body(receive, caller)
        if self._loading is None:
            self._loading = asyncio.create_task(asyncio.to_thread(_load))
        serve = await asyncio.shield(self._loading)
        await serve(Context(gate, caller), body, scope, receive, send)


def _is_trusted(origin: str, host: str | None) -> bool:
    """Over plain http, a page can point its own name at the gate, so only loopback counts there."""
    scheme, _, authority = origin.partition("://")
    if scheme not in ("http", "https"):
        return bool(authority)  # a desktop program's own scheme, but not "null"
    return origin == f"https://{host}" or is_loopback(re.sub(r":[0-9]+$", "", authority))


def _load() -> _Serve:
    """All that is slow the first time, for a thread to do while the loop goes on deciding."""
    from policy_service.mcp import serving, tools

    for tool in tools.TOOLS.values():
        serving.described(tool)
    return serving.serve_request
