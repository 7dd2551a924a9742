"""Paying x402 sellers, with the gate asked before each signature.

from spendgate.x402 import guarded_requests

with guarded_requests(wallet) as session:
    session.get("https://api.example.com/search")
"""

from typing import TypeVar

try:
    import httpx
    import requests

    from spendgate.x402._httpx import guard_httpx, guarded_httpx
    from spendgate.x402._purchase import receipt_of
    from spendgate.x402._requests import guard_requests, guarded_requests
except ImportError as error:
    raise ImportError(
        "spendgate.x402 needs the x402 extra: install 'spendgate-client[x402]', or "
        f"'spendgate[x402]' where the gate is installed too ({error})."
    ) from error

from spendgate import AsyncGate, Gate, InvalidInput

__all__ = ["guard", "guarded_httpx", "guarded_requests", "receipt_of"]

_Client = TypeVar("_Client", bound=httpx.AsyncClient | requests.Session)


def guard(client: _Client, gate: Gate | AsyncGate | None = None) -> _Client:
    """Guard, in place, an httpx client or a requests session that already pays through x402."""
    if isinstance(client, httpx.AsyncClient):
        guard_httpx(client, gate)
    elif isinstance(client, requests.Session):
        guard_requests(client, gate)
    else:
        mend = "give an x402 client to guarded_httpx or guarded_requests"
        raise InvalidInput(("client", f"must be an httpx.AsyncClient or requests.Session; {mend}"))
    return client
