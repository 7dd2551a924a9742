"""Uvicorn's HTTP protocol, changed where it loses requests or sets a timer for each.

Only this file uses uvicorn's private names. tests/transport/test_server.py lists them.
"""

import asyncio
from email.utils import formatdate
from typing import Any, Protocol

import httptools
from starlette.types import ASGIApp
from uvicorn import Config
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle
from uvicorn.server import ServerState

from policy_service.api.transport.headers import refusal_of_repeats

_MOST_PIPELINED = 64


class Progress(Protocol):
    """What is told of each request's progress."""

    def request_began(self) -> None: ...
    def head_received(self, scope: Any) -> None: ...
    def request_received(self) -> None: ...
    def request_answered(self) -> None: ...


class Application:
    """An ASGI application, with the state that uvicorn shares among its connections."""

    def __init__(self, app: ASGIApp) -> None:
        # There is no access log, because the ledger is the record.
        self.config = Config(
            app,
            interface="asgi3",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
        )
        self.config.load()
        self.state = ServerState()
        self.tasks: set[asyncio.Task[None]] = self.state.tasks

    def refresh_date(self) -> None:
        self.state.default_headers = [(b"date", formatdate(usegmt=True).encode())]


class UvicornProtocol(HttpToolsProtocol):
    def __init__(self, application: Application, progress: Progress) -> None:
        super().__init__(application.config, application.state, {})
        self._usual_app, self._progress = self.app, progress
        self._running: RequestResponseCycle | None = None

    def set_reading(self, reading: bool) -> None:
        self.flow.resume_reading() if reading else self.flow.pause_reading()

    def data_received(self, data: bytes) -> None:
        while data:
            try:
                return self.parser.feed_data(data)
            except httptools.HttpParserUpgrade as upgrade:
                # The parser skips the body of a request that offers an upgrade, as `curl --http2`
                # does. So a new parser reads the request again without the offer.
                data = self._head_without_upgrade() + data[upgrade.args[0] :]
                self.parser = httptools.HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)
            except httptools.HttpParserError:
                if not self.transport.is_closing():
                    self.send_400_response("Invalid HTTP request received.")
                return self._disconnect_application()
        return None

    def _head_without_upgrade(self) -> bytes:
        version = self.parser.get_http_version().encode()
        line = b"%s %s HTTP/%s\r\n" % (self.parser.get_method(), self.url, version)
        kept = (b"%s: %s\r\n" % header for header in self.headers if header[0] != b"upgrade")
        return b"".join([line, *kept, b"\r\n"])

    def on_message_begin(self) -> None:
        self._progress.request_began()
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        # An exception here stops the parser, and comes out of it as an HttpParserError.
        if self.parser.should_upgrade():
            if all(name != b"upgrade" for name, _ in self.headers):
                raise ValueError("CONNECT asks for a tunnel")
            return
        if len(self.pipeline) >= _MOST_PIPELINED:
            self.transport.abort()
            raise ValueError("too many requests are pipelined")
        self.app = refusal_of_repeats(self.headers) or self._usual_app
        self._progress.head_received(self.scope)
        super().on_headers_complete()
        self.headers = []  # Trailers are added to this list, and must not pass for headers.

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            self._progress.request_received()
            super().on_message_complete()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._running = cycle  # Uvicorn keeps only the last request of a pipeline.
        super()._start_asgi_task(cycle, app)

    def on_response_complete(self) -> None:
        self._progress.request_answered()
        if not self.transport.is_closing():
            self.flow.resume_reading()
            if self.pipeline:
                self._start_asgi_task(*self.pipeline.pop())

    def connection_lost(self, exc: Exception | None) -> None:
        cycle = self._running
        # A stop must count even if its sender has gone, so a change that has arrived whole stays
        # readable. Its reply goes nowhere.
        unread = cycle and not cycle.more_body and cycle.message_event.is_set()
        if not (cycle and unread and cycle.scope["method"] != "GET"):
            self._disconnect_application()
        self.cycle = None  # type: ignore[assignment]
        super().connection_lost(exc)

    def _disconnect_application(self) -> None:
        if cycle := self._running:
            cycle.disconnected = True
            cycle.message_event.set()
