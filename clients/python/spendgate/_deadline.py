"""One time limit for a whole exchange.

httpx limits each read apart, so an answer that trickles in would hold its caller for ever.
"""

import time
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

import httpx2

_deadline_s: ContextVar[float | None] = ContextVar("deadline_s", default=None)


def send(client: httpx2.Client, request: httpx2.Request) -> httpx2.Response:
    request.extensions["trace"] = _limit_reads
    before = _deadline_s.set(time.monotonic() + request.extensions["timeout"]["read"])
    try:
        return client.send(request)
    finally:
        _deadline_s.reset(before)


async def send_async(client: httpx2.AsyncClient, request: httpx2.Request) -> httpx2.Response:
    import anyio  # sync programs need not load an event loop

    with anyio.move_on_after(request.extensions["timeout"]["read"]):
        return await client.send(request)
    raise httpx2.ReadTimeout("timed out")


def _limit_reads(event: str, info: Mapping[str, Any]) -> None:
    """Make a new connection's reads end at the deadline of whichever exchange is using it."""
    if not event.endswith(("connect_tcp.complete", "start_tls.complete")):
        return
    stream = info["return_value"]
    read = stream.read

    def read_in_time(max_bytes: int, timeout: float | None = None) -> Any:
        if (deadline_s := _deadline_s.get()) is not None:
            timeout = deadline_s - time.monotonic()
            if timeout <= 0:
                raise httpx2.ReadTimeout("timed out")
        return read(max_bytes, timeout)

    stream.read = read_in_time
