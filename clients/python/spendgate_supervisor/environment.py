"""The command's environment: base URLs that lead to the gateway, and no key but an agent's."""

import re
import secrets
from collections.abc import Mapping
from typing import Literal, NamedTuple

import httpx2

from spendgate import InvalidInput

Provider = Literal["openai", "anthropic"]

# LangChain and LiteLLM read the later names first.
_BASE_URLS: dict[Provider, tuple[str, ...]] = {
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
    "anthropic": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"),
}
_DEFAULTS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
_SECRETS = (
    "SPENDGATE_OWNER_KEY",
    "SPENDGATE_RESPONDER_KEY",
    "SPENDGATE_AUDITOR_KEY",
    "SPENDGATE_DATABASE_URL",
    "SPENDGATE_SIGNING_KEY",
    "SPENDGATE_NEXT_SIGNING_KEY",
)
_PRIVILEGED_KEY = re.compile(r"sg_(owner|responder|auditor|operator)_[0-9a-f]{8}")


class Upstream(NamedTuple):
    variable: str
    provider: Provider
    url: str
    prefix: str
    """Its path at the gateway. Other users of the machine cannot guess it."""


def upstreams(environment: Mapping[str, str]) -> list[Upstream]:
    """Each variable leads where it led before; an unset one follows its provider's others."""
    token, found = secrets.token_hex(12), list[Upstream]()
    for provider, variables in _BASE_URLS.items():
        named = {
            name: _base_url(name, text)
            for name in variables
            if (text := environment.get(name, "").strip())
        }
        usual = next(iter(named.values()), _DEFAULTS[provider])
        for name in variables:
            prefix = f"/{token}/{len(found)}" + ("/v1" if provider == "openai" else "")
            found.append(Upstream(name, provider, named.get(name, usual), prefix))
    return found


def _base_url(variable: str, text: str) -> str:
    try:
        url = httpx2.URL(text)
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or "?" in text or "#" in text:
        raise InvalidInput((variable, "must be an http or https URL with no query"))
    return text.rstrip("/")


def for_command(
    environment: Mapping[str, str], routes: list[Upstream], port: int
) -> dict[str, str]:
    hidden = {environment.get(name, "").strip() for name in _SECRETS} - {""}
    kept = {
        name: value
        for name, value in environment.items()
        if name not in _SECRETS
        and value.strip() not in hidden
        and not _PRIVILEGED_KEY.search(value)
    }
    kept.pop("OPENAI_WEBSOCKET_BASE_URL", None)  # it would lead past the gateway
    for name, other in (("NO_PROXY", "no_proxy"), ("no_proxy", "NO_PROXY")):
        direct = environment.get(name) or environment.get(other)
        kept[name] = direct if direct == "*" else ",".join(filter(None, (direct, "127.0.0.1")))
    return kept | {route.variable: f"http://127.0.0.1:{port}{route.prefix}" for route in routes}
