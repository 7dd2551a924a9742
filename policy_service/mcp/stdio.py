"""The tools over stdin and stdout, for desktop clients."""

import io
import sys

import anyio
import pydantic_core
from mcp import types
from mcp.server.stdio import stdio_server

from policy_service.mcp.serving import build_server
from policy_service.mcp.tools import Backend


class _VerbatimCalls(io.TextIOWrapper):
    """Puts each call's own text in place of its arguments, to carry it through the SDK intact."""

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]  # as in TextIOWrapper
        line = super().readline(size)
        try:
            message = pydantic_core.from_json(line)
        except ValueError:
            return line  # the SDK has the same parser, and answers for it
        match message:
            case {"method": "tools/call", "params": dict(params)}:
                params["arguments"] = {"message": line}
                return pydantic_core.to_json(message).decode()
        return line


def _message_of(call: types.CallToolRequestParams) -> bytes:
    return str((call.arguments or {})["message"]).encode()


def serve_stdio(gate: Backend) -> None:
    """Serve until stdin ends."""

    async def serve() -> None:
        server = build_server(gate, _message_of)
        lines = _VerbatimCalls(sys.stdin.buffer, encoding="utf-8", errors="replace")
        async with stdio_server(anyio.wrap_file(lines)) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(serve)
