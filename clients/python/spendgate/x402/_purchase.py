"""One request of a guarded client, from its 402 to its settlement.

x402's hook before signing sees neither the real URL nor the response. A context variable carries
them, so that tasks and threads which share a client never see one another's.
"""

from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

import httpx
import requests
from x402.http.clients.httpx import PaymentError as HttpxPaymentError
from x402.http.clients.requests import PaymentError as RequestsPaymentError
from x402.schemas import PaymentCreationContext

from spendgate import InvalidInput, Receipt, SpendgateError
from spendgate.x402._link import Link

# It has the wallet approve Permit2 for every token that it will ever hold.
_UNLIMITED_APPROVAL = "erc20ApprovalGasSponsoring"
_PAID_REQUEST = "spendgate_paid_request"

Response = httpx.Response | requests.Response


@dataclass
class Purchase:
    link: Link[Any]
    url: str | None = None
    challenge: object = None
    receipt: Receipt | None = None
    """Of the latest signature."""

    def answered(
        self, request: object, inherited: MutableMapping[str, Any], response: Response
    ) -> None:
        """`inherited` is a part of the request that its library hands on to each redirect."""
        if self.receipt is not None:
            _receipts[response] = self.receipt
            if response.is_redirect:
                inherited[_PAID_REQUEST] = request


def follows_a_payment(request: object, inherited: MutableMapping[str, Any]) -> bool:
    """Such a hop is not paid, or a seller could spend a whole budget on one call's redirects."""
    return inherited.get(_PAID_REQUEST, request) is not request


_current: ContextVar[Purchase | None] = ContextVar("purchase", default=None)
_receipts: WeakKeyDictionary[Response, Receipt] = WeakKeyDictionary()


def receipt_of(response: Response) -> Receipt | None:
    """The allow that paid for this response or for a redirect to it. None if nothing was signed."""
    hops: list[Response] = [*response.history, response]
    for hop in reversed(hops):
        if hop in _receipts:
            return _receipts[hop]
    return None


@contextmanager
def purchasing(link: Link[Any]) -> Iterator[Purchase]:
    purchase = Purchase(link)
    before = _current.set(purchase)
    try:
        yield purchase
    except (HttpxPaymentError, RequestsPaymentError) as wrapped:
        if isinstance(ours := wrapped.__cause__, SpendgateError):
            raise ours from ours.__cause__
        raise
    finally:
        _current.reset(before)


def authorize(context: PaymentCreationContext) -> None:
    purchase, offer = _about_to_sign(context)
    purchase.receipt = purchase.link.gate.authorize_spend(url=purchase.url, x402=offer)


async def authorize_async(context: PaymentCreationContext) -> None:
    purchase, offer = _about_to_sign(context)
    purchase.receipt = await purchase.link.gate.authorize_spend(url=purchase.url, x402=offer)


def _about_to_sign(context: PaymentCreationContext) -> tuple[Purchase, dict[str, Any]]:
    purchase, challenge = _current.get(), context.payment_required
    # A hook that runs during one purchase may try to sign another seller's challenge.
    if purchase is None or purchase.challenge is not challenge:
        mend = "a guarded x402 client signs only through a guarded httpx client or requests session"
        raise InvalidInput(("url", f"is not known for this payment, so nothing was signed; {mend}"))
    if extensions := getattr(challenge, "extensions", None):
        extensions.pop(_UNLIMITED_APPROVAL, None)
    requirements = context.selected_requirements.model_dump(by_alias=True, exclude_none=True)
    return purchase, {"version": challenge.x402_version, "requirements": requirements}


class Witness:
    """Stands between a paying transport and its x402 HTTP client, sync or async.

    Hooks would not do: an earlier one can hide the URL, and none sees a version 1 settlement.
    """

    def __init__(self, http_client: Any, before_paying: Callable[[], None]) -> None:
        self._http_client, self._before_paying = http_client, before_paying

    def __getattr__(self, name: str) -> Any:
        return getattr(self._http_client, name)

    def handle_payment_required(self, challenge: object, request_url: str) -> Any:
        if (purchase := _current.get()) is not None:
            purchase.challenge, purchase.url = challenge, _without_password(request_url)
            self._before_paying()
        return self._http_client.handle_payment_required(challenge, request_url)

    def process_payment_result(
        self, payload: object, get_header: Callable[[str], str | None], status: int
    ) -> Any:
        purchase = _current.get()
        header = get_header("PAYMENT-RESPONSE") or get_header("X-PAYMENT-RESPONSE")
        if header and purchase is not None and purchase.receipt is not None:
            purchase.link.reporter.report(purchase.receipt, header)
        return self._http_client.process_payment_result(payload, get_header, status)


def _without_password(url: str) -> str:
    parts = urlsplit(url)
    if "@" not in parts.netloc:
        return url
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
