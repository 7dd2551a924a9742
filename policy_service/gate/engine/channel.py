"""The socket between the writer and an HTTP process, which carries batches of messages.

They are pickled. That is safe, since only the gate's own processes hold the two ends.
"""

import asyncio
import pickle
import socket
from collections.abc import Callable
from typing import Any, Self

_LENGTH_BYTES = 4


class Channel(asyncio.Protocol):
    _transport: asyncio.WriteTransport

    def __init__(self, on_message: Callable[..., object], most_held: int) -> None:
        """Messages go out at the end of the loop's turn, or once there are `most_held` of them."""
        self._on_message, self._most_held = on_message, most_held
        self._loop = asyncio.get_running_loop()
        self._received = bytearray()
        self._held: list[tuple[Any, ...]] = []
        self.closed: asyncio.Future[None] = self._loop.create_future()

    async def open(self, end: socket.socket) -> Self:
        await self._loop.connect_accepted_socket(lambda: self, end)
        return self

    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set_result(None)

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        while len(received) >= (end := _LENGTH_BYTES + int.from_bytes(received[:_LENGTH_BYTES])):
            messages = pickle.loads(received[_LENGTH_BYTES:end])
            del received[:end]
            for message in messages:
                self._on_message(*message)

    def send(self, *message: Any) -> None:
        if not self._held:
            self._loop.call_soon(self._flush)
        self._held.append(message)
        if len(self._held) >= self._most_held:
            self._flush()

    def _flush(self) -> None:
        messages, self._held = self._held, []
        if messages and not self._transport.is_closing():
            frame = pickle.dumps(messages, pickle.HIGHEST_PROTOCOL)
            self._transport.write(len(frame).to_bytes(_LENGTH_BYTES) + frame)

    async def close(self) -> None:
        self._flush()
        self._transport.close()
        await self.closed
