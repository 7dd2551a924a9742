"""Reading a reply, whole or event by event, for its usage and its tool calls."""

import json
import re
from collections.abc import Iterator
from typing import Any

from spendgate_supervisor.control import Refusal
from spendgate_supervisor.gateway.calls import Api, json_object, members, objects
from spendgate_supervisor.gateway.usage import Usage, anthropic_usage, openai_usage
from spendgate_supervisor.tally import ToolCall

_EVENT_END = re.compile(rb"\r?\n\r?\n")
_DATA = re.compile(rb"^data: ?([^\r\n]*)", re.MULTILINE)
_LAST_RESPONSE_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_RESPONSE_TOOL_CALLS = {
    "function_call": "arguments",
    "custom_tool_call": "input",
    "shell_call": "action",
    "local_shell_call": "action",
    "apply_patch_call": "operation",
}


class Reply:
    def __init__(self, api: Api | None, hides_usage: bool) -> None:
        self._api, self._hides_usage = api, hides_usage
        self.usage: list[Usage] = []
        """Empty until the provider has given its final count."""
        self.about: dict[str, str] = {}
        """The model, tier and speed that the provider says it used."""
        self.id: str | None = None
        self.item_ids: list[str] = []
        self.ended = False
        """Whether a stream has come to its proper end."""
        self._finished_calls: list[ToolCall] = []
        self._pieces: dict[str, tuple[list[str], list[str]]] = {}
        self._running_usage: dict[str, Any] = {}
        self.unfinished = bytearray()

    def take_tool_calls(self) -> list[ToolCall]:
        calls, self._finished_calls = self._finished_calls, []
        return calls

    def read_whole(self, reply: dict[str, Any]) -> None:
        self._note(reply)
        if self._api == "responses" and isinstance(reply.get("id"), str):
            self.id = reply["id"]
            self.item_ids = [str(item["id"]) for item in objects(reply, "output") if item.get("id")]
        if self._api == "messages":
            self._note(members(reply, "usage"))
            self.usage = anthropic_usage(members(reply, "usage"))
        else:
            self.usage = openai_usage(reply)
        for choice in objects(reply, "choices")[:1]:
            for number, call in enumerate(objects(members(choice, "message"), "tool_calls")):
                self._add_chat_piece(number, call)
        for number, item in enumerate(objects(reply, "output") + objects(reply, "content")):
            kind = str(item.get("type"))
            if arguments := "input" if kind == "tool_use" else _RESPONSE_TOOL_CALLS.get(kind):
                self._add_piece(number, item.get("name", kind), item.get(arguments))
        self._finish_calls()

    def events_in(self, chunk: bytes) -> Iterator[bytes]:
        """Each event that this chunk completes and the client should get, once it is read."""
        searched = max(0, len(self.unfinished) - 3)
        self.unfinished += chunk
        while end := _EVENT_END.search(self.unfinished, searched):
            event, searched = bytes(self.unfinished[: end.end()]), 0
            del self.unfinished[: len(event)]
            if self.read_event(event):
                yield event

    def read_event(self, event: bytes) -> bool:
        text = b"\n".join(_DATA.findall(event))
        data = json_object(text)
        if text == b"[DONE]" or data.get("error") or data.get("type") == "error":
            self.ended = True
            self._finish_calls()
        elif self._api == "chat":
            return self._read_chunk(data)
        elif self._api == "messages":
            self._read_message_event(data)
        elif data.get("type") in _LAST_RESPONSE_EVENTS:
            self.read_whole(members(data, "response"))
            self.ended = True
        return True

    def _read_chunk(self, chunk: dict[str, Any]) -> bool:
        choices = objects(chunk, "choices")
        for choice in choices:
            if not choice.get("index"):
                for call in objects(members(choice, "delta"), "tool_calls"):
                    self._add_chat_piece(call.get("index"), call)
                if choice.get("finish_reason"):
                    self._finish_calls()
                    self.ended = True
        if not chunk.get("usage"):
            return True
        self._note(chunk)
        if self.ended or not choices:  # some servers send a running count with every chunk
            self.usage = openai_usage(chunk)
        # A client that did not ask for this chunk would fail at `choices[0]`.
        return bool(choices) or not self._hides_usage

    def _read_message_event(self, event: dict[str, Any]) -> None:
        kind, block = event.get("type"), members(event, "content_block")
        if kind == "message_start":
            self._note(members(event, "message"))
            self._running_usage = members(members(event, "message"), "usage")
        elif block.get("type") == "tool_use":
            self._add_piece(event.get("index"), block.get("name"), None)
        elif kind == "content_block_delta" and str(event.get("index")) in self._pieces:
            self._add_piece(event.get("index"), None, members(event, "delta").get("partial_json"))
        elif kind == "message_delta":
            totals = members(event, "usage")  # they replace those before, and do not add to them
            self._running_usage |= {name: n for name, n in totals.items() if n is not None}
            self._note(self._running_usage)
            self.usage = anthropic_usage(self._running_usage) if totals else self.usage
            self._finish_calls()
        elif kind == "message_stop":
            self.ended = True

    def _note(self, fields: dict[str, Any]) -> None:
        for name in ("model", "service_tier", "speed"):
            if isinstance(fields.get(name), str):
                self.about[name] = fields[name]

    def _add_chat_piece(self, index: object, call: dict[str, Any]) -> None:
        piece = members(call, "function") or members(call, "custom")
        self._add_piece(index, piece.get("name"), piece.get("arguments", piece.get("input")))

    def _add_piece(self, index: object, name: object, arguments: object) -> None:
        names, texts = self._pieces.setdefault(str(index), ([], []))
        names.append(str(name or ""))
        if arguments is not None:
            texts.append(arguments if isinstance(arguments, str) else json.dumps(arguments))

    def _finish_calls(self) -> None:
        for names, texts in self._pieces.values():
            self._finished_calls.append(ToolCall.of("".join(names), "".join(texts)))
        self._pieces = {}


def error_body(refusal: Refusal) -> bytes:
    """One shape that both providers' SDKs read."""
    kinds = {402: "billing_error", 502: "api_error"}
    error = {
        "type": kinds.get(refusal.status, "invalid_request_error"),
        "message": f"Spendgate: {refusal} ({refusal.code})",
        "param": None,
        "code": refusal.code,
    }
    return json.dumps({"type": "error", "error": error}).encode()


def error_event(refusal: Refusal) -> bytes:
    """The SDKs take a stream that merely closes for a whole one. This makes them raise."""
    return b"event: error\ndata: " + error_body(refusal) + b"\n\n"
