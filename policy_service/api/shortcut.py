"""Answering the usual `authorize_spend` straight from the connection.

A task, an ASGI scope and two messages would cost a third of the whole decision. Any request that is
unusual in some way, an invalid one included, goes on to the application as if this were not here.
"""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import STATUS_LINE

from policy_service.api.problems import problem_for
from policy_service.api.protocol import GateProtocol
from policy_service.api.spending import AUTHORIZE_PATH, ask, key_in, status_and_body
from policy_service.gate import metrics
from policy_service.gate.service import GateService
from policy_service.gate.waiting import overloaded
from spendgate.models import SpendReply

_PATH = AUTHORIZE_PATH.encode()
_MOST_LENGTH_DIGITS = 4  # a longer body is not read before its key is checked


def _problem(error: BaseException) -> tuple[int, bytes, bytes]:
    problem = problem_for(error)
    named = b"".join(b"%s: %s\r\n" % header for header in problem.raw_headers)
    return problem.status_code, named, bytes(problem.body)


_OVERLOADED = _problem(overloaded())


class _Exchange:
    """What uvicorn looks at in its own cycle, to order pipelined requests and to shut down."""

    response_started = response_complete = disconnected = False
    keep_alive = True
    message_event = asyncio.Event()  # nothing waits for it


class ShortcutProtocol(GateProtocol):
    _body: bytes | None = None
    """Set while a request that may take the shortcut arrives."""

    def on_headers_complete(self) -> None:
        parser = self.parser
        if self.url == _PATH and (self.cycle is None or self.cycle.response_complete):
            self._named = dict(self.headers)
            if (
                0 < len(self._named.get(b"content-length", b"")) <= _MOST_LENGTH_DIGITS
                and parser.get_method() == b"POST"
                and parser.get_http_version() == "1.1"
                and parser.should_keep_alive()
                and not (self.expect_100_continue or parser.should_upgrade())
            ):
                self._body = b""
                return
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if self._body is None:
            super().on_body(body)
        else:
            self._body += body

    def on_message_complete(self) -> None:
        body, self._body = self._body, None
        if body is None:
            super().on_message_complete()
        elif self.too_late:
            self._begin_exchange()
            metrics.OVERLOADED.inc()
            self._send(*_OVERLOADED)
        elif asked := self._ask(body):
            self._begin_exchange()
            asked.add_done_callback(self._reply)
        else:
            super().on_headers_complete()
            super().on_body(body)
            super().on_message_complete()

    def _begin_exchange(self) -> None:
        self.received_whole()
        exchange: Any = _Exchange()
        self.cycle = self._exchange = exchange

    def _ask(self, body: bytes) -> asyncio.Future[SpendReply] | None:
        app: Any = self.config.app
        gate: GateService = app.gate
        try:
            caller = gate.callers.known(key_in(self._named))
            return ask(gate, caller, self._named, body) if caller else None
        except Exception:  # nothing was queued, and the application will say what is wrong
            return None

    def _reply(self, asked: asyncio.Future[SpendReply]) -> None:
        if error := asked.exception():
            self._send(*_problem(error))
        else:
            status, body = status_and_body(asked.result())
            named = b"content-type: application/json\r\ncontent-length: %d\r\n" % len(body)
            self._send(status, named, body)

    def _send(self, status: int, named: bytes, body: bytes) -> None:
        exchange = self._exchange
        exchange.response_complete = True
        if self.transport.is_closing():
            return
        for header in self.server_state.default_headers:
            named += b"%s: %s\r\n" % header
        if not exchange.keep_alive:
            named += b"connection: close\r\n"
        self.write_now(b"%s%s\r\n%s" % (STATUS_LINE[status], named, body))
        if not exchange.keep_alive:
            self.transport.close()
        self.on_response_complete()
