"""The tools as a server of the official SDK, for any transport."""

import logging
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import TypeAdapter
from starlette.types import Receive, Scope, Send

from policy_service.api.incoming import MAX_BODY_BYTES, parse_json
from policy_service.gate.refusals import NotFound, Refusal, TooLarge
from policy_service.mcp import advice
from policy_service.mcp.tools import TOOLS, Backend, Effect, Tool, tools_for
from spendgate import SpendgateError
from spendgate.models.fields import validated

logger = logging.getLogger(__name__)

_VERSION = version("spendgate")
_FOR_AGENTS = (
    "Call authorize_spend before every payment, and pay only on an allow. Never get round a deny "
    "by splitting the payment, changing its details or paying another way."
)
_FOR_OTHERS = "Spendgate decides and records what this account's AI agents may pay."


def build_server(
    gate: Backend, message_of: Callable[[types.CallToolRequestParams], bytes]
) -> Server:
    """`message_of` gives a call's JSON as it was sent, since the SDK reads numbers as floats."""

    async def list_tools(_: ServerRequestContext, __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[described(tool) for tool in tools_for(gate.role)])

    async def call_tool(
        _: ServerRequestContext, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            return await _call(gate, call.name, message_of(call))
        except (Refusal, SpendgateError) as expected:
            error: Exception = expected
        except Exception:
            logger.exception("A tool failed")
            error = RuntimeError("Spendgate failed; its log says why.")
        changes = call.name in TOOLS and TOOLS[call.name].effect is not Effect.READS
        spender = gate.role == "agent" or call.name == "authorize_spend"
        text = advice.on_error(error, spender=spender, changes=changes)
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)

    return Server(
        "spendgate",
        title="Spendgate",
        version=_VERSION,
        instructions=_FOR_AGENTS if gate.role == "agent" else _FOR_OTHERS,
        get_tool_input_schema=lambda _: None,  # no argument travels in a header
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _call(gate: Backend, name: str, message: bytes) -> types.CallToolResult:
    if name not in TOOLS:
        names = ", ".join(tool.name for tool in tools_for(gate.role)) or "none"
        raise NotFound(f"There is no tool named {name[:64]!r}. This key's tools: {names}.")
    tool = TOOLS[name]
    tool.permit(gate.role)
    if len(message) > MAX_BODY_BYTES:
        raise TooLarge("body_too_large", f"A call must be at most {MAX_BODY_BYTES:,} bytes.")
    arguments = parse_json(message)["params"].get("arguments")
    result = await tool.function(
        gate, validated(tool.arguments, {} if arguments is None else arguments)
    )
    fields = result.model_dump(mode="json")
    return types.CallToolResult(
        content=[types.TextContent(text=result.model_dump_json())],
        structured_content=fields,
        # As with HTTP's 403, a program that looks only for success must not pay on a deny.
        is_error=fields.get("decision") == "deny",
    )


@cache
def described(tool: Tool) -> types.Tool:
    result: dict[str, Any] = TypeAdapter(tool.result).json_schema(mode="serialization")
    return types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        input_schema=tool.arguments.model_json_schema(),
        output_schema={"type": "object", **result},
        annotations=types.ToolAnnotations(
            read_only_hint=tool.effect is Effect.READS,
            destructive_hint=tool.effect in (Effect.REPLACES, Effect.SWITCHES),
            idempotent_hint=tool.effect in (Effect.READS, Effect.SWITCHES),
            open_world_hint=False,
        ),
    )


async def serve_request(
    gate: Backend, body: bytes, scope: Scope, receive: Receive, send: Send
) -> None:
    """Answer one streamable HTTP request, whose body has been read. Nothing outlives it."""
    unread = [{"type": "http.request", "body": body}]

    async def receive_again() -> Any:
        return unread.pop() if unread else await receive()

    # Host and Origin go unchecked: they guard servers that trust whoever can reach them, and a
    # page that rebinds a name to this one still has no key.
    manager = StreamableHTTPSessionManager(
        build_server(gate, lambda _: body), json_response=True, stateless=True
    )
    async with manager.run():
        await manager.handle_request(scope, receive_again, send)
