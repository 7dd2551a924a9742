"""Using a user's async transport from any thread.

Its connections belong to one event loop. That cannot be the program's, since heartbeats, blocking
checkpoints and settlement reports must go on while that loop is blocked, and after it has closed.
"""

import asyncio
import os
import socket
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

import httpx2

from spendgate._deadline import send_async

Result = TypeVar("Result")


class BlockingTransport(httpx2.BaseTransport):
    def __init__(self, transport: httpx2.AsyncBaseTransport) -> None:
        self._transport, self._client = transport, httpx2.AsyncClient(transport=transport)

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        request.extensions.pop("trace", None)  # the sync time limit, which `send_async` replaces
        reply = _finish(send_async(self._client, request))
        reply.headers.pop("content-encoding", None)  # the content is already decoded
        return httpx2.Response(reply.status_code, headers=reply.headers, content=reply.content)

    def close(self) -> None:
        _finish(self._transport.aclose())


class _Loop(asyncio.SelectorEventLoop):
    async def getaddrinfo(self, *args: Any, **options: Any) -> Any:
        try:
            return await super().getaddrinfo(*args, **options)
        except RuntimeError:  # Python is exiting, and starts no more work in threads
            return socket.getaddrinfo(*args, **options)


_loops_by_pid: dict[int, _Loop] = {}  # a forked process has lost its parent's thread
_starting = threading.Lock()


def _finish(work: Coroutine[Any, Any, Result]) -> Result:
    with _starting:
        if (loop := _loops_by_pid.get(os.getpid())) is None:
            loop = _loops_by_pid[os.getpid()] = _Loop()
            threading.Thread(target=loop.run_forever, name="spendgate-loop", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(work, loop).result()
