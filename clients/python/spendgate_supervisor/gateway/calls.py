"""Reading a request: which API it is for, and the most that it can use."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from spendgate_supervisor.control import Refusal

Api = Literal["chat", "responses", "embeddings", "messages"]

_APIS: dict[str, Api] = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/embeddings": "embeddings",
    "/messages": "messages",
}
_FREE = re.compile(
    r"/(messages/count_tokens|responses/input_tokens|moderations|files|uploads(/[\w-]+/\w+)?"
    r"|conversations(/[\w-]+(/items)?)?|(responses|batches|messages/batches)/[\w-]+/cancel)"
)
_MANY_CALLS = re.compile(r"/(messages/batches|batches|realtime|threads|evals|fine_tuning)\b")
# The first name is the one that is set when a call has none.
_OUTPUT_CAPS: dict[Api, tuple[str, ...]] = {
    "chat": ("max_completion_tokens", "max_tokens"),
    "responses": ("max_output_tokens",),
    "embeddings": (),
    "messages": ("max_tokens",),
}
_UNSEEN_TYPES = {
    *("image", "image_url", "input_image", "computer_screenshot", "input_audio", "compaction"),
    *("file", "input_file", "document", "container_upload"),
    *("web_search_call", "file_search_call", "image_generation_call"),
}
_UNSEEN_FIELDS = ("conversation", "thread", "resumption", "audio")
# A stored prompt can bring tools of its own.
_UNBOUNDED_FIELDS = (
    *("prompt", "container", "compaction", "mcp_servers", "web_search_options", "fallbacks"),
    "prediction",
)
_OWN_TOOLS = (None, "function", "custom")
# The provider writes their instructions, and the caller runs them.
_CALLER_RUN_TOOLS = re.compile(
    r"(bash|text_editor|computer|memory)(_\w+)?|local_shell|apply_patch|namespace"
)
_TOOL_PREAMBLE_TOKENS = 1000  # providers add their own instructions for using tools


@dataclass
class Call:
    api: Api | None = None
    """None if its usage cannot be read."""
    body: bytes = b""
    fields: dict[str, Any] = field(default_factory=dict)
    models: list[str] = field(default_factory=list)
    """The one that it asks, then any advisors and fallbacks."""
    starts_many: bool = False
    input_tokens: int = 0
    """The most that its own text can be: no token is shorter than a byte."""
    output_cap: int | None = 0
    choices: int = 1
    open_ended: bool = False
    """Whether it brings in input that its size does not show."""
    earlier_ids: list[str] = field(default_factory=list)
    """The responses and items that it brings in by id."""
    unbounded_by: str | None = None
    """What in it lets the provider do any amount of work."""

    @property
    def hides_usage(self) -> bool:
        """Whether it is a stream that would carry no usage unless the gateway asks."""
        streamed = self.api == "chat" and bool(self.fields.get("stream"))
        return streamed and not members(self.fields, "stream_options").get("include_usage")

    def forwarded(self, output_cap: int | None) -> bytes:
        changes: dict[str, Any] = {}
        if self.api and self.output_cap is None and output_cap is not None:
            changes[_OUTPUT_CAPS[self.api][0]] = output_cap
        if self.hides_usage:
            options = members(self.fields, "stream_options")
            changes["stream_options"] = options | {"include_usage": True}
        return json.dumps(self.fields | changes).encode() if changes else self.body


def members(parent: dict[str, Any], name: str) -> dict[str, Any]:
    found = parent.get(name)
    return found if isinstance(found, dict) else {}


def objects(parent: dict[str, Any], name: str) -> list[dict[str, Any]]:
    found = parent.get(name)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def json_object(text: bytes) -> dict[str, Any]:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def read_call(method: str, path: str, body: bytes) -> Call | None:
    """None for a request that costs nothing."""
    path = path.rstrip("/").removeprefix("/v1")
    if method in ("GET", "HEAD", "DELETE", "OPTIONS") or _FREE.fullmatch(path):
        return None
    fields, api = json_object(body), _APIS.get(path)
    model, tools = fields.get("model"), objects(fields, "tools")
    named = [each.get("model") for each in (fields, *tools, *objects(fields, "fallbacks"))]
    models = [name for name in named if isinstance(name, str)] if isinstance(model, str) else []
    if api is None or not models or fields.get("background"):
        return Call(None, body, fields, models, starts_many=bool(_MANY_CALLS.match(path)))

    caps = [cap for name in _OUTPUT_CAPS[api] if (cap := _count(fields, name)) is not None]
    has_tools = bool(tools or fields.get("functions"))
    unbounded_by = next(_unbounded(fields), None)
    return Call(
        api,
        body,
        fields,
        models,
        input_tokens=len(body) + has_tools * _TOOL_PREAMBLE_TOKENS,
        output_cap=0 if api == "embeddings" else max(caps, default=None),
        choices=_count(fields, "n") or 1,
        open_ended=bool(unbounded_by)
        or any(fields.get(name) is not None for name in _UNSEEN_FIELDS)
        or any(tool.get("type") not in _OWN_TOOLS for tool in tools)
        or _has_unseen_part(fields),
        earlier_ids=list(_earlier_ids(fields)),
        unbounded_by=unbounded_by,
    )


def _unbounded(fields: dict[str, Any]) -> Iterator[str]:
    yield from (name for name in _UNBOUNDED_FIELDS if fields.get(name))
    if fields.get("web_search_options") == {}:
        yield "web_search_options"
    edits = objects(members(fields, "context_management"), "edits")
    for edit in edits + objects(fields, "context_management"):
        if not str(edit.get("type")).startswith("clear_"):
            yield "context_management"
    for tool in objects(fields, "tools"):
        kind = tool.get("type")
        local = kind == "shell" and members(tool, "environment").get("type") in (None, "local")
        if not (local or kind in _OWN_TOOLS or _CALLER_RUN_TOOLS.fullmatch(str(kind))):
            yield f"the tool {str(kind)[:60]}"


def _has_unseen_part(fields: dict[str, Any]) -> bool:
    parts = objects(fields, "messages") + objects(fields, "input") + objects(fields, "system")
    while parts:
        part = parts.pop()
        if str(part.get("type")) in _UNSEEN_TYPES or part.get("audio"):
            return True
        for name in part.keys() - {"input"}:  # a tool's arguments are only text
            parts += [part[name]] if isinstance(part[name], dict) else objects(part, name)
    return False


def _earlier_ids(fields: dict[str, Any]) -> Iterator[str]:
    if earlier := fields.get("previous_response_id"):
        yield str(earlier)
    for item in objects(fields, "input"):
        kind = item.get("type")
        if kind in ("reasoning", "item_reference") or (not kind and "role" not in item):
            yield str(item.get("id"))


def _count(fields: dict[str, Any], name: str) -> int | None:
    value = fields.get(name)
    if value is None:
        return None
    # Some servers read -1 as "no limit", and "100" as a number.
    if type(value) not in (int, float) or not 0 <= value < 2**31 or value % 1:
        raise Refusal("invalid_request", f"{name} must be a whole number, zero or more.", 400)
    return int(value)
