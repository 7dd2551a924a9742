"""Check 1: whether claims are in normal form.

The rules compare texts as they are written. So `BAD.example.com` would pass a block on
`bad.example.com`, and `0.5` would be another purchase than `0.50`. The patterns here are frozen
with the rules, and rest on no library's data.
"""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from ipaddress import IPv6Address
from typing import Any

from policy_service.audit.findings import Check, Finding
from policy_service.rules.entries import Decision, Entry
from policy_service.rules.policy import AccountRules, Rules
from policy_service.rules.tokens import normal_address
from policy_service.rules.windows import MINUTE_S, Period, parse_window
from spendgate.canonical import DEFAULT_PORTS, format_micros, read_micros

Form = Callable[[Any], object]
"""It gives a true value for a claim in normal form."""


def _pattern(text: str) -> Form:
    return re.compile(text).fullmatch


def _list_of(form: Form) -> Form:
    return lambda items: len(set(items)) == len(items) and all(map(form, items))


_OCTET = "(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_is_ipv4 = _pattern(rf"{_OCTET}(\.{_OCTET}){{3}}")
# URL parsers read a name that ends in a number as an IPv4 address.
_is_name = _pattern(r"(?=.{1,253}$)([a-z0-9_-]+\.)*(?!([0-9]+|0x[0-9a-f]*)$)[a-z0-9_-]+")
_is_word = _pattern("[!-~]{1,128}")
_is_network = _pattern(r"eip155:[1-9][0-9]{0,31}|(?!eip155:)[-a-z0-9]{3,8}:[-_a-zA-Z0-9]{1,32}")
_LISTED_DOMAIN = re.compile(r"(?:http://)?(\*\.)?(\[.*\]|[^:]*)(?::([1-9][0-9]{0,4}))?")


def _is_ipv6(host: str) -> bool:
    """In brackets and hexadecimal, with the first longest run of zeros left out."""
    try:
        groups = IPv6Address(host[1:-1]).packed.hex(":", 2).split(":")
    except ValueError:
        return False
    text = ":".join(f"{int(group, 16):x}" for group in groups)
    zeros = max(re.findall(r"\b0(?::0)+\b", text), key=len, default=None)
    return host == "[{}]".format(
        re.sub(rf":?\b{zeros}\b:?", "::", text, count=1) if zeros else text
    )


@lru_cache(maxsize=4096)
def _is_host(host: str) -> bool:
    return bool(_is_name(host) or _is_ipv4(host) or _is_ipv6(host))


def _is_listed_domain(text: str) -> object:
    if not (match := _LISTED_DOMAIN.fullmatch(text)):
        return False
    wildcard, host, port = match.groups()
    if host == "*":
        return not wildcard and not port
    return int(port or 0) < 2**16 and (_is_name(host) if wildcard else _is_host(host))


def _is_address(text: str) -> object:
    return _is_word(text) and text == normal_address(text)


@lru_cache(maxsize=4096)
def _are_terms(version: int, valid_for_s: int | None, **texts: str | None) -> bool:
    return (
        version in (1, 2)
        and (valid_for_s is None or 0 < valid_for_s < 2**53)
        and all(text is None or _is_word(text) for text in texts.values())
    )


def _is_limit(limit: Mapping[str, Any]) -> bool:
    by_calendar = isinstance(parse_window(limit["window"], "UTC"), Period)
    return ("max" in limit or "max_count" in limit) and (by_calendar or "timezone" not in limit)


# By the name of a claim or of a policy's field, wherever it stands.
_FORMS: dict[str, Form] = {
    "credential_id": _pattern("cred_[0-9a-z]+"),
    "key_id": _pattern("key_[0-9a-z]+"),
    "run_id": _pattern("run_[0-9a-z]+"),
    "destination_id": _pattern("dest_[0-9a-z]+"),
    "currency": _pattern("[A-Z]{3}"),
    "domain": _is_host,
    "port": lambda port: 0 < port < 2**16 and port != DEFAULT_PORTS["https"],
    "url_sha256": _pattern("[0-9a-f]{64}"),
    "idempotency_key": _pattern("[ -~]{1,255}"),
    "x402": lambda terms: _are_terms(**terms),
    "transaction": _is_word,
    "network": _is_network,
    "asset": _is_address,
    "decimals": lambda decimals: 0 <= decimals <= 36,
    "count": lambda count: count > 0,
    "timezone": _pattern("[A-Za-z0-9_+/-]+"),
    "limits": lambda limits: limits and all(map(_is_limit, limits)),
    "max_count": lambda count: count >= 0,
    "allowed_domains": _list_of(_is_listed_domain),
    "blocked_domains": _list_of(_is_listed_domain),
    "allowed_payees": _list_of(_is_address),
    "allowed_assets": _list_of(_is_address),
    "allowed_networks": _list_of(_is_network),
    "max_validity_s": lambda validity_s: validity_s >= 0,
    "expires_at": _pattern("[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}Z"),
    "approval_ttl_s": lambda ttl_s: ttl_s >= MINUTE_S,
}
_PRICES = {"amount", "allowed_amount", "leased_amount"}
_AMOUNTS = {*_PRICES, "used", "max", "per_tx_max", "daily_max", "approval_above"}
_MODEL_CURRENCY = "USD"
# A claim of a decision, and the claim without which it cannot stand.
_NEEDS = {
    "scheme": "url_sha256",
    "x402": "url_sha256",
    "token": "x402",
    "repeats": "idempotency_key",
    "expired": "repeats",
}


def check_form(entry: Entry) -> None:
    _check_claims(entry, str(entry.get("currency") or _MODEL_CURRENCY))
    if entry["kind"] == "decision":
        _check_decision(entry)
    elif entry["kind"] == "policy_set":
        _check_policy(entry["policy"], Rules)
    elif entry["kind"] == "account_policy_set":
        _check_policy(entry["policy"], AccountRules)
    elif "rule" in entry and entry["kind"] != "credential_frozen":
        raise Finding(Check.FORM, "only a freeze has a rule")


def _check_claims(claims: Mapping[str, Any], currency: str) -> None:
    for name, value in claims.items():
        if value is None:
            continue
        if name in _FORMS:
            fine = _FORMS[name](value)
        elif name in _AMOUNTS:
            fine = _is_amount(value, currency) and (name not in _PRICES or read_micros(value))
        elif name == "daily_model_cost_max":
            fine = _is_amount(value, _MODEL_CURRENCY)
        else:
            continue
        if not fine:
            raise Finding(Check.FORM, f"its {name} is not in normal form: {value!a:.200}")


@lru_cache(maxsize=4096)
def _is_amount(amount: str, currency: str) -> bool:
    return amount == format_micros(read_micros(amount), currency)


def _check_policy(policy: Any, parse: type[AccountRules]) -> None:
    try:
        parse(policy)  # `apply` leaves that to the first decision, which may never come
    except (ValueError, KeyError) as error:
        raise Finding(Check.FORM, f"its policy cannot be read ({error!s:.200})") from None
    brakes = [policy.get(name, {}) for name in ("repeat_brake", "denial_brake")]
    for part in (policy, *policy.get("limits", ()), *brakes):
        _check_claims(part, policy["currency"])


def _check_decision(entry: Decision) -> None:
    for name, needed in _NEEDS.items():
        if name in entry and entry.get(needed) is None:
            raise Finding(Check.FORM, f"it has {name} without {needed}")
    if "x402" not in entry and None in (entry["amount"], entry["currency"]):
        raise Finding(Check.FORM, "it has neither a price nor x402 terms")
    if ("exp" in entry) != (entry["decision"] == "allow"):
        raise Finding(Check.FORM, "an allow has an exp, and a deny has none")
