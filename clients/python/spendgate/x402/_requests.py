"""The guard for requests."""

from typing import Any

import requests
from requests.adapters import BaseAdapter, HTTPAdapter
from x402 import x402ClientSync
from x402.http.clients.requests import x402_requests, x402HTTPAdapter

from spendgate import Gate, InvalidInput
from spendgate.x402._link import Link, link_to
from spendgate.x402._payer import NOT_PAYING, enlist, payer_for
from spendgate.x402._purchase import follows_a_payment, purchasing


def guarded_requests(wallet: Any, gate: Gate | None = None, **options: Any) -> requests.Session:
    """A session that pays what the gate allows. `options` are those of `HTTPAdapter`.

    `wallet` is an eth_account account, another EVM signer or an `x402ClientSync`.
    """
    session = x402_requests(payer_for(wallet, x402ClientSync), **options)
    guard_requests(session, gate)
    return session


def guard_requests(session: requests.Session, gate: object) -> None:
    adapters = session.adapters
    if not any(isinstance(each, x402HTTPAdapter | GuardedAdapter) for each in adapters.values()):
        raise InvalidInput(("client", NOT_PAYING))
    link = link_to(Gate, gate, (a.link for a in adapters.values() if isinstance(a, GuardedAdapter)))
    for prefix, adapter in list(adapters.items()):
        if isinstance(adapter, x402HTTPAdapter):
            adapters[prefix] = GuardedAdapter(adapter, link)


class GuardedAdapter(BaseAdapter):
    """Sessions follow redirects above it, so each hop is judged apart and carries no signature."""

    def __init__(self, paying: x402HTTPAdapter, link: Link[Gate]) -> None:
        enlist(paying)
        self._paying, self.link = paying, link

    def send(  # type: ignore[override]  # sessions pass every option by name
        self, request: requests.PreparedRequest, **options: Any
    ) -> requests.Response:
        if follows_a_payment(request, request.hooks):
            response = HTTPAdapter.send(self._paying, request, **options)
        else:
            with purchasing(self.link) as purchase:
                response = self._paying.send(request, **options)
            purchase.answered(request, request.hooks, response)
        response.connection = self  # type: ignore[assignment]  # digest auth resends through it
        return response

    def close(self) -> None:
        self._paying.close()
        self.link.close()
