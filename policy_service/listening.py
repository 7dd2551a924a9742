"""The gate's listening sockets, and how they reach its HTTP processes."""

import ipaddress
import socket
import ssl
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from policy_service.folder import CannotStart, Given, Serving
from policy_service.gate.access import new_secret
from policy_service.settings import Listening, Settings

_BACKLOG = 4096


class Launch(NamedTuple):
    """What the writer tells an HTTP process, on its standard input."""

    path: Path
    given: Given
    listening: Listening
    settings: Settings
    operator_key: str
    sockets: list[Any]
    """The way to the writer, and then the listeners."""


def shared_with(pid: int, opened: socket.socket) -> Any:
    return opened.share(pid) if sys.platform == "win32" else opened.fileno()  # type: ignore[attr-defined]


def received(shared: Any) -> socket.socket:
    return socket.fromshare(shared) if sys.platform == "win32" else socket.socket(fileno=shared)  # type: ignore[attr-defined]


@contextmanager
def listen(listening: Listening) -> Iterator[tuple[list[socket.socket], Serving]]:
    """With TLS, a second listener takes plain http on loopback, for this machine's commands."""
    with ExitStack() as stack:
        listeners = [stack.enter_context(_listener(listening.host, listening.port))]
        tls_url = None
        if tls_context(listening):
            tls_url = f"https://{_address(listeners[0])}"
            listeners.append(stack.enter_context(_listener("127.0.0.1", 0)))
        yield (
            listeners,
            Serving(f"http://{_address(listeners[-1])}", new_secret("operator"), tls_url),
        )


def tls_context(listening: Listening) -> ssl.SSLContext | None:
    if listening.tls_cert is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(listening.tls_cert, listening.tls_key, password="")
    except OSError as error:
        raise CannotStart(
            f"Cannot use --tls-cert and --tls-key ({error}). They must be a certificate and its "
            "unencrypted key, in PEM."
        ) from None
    return context


def _listener(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise CannotStart(
            f"Cannot listen on {host}:{port}: {error.strerror}. Try another --host or --port."
        ) from None


def _address(listener: socket.socket) -> str:
    """The listener's address as this machine reaches it."""
    host, port = listener.getsockname()[:2]
    address = ipaddress.ip_address(host)
    if address.version == 6:
        return f"[{'::1' if address.is_unspecified else host}]:{port}"
    return f"{'127.0.0.1' if address.is_unspecified else host}:{port}"
