"""The tools as a server of the official SDK, for any transport."""

import logging
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import TypeAdapter
from starlette.types import Receive, Scope, Send

from policy_service.api.incoming import MAX_BODY_BYTES, parse_json
from policy_service.gate.admin.stops import salvage_reason
from policy_service.gate.operations import Effect
from policy_service.gate.refusals import Refusal, TooLarge
from policy_service.mcp import advice
from policy_service.mcp.tools import TOOLS, Backend, ServedTool, tools_for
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
        return types.ListToolsResult(
            tools=[described(tool) for tool in tools_for(gate.caller.role)]
        )

    async def call_tool(
        _: ServerRequestContext, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if call.name not in TOOLS:
            names = ", ".join(tool.name for tool in tools_for(gate.caller.role)) or "none"
            message = f"There is no tool named {call.name[:64]!r}. This key's tools: {names}."
            raise MCPError(types.INVALID_PARAMS, message)
        try:
            return await _call(gate, TOOLS[call.name], message_of(call))
        except (Refusal, SpendgateError) as expected:
            error: Exception = expected
        except Exception:
            logger.exception("A tool failed")
            error = RuntimeError("Spendgate failed; its log says why.")
        changes = TOOLS[call.name].declared.effect is not Effect.READS
        spender = gate.caller.role == "agent" or call.name == "authorize_spend"
        text = advice.on_error(error, spender=spender, changes=changes)
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)

    return Server(
        "spendgate",
        title="Spendgate",
        version=_VERSION,
        instructions=_FOR_AGENTS if gate.caller.role == "agent" else _FOR_OTHERS,
        get_tool_input_schema=lambda _: None,  # no argument travels in a header
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _call(gate: Backend, tool: ServedTool, message: bytes) -> types.CallToolResult:
    tool.operation.permit(gate.caller.role, tool.name)
    if len(message) > MAX_BODY_BYTES:
        raise TooLarge("body_too_large", f"A call must be at most {MAX_BODY_BYTES:,} bytes.")
    given, ignored = parse_json(message)["params"].get("arguments"), list[str]()
    if isinstance(given, dict) and tool.stops(given):
        subject = {
            name: given.pop(name)
            for name in ("action", "credential_id")
            if name in given and name in tool.arguments.model_fields
        }
        why, ignored = salvage_reason(given)
        given = subject | dict(why)
    result = await tool.call(gate, validated(tool.arguments, {} if given is None else given))
    if ignored:
        result = result.model_copy(update={"ignored": ignored})
    fields = result.model_dump(mode="json")
    return types.CallToolResult(
        content=[types.TextContent(text=result.model_dump_json())],
        structured_content=fields,
        # As with HTTP's 403, a program that looks only for success must not pay on a deny.
        is_error=fields.get("decision") == "deny",
    )


@cache
def described(tool: ServedTool) -> types.Tool:
    result: dict[str, Any] = TypeAdapter(tool.result).json_schema(mode="serialization")
    return types.Tool(
        name=tool.name,
        title=tool.declared.title,
        description=tool.description,
        input_schema=tool.arguments.model_json_schema(),
        output_schema={"type": "object", **result},
        annotations=types.ToolAnnotations(
            read_only_hint=tool.declared.effect is Effect.READS,
            destructive_hint=tool.declared.effect in (Effect.REPLACES, Effect.SWITCHES),
            idempotent_hint=tool.declared.effect in (Effect.READS, Effect.SWITCHES),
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

    manager = StreamableHTTPSessionManager(
        build_server(gate, lambda _: body), json_response=True, stateless=True
    )
    async with manager.run():
        await manager.handle_request(scope, receive_again, send)
