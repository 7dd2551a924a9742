"""Uvicorn's HTTP protocol, made to bear crowds and slow senders."""

import asyncio
from typing import Any
from weakref import WeakKeyDictionary

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from policy_service.api.incoming import MAX_BODY_BYTES
from policy_service.api.pace import Pace

REQUEST_TIME_LIMIT_S = 10

_MOST_REQUEST_BYTES = 8 * MAX_BODY_BYTES  # room to read on, so that the sender sees its 413
_MOST_HEAD_BYTES = 64 * 1024
_MOST_PIPELINED = 64  # uvicorn reads on after each reply, however many requests are queued
_STOPS = (b"/freeze ", b"/revoke ", b"/stop ", b"/pause ")
_PROBES = (b"GET /readyz ", b"GET /healthz ")


class _JoiningTransport:
    """Joins the writes of one turn of the loop.

    Uvicorn writes a reply's head and body apart, and each write is a system call and a wake-up.
    """

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport = transport
        self._loop = loop
        self._head: bytes | None = None
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if self._head is None:
            self._head = data
            self._loop.call_soon(self._flush)
        else:
            self._head += data
            self._flush()

    def write_now(self, data: bytes) -> None:
        if self._head is not None:
            self._flush()
        self._transport.write(data)

    def _flush(self) -> None:
        data, self._head = self._head, None
        if data and not self._transport.is_closing():
            self._transport.write(data)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


_paces: WeakKeyDictionary[asyncio.AbstractEventLoop, Pace] = WeakKeyDictionary()


class GateProtocol(HttpToolsProtocol):
    too_late = False
    """Whether the request that is arriving was held back for so long that it may be refused."""

    def connection_made(self, transport: Any) -> None:
        joining: Any = _JoiningTransport(transport, self.loop)
        super().connection_made(joining)
        self.write_now = joining.write_now
        self._pace = _paces.setdefault(self.loop, Pace())
        self._held = b""
        self._receiving = self._in_body = False
        self._received_bytes = 0
        self._time_limit: asyncio.TimerHandle | None = None
        self._await_rest()

    def connection_lost(self, exc: Exception | None) -> None:
        self._held = b""
        self._stop_waiting()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._held:
            self._held += data
            self.flow.pause_reading()
        elif _is_stop(data):
            self._pace.make_way(self, self.loop.time())
            self._take(data)
        elif (
            self._receiving
            or data.startswith(_PROBES)
            or self._pace.admits(self.loop, self._take_held)
        ):
            self._take(data)
        else:
            self._held = data

    def _take_held(self, too_late: bool) -> None:
        if data := self._held:
            self._held = b""
            self.flow.resume_reading()
            self.too_late = too_late
            self._take(data)

    def _take(self, data: bytes) -> None:
        self._receiving = True  # blank lines begin no message, and must not go on for ever
        super().data_received(data)
        if len(self.pipeline) > _MOST_PIPELINED:
            self.transport.abort()  # `close` would wait for the sender to read its replies
        elif self._receiving:
            self._received_bytes += len(data)
            if self._received_bytes > (_MOST_REQUEST_BYTES if self._in_body else _MOST_HEAD_BYTES):
                self.transport.close()
            elif self._time_limit is None:
                self._await_rest()

    def on_message_begin(self) -> None:
        self._receiving = True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._in_body = True
        super().on_headers_complete()

    def received_whole(self) -> None:
        self._receiving, self._in_body, self._received_bytes = False, False, 0
        self._stop_waiting()

    def on_message_complete(self) -> None:
        self.received_whole()
        super().on_message_complete()
        if self.cycle is not None and self.cycle.response_complete:
            self._await_rest()  # its body came after the reply, and called off the idle time-out

    def on_response_complete(self) -> None:
        self.too_late = False
        self._pace.answered(self, self.loop)
        super().on_response_complete()

    def _await_rest(self) -> None:
        self._time_limit = self.loop.call_later(REQUEST_TIME_LIMIT_S, self._give_up)

    def _give_up(self) -> None:
        self._time_limit = None
        if not self._held:
            self.transport.close()

    def _stop_waiting(self) -> None:
        if self._time_limit is not None:
            self._time_limit.cancel()
            self._time_limit = None


def _is_stop(data: bytes) -> bool:
    if data.startswith(b"POST /v1/authorize_spend "):
        return False
    first_line = data[:256].partition(b"\r")[0]
    return any(stop in first_line for stop in _STOPS)
