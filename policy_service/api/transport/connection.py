"""One client's connection, and the limits on the time and memory that it may take."""

import asyncio
import math
from collections.abc import Callable
from time import monotonic
from typing import Any, cast
from urllib.parse import unquote_to_bytes

from policy_service.api.transport.admission import Admission
from policy_service.api.transport.uvicorn_protocol import Application, UvicornProtocol

REQUEST_LIMIT_S = 10
IDLE_LIMIT_S = 75  # This is longer than clients and proxies keep an idle connection.
UNREAD_LIMIT_S = 30

_MOST_HEAD_BYTES = 64 * 1024
_MOST_REQUEST_BYTES = 2 * 1024 * 1024  # This leaves room to read on, so a sender sees its 413.
_PROBES = (b"GET /readyz ", b"GET /healthz ")


class _ReplyWriter:
    """The transport as uvicorn sees it. A reply's head waits for the body, to save a write."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head = b""
        self._replying = False
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if self._replying or data.startswith(b"HTTP/1.1 100 "):
            data, self._head = self._head + data, b""
            if not self.is_closing():
                self._transport.write(data)
        else:
            self._head, self._replying = data, True

    def end_reply(self) -> None:
        if self._head:
            self.write(b"")
        self._replying = False

    def close(self) -> None:
        if not self.is_closing():
            self.end_reply()
            self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class Connection(asyncio.Protocol):
    """Stands between a socket and uvicorn. It has no timer: the server calls `check_time`."""

    def __init__(
        self,
        application: Application,
        admission: Admission,
        is_stop: Callable[[bytes], bool],
        connections: set["Connection"],
    ) -> None:
        self._http = UvicornProtocol(application, self)
        self._admission, self._is_stop, self._connections = admission, is_stop, connections
        self._held = b""
        self._receiving = self._in_body = self._held_too_long = False
        self._ending = self._sender_finished = False
        self._received_bytes = self._unanswered = self._unread_bytes = 0
        self._last_read_s = monotonic()
        self._deadline_s = monotonic() + REQUEST_LIMIT_S

    def connection_made(self, transport: Any) -> None:
        self._writer = _ReplyWriter(transport)
        self._http.connection_made(cast(asyncio.Transport, self._writer))
        self._connections.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._connections.discard(self)
        self._held = b""
        self._http.connection_lost(exc)
        del self._http  # The two refer to each other, and would wait for the garbage collector.

    def data_received(self, data: bytes) -> None:
        if self._held:
            self._held += data
            self._http.set_reading(False)
        elif self._receiving or self._admission.admits(len(data)) or data.startswith(_PROBES):
            self._parse(data)
        elif self._is_stop(_path_in(data)):
            self._held = data
            self._admission.hurry(self, self._release)
        else:
            self._held = data
            self._admission.hold(len(data), self._release)

    def _release(self, held_too_long: bool) -> None:
        if data := self._held:
            self._held, self._held_too_long = b"", held_too_long
            self._http.set_reading(True)
            self._parse(data)
            if self._ending:
                self.end()

    def _parse(self, data: bytes) -> None:
        self.request_began()  # Blank lines begin no request, but must not go on for ever either.
        self._http.data_received(data)
        if self._receiving:
            self._received_bytes += len(data)
            if self._received_bytes > (_MOST_REQUEST_BYTES if self._in_body else _MOST_HEAD_BYTES):
                self._writer.close()

    def request_began(self) -> None:
        if not self._receiving:
            self._receiving, self._deadline_s = True, monotonic() + REQUEST_LIMIT_S

    def head_received(self, scope: Any) -> None:
        self._in_body = True
        self._unanswered += 1
        if self._held_too_long:
            scope["held_too_long"], self._held_too_long = True, False

    def request_received(self) -> None:
        self._receiving, self._in_body, self._received_bytes = False, False, 0
        self._deadline_s = math.inf if self._unanswered else monotonic() + IDLE_LIMIT_S

    def request_answered(self) -> None:
        self._writer.end_reply()
        self._admission.answered(self)
        self._unanswered -= 1
        if not (self._unanswered or self._receiving):
            self._deadline_s = monotonic() + IDLE_LIMIT_S

    def eof_received(self) -> bool:
        """Stay open to answer a sender that has half-closed. Python's TLS cannot do that."""
        self._sender_finished = True
        self.end()
        return self._writer.get_extra_info("sslcontext") is None

    def end(self) -> None:
        """Close once the requests that have begun are answered."""
        self._ending = True
        if self._sender_finished and self._in_body:
            self._writer.close()
        elif not self._held:
            self._http.shutdown()

    def abort(self) -> None:
        self._writer.abort()

    def pause_writing(self) -> None:
        self._http.pause_writing()

    def resume_writing(self) -> None:
        self._unread_bytes = 0
        self._http.resume_writing()

    def check_time(self, now_s: float) -> None:
        """Close the connection if its client has been sending, idle or not reading for too long."""
        unread_bytes = self._writer.get_write_buffer_size()
        waits_for_client = self._unread_bytes or self._writer.is_closing()
        if not waits_for_client or unread_bytes < self._unread_bytes:
            self._last_read_s = now_s
        self._unread_bytes = unread_bytes
        if now_s > self._last_read_s + UNREAD_LIMIT_S:
            self.abort()  # Closing would wait for the client to read.
        elif now_s > self._deadline_s and not self._held:
            self._writer.close()


def _path_in(data: bytes) -> bytes:
    """The path of the request that begins here, decoded and without its query."""
    target = data[:1024].partition(b" ")[2].partition(b" ")[0]
    return unquote_to_bytes(target.partition(b"?")[0])
