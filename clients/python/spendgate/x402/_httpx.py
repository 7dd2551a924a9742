"""The guard for async httpx."""

from collections.abc import Callable
from typing import Any

import httpx
from x402 import x402Client
from x402.http.clients.httpx import x402AsyncTransport

from spendgate import AsyncGate, InvalidInput
from spendgate.x402._link import Link, link_to
from spendgate.x402._payer import NOT_PAYING, enlist, payer_for
from spendgate.x402._purchase import follows_a_payment, purchasing

Transport = httpx.AsyncBaseTransport


def guarded_httpx(wallet: Any, gate: AsyncGate | None = None, **options: Any) -> httpx.AsyncClient:
    """A client that pays what the gate allows. `options` are those of `httpx.AsyncClient`.

    `wallet` is an eth_account account, another EVM signer or an `x402Client`.
    """
    payer = payer_for(wallet, x402Client)
    client = httpx.AsyncClient(**options)
    # Wrapped afterwards, since httpx ignores its TLS, pool and proxy options if given a transport.
    _wrap(client, lambda each: each if _pays(each) else x402AsyncTransport(payer, each))
    guard_httpx(client, gate)
    return client


def guard_httpx(client: httpx.AsyncClient, gate: object) -> None:
    transports = [client._transport, *client._mounts.values()]
    if not any(map(_pays, transports)):
        raise InvalidInput(("client", NOT_PAYING))
    link = link_to(AsyncGate, gate, (t.link for t in transports if isinstance(t, GuardedTransport)))
    _wrap(client, lambda t: GuardedTransport(t, link) if isinstance(t, x402AsyncTransport) else t)


def _pays(transport: Transport | None) -> bool:
    return isinstance(transport, x402AsyncTransport | GuardedTransport)


def _wrap(client: httpx.AsyncClient, wrapped: Callable[[Transport], Transport]) -> None:
    client._transport = wrapped(client._transport)
    client._mounts = {pattern: each and wrapped(each) for pattern, each in client._mounts.items()}


class GuardedTransport(Transport):
    """httpx follows redirects above it, so each hop is judged apart and carries no signature on."""

    def __init__(self, paying: x402AsyncTransport, link: Link[AsyncGate]) -> None:
        enlist(paying)
        self._paying, self.link = paying, link

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if follows_a_payment(request, request.extensions):
            return await self._paying._transport.handle_async_request(request)
        with purchasing(self.link) as purchase:
            response = await self._paying.handle_async_request(request)
        purchase.answered(request, request.extensions, response)
        return response

    async def aclose(self) -> None:
        await self._paying.aclose()
        await self.link.aclose()
