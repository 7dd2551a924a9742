"""Sending one Standard Webhook, to a public address only."""

import asyncio
import hmac
import secrets
import socket
import ssl
from base64 import b64decode, b64encode
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

import httpx2

from spendgate import hosts

TIMEOUT_S = 10

Networks = Sequence[IPv4Network | IPv6Network]

_SECRET_PREFIX = "whsec_"
# Outside 2000::/3, and in these parts of it, an IPv6 address can stand for any IPv4 one.
_UNICAST = IPv6Network("2000::/3")
_TUNNELS = (IPv6Network("2002::/16"), IPv6Network("2001::/32"))
_MEND = "the operator can allow it with --alerts-allow"


class NotDelivered(Exception):
    """The message never holds the URL, which may be a secret."""


def new_secret() -> str:
    return _SECRET_PREFIX + b64encode(secrets.token_bytes(32)).decode()


def check_url(url: str, allowed: Networks) -> hosts.Target:
    """Refuse early what could never be delivered. `send` checks the address that it really uses."""
    target = hosts.parse_url(url)
    address = None
    with suppress(ValueError):
        address = ip_address("127.0.0.1" if target.host == "localhost" else target.host.strip("[]"))
    if address is not None:
        check_address(address, target.scheme, allowed)
    elif target.scheme != "https" and not allowed:
        raise ValueError(f"must be https; for plain http on a private network, {_MEND}")
    return target


def check_address(address: IPv4Address | IPv6Address, scheme: str, allowed: Networks) -> None:
    if any(address in network for network in allowed):
        return
    public = address.is_global and not address.is_multicast
    if address.version == 6:
        public = public and address in _UNICAST and not any(address in each for each in _TUNNELS)
    if not public:
        raise ValueError(f"is not on the public internet; {_MEND}")
    if scheme != "https":
        raise ValueError("must be https")


async def send(
    url: str, secret: str, message_id: str, body: bytes, now_s: int, allowed: Networks
) -> None:
    signed = f"{message_id}.{now_s}.".encode() + body
    signature = hmac.digest(b64decode(secret.removeprefix(_SECRET_PREFIX)), signed, "sha256")
    headers = {
        "content-type": "application/json",
        "user-agent": "Spendgate",
        "webhook-id": message_id,
        "webhook-timestamp": str(now_s),
        "webhook-signature": f"v1,{b64encode(signature).decode()}",
    }
    try:
        async with asyncio.timeout(TIMEOUT_S):
            status = await _post(url, headers, body, allowed)
    except TimeoutError:
        raise NotDelivered(f"no answer within {TIMEOUT_S} s") from None
    except (OSError, httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise NotDelivered(f"{type(error).__name__}: {error}"[:200]) from None
    except ValueError as error:
        raise NotDelivered(f"its address {error}") from None
    if not 200 <= status < 300:
        raise NotDelivered(f"it answered HTTP {status}")


async def _post(url: str, headers: dict[str, str], body: bytes, allowed: Networks) -> int:
    """Connects to the very addresses that it checked, so that DNS cannot change them between."""
    target, named = hosts.parse_url(url), httpx2.URL(url)
    name = target.host.strip("[]")
    found = await asyncio.get_running_loop().getaddrinfo(name, target.port, type=socket.SOCK_STREAM)
    addresses, refusal = [], ValueError("has no address")
    for address in dict.fromkeys(ip_address(each[4][0]) for each in found):
        try:
            check_address(address, target.scheme, allowed)
            addresses.append(address)
        except ValueError as error:
            refusal = error
    timeout = httpx2.Timeout(None, connect=TIMEOUT_S / 2)  # leaves time for a second address
    async with httpx2.AsyncClient(verify=_tls(), trust_env=False, timeout=timeout) as client:
        for address in addresses:
            try:
                async with client.stream(
                    "POST",
                    named.copy_with(host=str(address)),
                    headers=headers | {"host": named.netloc.decode()},
                    content=body,
                    extensions={"sni_hostname": name},
                ) as response:
                    return response.status_code
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                if address == addresses[-1]:
                    raise
    raise refusal


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()
