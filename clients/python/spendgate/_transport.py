"""Sharing a user's transport among the clients that speak for one `Gate`."""

import threading
from typing import Self

import httpx2


class SharedTransport(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    """Serves sync and async clients. The last of them to close closes the user's transport."""

    def __init__(self, transport: httpx2.BaseTransport) -> None:
        self._transport, self._clients, self._lock = transport, 0, threading.Lock()

    def share(self) -> Self:
        with self._lock:
            self._clients += 1
        return self

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        return self._transport.handle_request(request)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        import anyio  # sync programs need not load an event loop

        # A limiter of its own, so that the program's busy threads do not hold up a request.
        return await anyio.to_thread.run_sync(
            self.handle_request, request, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1)
        )

    def close(self) -> None:
        with self._lock:
            self._clients -= 1
            if not self._clients:
                self._transport.close()

    async def aclose(self) -> None:
        import anyio

        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(self.close)
