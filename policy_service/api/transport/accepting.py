"""Accepting connections from a listener that other processes may share.

The loop's own server takes one connection a turn, which in a crowd keeps a stop waiting for
seconds. Taking all that wait would leave none for the other processes. So connections are taken in
batches with a short pause after each, and the batches grow for as long as more keep coming.
"""

import asyncio
import logging
import select
import socket
import ssl
from collections.abc import Callable
from time import monotonic

logger = logging.getLogger(__name__)

_DOUBLING_S, _MOST_DOUBLINGS = 0.008, 9
_PAUSE_S = 0.001
_HANDSHAKE_LIMIT_S = 10


async def accept_connections(
    listener: socket.socket, tls: ssl.SSLContext | None, protocol: Callable[[], asyncio.Protocol]
) -> None:
    """Accept until cancelled, and then close the listener."""
    listener.setblocking(False)
    async with asyncio.TaskGroup() as opening:
        with listener:
            taken = 0
            while True:
                if not taken:
                    await _readable(listener)
                    began_s = monotonic()
                doublings = min((monotonic() - began_s) / _DOUBLING_S, _MOST_DOUBLINGS)
                batch, taken = int(2**doublings), 0
                try:
                    while taken < batch:
                        opening.create_task(_open(listener.accept()[0], tls, protocol))
                        taken += 1
                except (BlockingIOError, ConnectionError):
                    pass
                except OSError as error:  # The process has most likely run out of files.
                    logger.error("Cannot accept connections for now: %s", error)
                    await asyncio.sleep(0.1)
                if taken:
                    await asyncio.sleep(_PAUSE_S)


async def _readable(listener: socket.socket) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    try:
        loop.add_reader(listener.fileno(), ready.set)
    except NotImplementedError:
        # The default loop of Windows has no readers, and its `sock_accept` cannot share a listener.
        await asyncio.to_thread(select.select, [listener], [], [], 0.1)
        return
    try:
        await ready.wait()
    finally:
        loop.remove_reader(listener.fileno())


async def _open(
    accepted: socket.socket, tls: ssl.SSLContext | None, protocol: Callable[[], asyncio.Protocol]
) -> None:
    try:
        accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        await asyncio.get_running_loop().connect_accepted_socket(
            protocol, accepted, ssl=tls, ssl_handshake_timeout=_HANDSHAKE_LIMIT_S if tls else None
        )
    except Exception as error:  # One connection's failure must not end the listener.
        logger.debug("A connection failed while it was opening: %r", error)
        accepted.close()
