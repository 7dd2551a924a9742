"""The gateway's HTTP side: take a request, forward it, and pass the reply on as it comes."""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from contextlib import aclosing, suppress
from functools import cache
from typing import Any

import anyio
import httpx2
import uvicorn

from spendgate import hosts
from spendgate_supervisor.control import Control, Refusal
from spendgate_supervisor.environment import Upstream
from spendgate_supervisor.gateway.budget import Budget, Ticket
from spendgate_supervisor.gateway.calls import json_object, read_call
from spendgate_supervisor.gateway.replies import Reply, error_body, error_event
from spendgate_supervisor.leases import Leases
from spendgate_supervisor.tally import Tally

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Headers = list[tuple[bytes, bytes]]

MAX_BODY_BYTES = 128 * 1024 * 1024

_TIMEOUT = httpx2.Timeout(3600, connect=15).as_dict()
_NOT_PASSED_ON = {
    *(b"connection", b"keep-alive", b"te", b"trailer", b"transfer-encoding", b"upgrade", b"expect"),
    *(b"proxy-authorization", b"proxy-connection", b"host", b"content-length", b"accept-encoding"),
}
_GAVE_UP_WAITING = (504, 524)  # a proxy's answers; the model behind it may have gone on
_REMARKED = ("unmetered_call", "unbounded_call", "unpriced_model", "invalid_request")
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)


class Gateway:
    def __init__(
        self, routes: list[Upstream], control: Control, tally: Tally, leases: Leases | None
    ) -> None:
        """Does the slow loading, and touches no event loop."""
        self._routes, self._control, self._tally = routes, control, tally
        self._budget = Budget(control, tally, leases)
        for route in routes:
            with suppress(Refusal):  # it matters only to a call that goes there
                _client_for(route.url)
        self._exchanges: set[asyncio.Task[Any]] = set()
        anyio.run(anyio.sleep, 0)  # httpx would load anyio's back end during the first call
        logging.getLogger("uvicorn.error").setLevel(logging.ERROR)
        config = uvicorn.Config(
            self._answer,
            interface="asgi3",
            http="httptools",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            date_header=False,
            timeout_keep_alive=3600,
        )
        config.load()
        self._server = uvicorn.Server(config)
        self._server.lifespan = config.lifespan_class(config)

    async def serve(self, listener: socket.socket) -> None:
        await self._server.startup([listener])  # `Server.serve` would take over the signals

    async def close(self, drain_s: float) -> None:
        """Calls in flight get this long to give their usage."""
        if self._exchanges and drain_s:
            await asyncio.wait(self._exchanges, timeout=drain_s)
        logging.getLogger("uvicorn.error").disabled = True  # it would report each cancellation
        for exchange in self._exchanges:
            exchange.cancel()
        await asyncio.gather(*self._exchanges, return_exceptions=True)

    async def _answer(self, scope: Message, receive: Receive, send: Send) -> None:
        if task := asyncio.current_task():
            self._exchanges.add(task)
            task.add_done_callback(self._exchanges.discard)
        try:
            await self._exchange(scope, receive, send)
        except Refusal as refusal:
            if refusal.code in _REMARKED:
                self._tally.remarks[f"refused: {refusal} ({refusal.code})"] += 1
            headers = [(b"content-type", b"application/json")]
            if refusal.status != 502:
                headers.append((b"x-should-retry", b"false"))
            await _send_whole(send, refusal.status, headers, error_body(refusal))

    def _route(self, scope: Message) -> tuple[Upstream, str]:
        path = scope["raw_path"].decode("ascii")
        for upstream in self._routes:
            if path.startswith(upstream.prefix + "/") and "/.." not in scope["path"]:
                path = path.removeprefix(upstream.prefix)
                # Some SDKs expect Anthropic's base URL to end in /v1.
                if path == "/messages" and not upstream.url.endswith("/v1"):
                    path = "/v1/messages" if upstream.provider == "anthropic" else path
                return upstream, path
        raise Refusal("not_found", "Use the base URL in the run's environment.", 404)

    async def _exchange(self, scope: Message, receive: Receive, send: Send) -> None:
        upstream, path = self._route(scope)
        if (b"upgrade", b"websocket") in ((name, text.lower()) for name, text in scope["headers"]):
            raise Refusal("unmetered_call", "A WebSocket cannot be metered. Use HTTP.")
        body = await _read_body(scope, receive)
        client, query = _client_for(upstream.url), scope["query_string"].decode("ascii")
        url = httpx2.URL(upstream.url + path + (query and f"?{query}"))
        headers = [*_passed_on(scope["headers"]), (b"accept-encoding", b"identity")]

        async def forward(content: bytes) -> httpx2.Response:
            request = httpx2.Request(
                scope["method"],
                url,
                headers=headers,
                content=content,
                extensions={"timeout": _TIMEOUT},
            )
            return await client.send(request, stream=True)

        call = read_call(scope["method"], path, body)
        if call is None:
            try:
                async with aclosing(await forward(body)) as response:
                    await self._pass_on(response, send, Reply(None, False), None)
            except httpx2.RequestError as error:
                raise _unreachable(upstream, error) from None
            return

        hung_up = asyncio.ensure_future(receive())
        try:
            ticket = await self._budget.admit(upstream, call, hung_up.done)
        finally:
            hung_up.cancel()
        reply, may_be_billed = Reply(call.api, call.hides_usage), True
        try:
            async with aclosing(await forward(call.forwarded(ticket.output_cap))) as response:
                may_be_billed = response.is_success or response.status_code in _GAVE_UP_WAITING
                if response.has_redirect_location:  # the SDK would follow it past the gateway
                    message = f"{upstream.variable} redirects. Set it to the final address."
                    raise Refusal("invalid_request", message, 400)
                await self._pass_on(response, send, reply, ticket)
        except httpx2.RequestError as error:
            may_be_billed &= not isinstance(error, _NEVER_SENT)
            raise _unreachable(upstream, error) from None
        finally:
            self._budget.settle(ticket, reply, may_be_billed=may_be_billed)

    async def _pass_on(
        self, response: httpx2.Response, send: Send, reply: Reply, ticket: Ticket | None
    ) -> None:
        headers = [
            pair for pair in _passed_on(response.headers.raw) if pair[0] != b"content-encoding"
        ]
        turn = ticket.turn if ticket and ticket.call.api and response.is_success else None
        if "text/event-stream" in response.headers.get("content-type", "").lower():
            status = response.status_code
            await send({"type": "http.response.start", "status": status, "headers": headers})
            await _send_part(send, await self._stream(response, send, reply, turn), more=False)
            return
        content = await response.aread()
        if turn:
            reply.read_whole(json_object(content))
            self._tally.see_tool_calls("model", turn, reply.take_tool_calls())
        await _send_whole(send, response.status_code, headers, content)

    async def _stream(
        self, response: httpx2.Response, send: Send, reply: Reply, turn: int | None
    ) -> bytes:
        """Returns the last bytes. It reads on after the client has gone, for the usage."""
        refused = False
        cut = error_event(Refusal("upstream_failed", "The provider's stream was cut short.", 502))
        try:
            async for chunk in response.aiter_bytes():
                for event in reply.events_in(chunk) if turn else [chunk]:
                    try:
                        self._tally.see_tool_calls("model", turn or 0, reply.take_tool_calls())
                    except Refusal as refusal:
                        await _send_part(send, error_event(refusal))
                        refused = True
                    if not refused:
                        await _send_part(send, event)
        except httpx2.RequestError:
            return b"" if reply.ended else cut
        rest = bytes(reply.unfinished)
        if rest and not reply.read_event(rest):
            rest = b""
        return rest if reply.ended or not turn else cut


@cache
def _client_for(url: str) -> httpx2.AsyncClient:
    base = httpx2.URL(url)
    try:
        return httpx2.AsyncClient(
            trust_env=base.scheme == "https" or not hosts.is_loopback(base.host),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=64),
        )
    except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
        # The error's own words could hold the proxy's password.
        fault = f"The proxy or certificate variables are unusable ({type(error).__name__})."
        raise Refusal("invalid_request", fault, 400) from None


def _unreachable(upstream: Upstream, error: httpx2.RequestError) -> Refusal:
    host = httpx2.URL(upstream.url).host
    return Refusal("upstream_failed", f"{host} gave no answer: {type(error).__name__}.", 502)


def _passed_on(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    return [(name.lower(), text) for name, text in headers if name.lower() not in _NOT_PASSED_ON]


async def _read_body(scope: Message, receive: Receive) -> bytes:
    declared, body = int(dict(scope["headers"]).get(b"content-length", 0)), bytearray()
    while max(declared, len(body)) <= MAX_BODY_BYTES:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise Refusal("client_gone", "The caller hung up.")
        body += message.get("body", b"")
        if not message.get("more_body"):
            return bytes(body)
    raise Refusal("invalid_request", f"A request may have {MAX_BODY_BYTES >> 20} MiB.", 413)


async def _send_whole(send: Send, status: int, headers: Headers, body: bytes) -> None:
    headers = [*headers, (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await _send_part(send, body, more=False)


async def _send_part(send: Send, body: bytes, *, more: bool = True) -> None:
    await send({"type": "http.response.body", "body": body, "more_body": more})
