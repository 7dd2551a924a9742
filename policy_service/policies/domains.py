"""The normal form of the entries in a list of domains."""

import re
from functools import cache

from publicsuffixlist import PublicSuffixList

from spendgate.hosts import parse_authority

_ENTRY = re.compile(r"(?:(https?)://)?([^/?#]*)(.*)", re.IGNORECASE | re.ASCII | re.DOTALL)


def normalize_entry(text: str) -> str:
    """One entry of a list as `[http://]host[:port]`, where the host may be `*` or `*.name`."""
    match = _ENTRY.fullmatch(text.strip())
    if match is None or match[3] not in ("", "/"):
        raise ValueError("must be a host without a path, such as api.example.com")
    prefix = "http://" if (match[1] or "").lower() == "http" else ""
    authority = match[2]
    if authority == "*":
        return f"{prefix}*"
    wildcard = "*." if authority.startswith("*.") else ""
    if "*" in authority.removeprefix(wildcard):
        raise ValueError("may use * only alone or in front, as in *.example.com")
    host, port = parse_authority(authority.removeprefix(wildcard))
    if wildcard and re.fullmatch(r"\[.*|[0-9.]+", host):
        raise ValueError("cannot put *. in front of an IP address")
    return f"{prefix}{wildcard}{host}" + (f":{port}" if port else "")


def normalize_allowed_entry(text: str) -> str:
    entry = normalize_entry(text)
    wildcard = re.match(r"(?:http://)?\*\.([^:]+)", entry)
    if wildcard and _public_suffixes().is_public(wildcard[1]):
        raise ValueError(
            f"would allow anybody's site, since anybody can have a name under {wildcard[1]}; "
            "list the hosts themselves"
        )
    return entry


@cache
def _public_suffixes() -> PublicSuffixList:
    return PublicSuffixList()
