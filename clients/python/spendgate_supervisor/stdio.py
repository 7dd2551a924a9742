"""Standing between an MCP client and a stdio server, to hold and count tool calls.

Only the client's side is read. The server writes straight to the client.
"""

import asyncio
import io
import json
import os
from contextlib import suppress
from typing import Any

from spendgate_supervisor.control import Control, Refusal
from spendgate_supervisor.tally import Tally, ToolCall
from spendgate_supervisor.threads import in_background


class ToolCallRelay:
    def __init__(self, control: Control, tally: Tally) -> None:
        self._control, self._tally = control, tally
        self.server_stdin, self.to_server = os.pipe()
        self._writing = asyncio.Lock()
        self._held: dict[asyncio.Task[None], object] = {}
        self._turns = 0

    async def relay(self) -> None:
        # Not sys.stdin, whose lock a blocked thread would hold against the interpreter's exit.
        client = io.BufferedReader(io.FileIO(0, closefd=False))
        while line := await in_background(client.readline):
            messages = _messages(line)
            for message in messages:
                if message.get("method") == "notifications/cancelled":
                    self._drop(_parameters(message).get("requestId"))
            calls = [message for message in messages if message.get("method") == "tools/call"]
            if not calls:
                await self._write(line)  # pings and replies pass even in a pause
            elif self._control.holding or self._held:
                task = asyncio.create_task(self._call(line, calls))
                self._held[task] = calls[0].get("id")
                task.add_done_callback(lambda done: self._held.pop(done, None))
            else:
                await self._call(line, calls)
        for task in list(self._held):
            task.cancel()
        async with self._writing:
            os.close(self.to_server)

    def _drop(self, request_id: object) -> None:
        for task, held_id in list(self._held.items()):
            if held_id == request_id:
                task.cancel()

    async def _call(self, line: bytes, calls: list[dict[str, Any]]) -> None:
        with suppress(Refusal):  # the server is being ended, which the client will see
            await self._control.turn()
            self._held.pop(asyncio.current_task(), None)  # type: ignore[arg-type]  # never None
            self._turns += 1
            named = map(_parameters, calls)
            seen = [ToolCall.of(each.get("name"), each.get("arguments", {})) for each in named]
            self._tally.see_tool_calls("client", self._turns, seen)
            await self._write(line)

    async def _write(self, line: bytes) -> None:
        def write_all() -> None:
            with suppress(OSError), open(self.to_server, "wb", closefd=False) as server:
                server.write(line)

        async with self._writing:
            await in_background(write_all)


def _messages(line: bytes) -> list[dict[str, Any]]:
    try:
        parsed = json.loads(line)
    except (ValueError, RecursionError):
        return []
    batch = parsed if isinstance(parsed, list) else [parsed]
    return [each for each in batch if isinstance(each, dict)]


def _parameters(message: dict[str, Any]) -> dict[str, Any]:
    found = message.get("params")
    return found if isinstance(found, dict) else {}
