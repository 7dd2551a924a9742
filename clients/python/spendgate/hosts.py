"""Which host a URL names.

The agent's HTTP client, not the gate, decides where a request really goes. So a URL is accepted
only when the WHATWG parser and Python's own agree on its host.
"""

import re
from functools import lru_cache
from ipaddress import IPv6Address
from typing import NamedTuple
from urllib.parse import urlsplit

import idna
from pydantic_core import Url

from spendgate.canonical import DEFAULT_PORTS as DEFAULT_PORTS
from spendgate.canonical import is_loopback as is_loopback

MAX_URL_BYTES = 8192

_MAX_HOST_CHARACTERS = 253
_MAX_AUTHORITY_CHARACTERS = 300
_URL = re.compile(r"(https?)://([^/?#]*)([^?#]*)", re.IGNORECASE | re.ASCII)
_BLANK_OR_CONTROL = re.compile(r"[\s\x00-\x1f\x7f-\x9f]")
_HOST_NAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_AMBIGUOUS = "has a host that HTTP clients read in different ways; write it in its plain form"


class Target(NamedTuple):
    scheme: str
    host: str
    port: int
    path: str


def parse_url(url: str) -> Target:
    if len(url.encode()) > MAX_URL_BYTES:
        raise ValueError(f"must be at most {MAX_URL_BYTES:,} bytes")
    if _BLANK_OR_CONTROL.search(url):
        raise ValueError("must not hold spaces or control characters; percent-encode them")
    match = _URL.match(url)
    if match is None:
        raise ValueError("must start with https:// or http://")
    if "\\" in match[0]:
        raise ValueError("must not hold a backslash, which HTTP clients read in different ways")
    scheme = match[1].lower()
    host, port = parse_authority(match[2])
    return Target(scheme, host, port or DEFAULT_PORTS[scheme], match[3] or "/")


@lru_cache(maxsize=4096)
def parse_authority(authority: str) -> tuple[str, int | None]:
    """`host[:port]` as a lower-case punycode host without a trailing dot, and the port if given."""
    if "@" in authority:
        raise ValueError("must not hold a user name or password (the part before @)")
    if (
        len(authority) > _MAX_AUTHORITY_CHARACTERS
        or re.search(r"[/?#\\%]", authority)
        or _BLANK_OR_CONTROL.search(authority)
    ):
        raise ValueError("must name a plain host, such as api.example.com")
    try:
        whatwg_host = Url(f"https://{authority}/").host or ""
        split = urlsplit(f"https://{authority}/")
        python_host, port = split.hostname or "", split.port
        if whatwg_host.startswith("["):
            agreed = IPv6Address(python_host) == IPv6Address(whatwg_host[1:-1])
        elif python_host.isascii():
            agreed = python_host == whatwg_host
        else:
            agreed = idna.encode(python_host, uts46=True).decode() == whatwg_host
    except ValueError:
        raise ValueError("must name a valid host and port, such as api.example.com") from None
    if not agreed:
        raise ValueError(_AMBIGUOUS)
    host = whatwg_host.removesuffix(".")
    well_formed = host.startswith("[") or _HOST_NAME.fullmatch(host)
    if not well_formed or len(host) > _MAX_HOST_CHARACTERS or port == 0:
        raise ValueError("must name a valid host and port, such as api.example.com")
    return host, port
