"""What x402 terms are worth, and what is wrong with them."""

import re
from collections.abc import Mapping
from typing import Any

from policy_service.rules.entries import Question, Terms
from policy_service.rules.objection import Objection
from policy_service.rules.tokens import V1_NETWORKS, Asset, is_address, normal_address
from spendgate.canonical import MICROS_PER_MAJOR, format_micros

# One signature of these moves its amount at most. Other schemes sign deposits or escrows.
_BOUNDED_SCHEMES = ("exact", "upto")
_ATOMIC = re.compile(r"[0-9]{1,78}")


def network_of(terms: Terms) -> str:
    network = terms["network"] or ""
    return V1_NETWORKS.get(network, network) if terms["version"] == 1 else network


def valuation(terms: Terms, asset: Asset | None) -> dict[str, Any]:
    """The claims that the gate adds to the terms, so that a replay needs no table of assets."""
    claims: dict[str, Any] = {"amount": None, "currency": None}
    if asset is None:
        return claims
    claims["currency"] = asset.currency
    claims["token"] = {
        "network": asset.id.partition(" ")[0],
        "decimals": asset.decimals,
        "testnet": bool(asset.testnet),
    }
    atomic = terms["atomic_amount"] or ""
    if terms["scheme"] in _BOUNDED_SCHEMES and _ATOMIC.fullmatch(atomic):
        micros = -(-int(atomic) * MICROS_PER_MAJOR // 10**asset.decimals)
        claims["amount"] = format_micros(max(1, micros), asset.currency)
    return claims


def term_objections(question: Question, max_validity_s: int) -> list[Objection]:
    terms = question["x402"]
    scheme, network, asset = terms["scheme"], terms["network"], terms["asset"]
    pay_to, valid_for_s = terms["pay_to"], terms["valid_for_s"]
    price = "maxAmountRequired" if terms["version"] == 1 else "amount"
    well_formed = {
        "scheme": scheme,
        "network": network,
        "asset": asset,
        price: _ATOMIC.fullmatch(terms["atomic_amount"] or ""),
        "payTo": pay_to and is_address(network_of(terms), pay_to),
        "maxTimeoutSeconds": valid_for_s,
    }
    objections = []
    if malformed := [name for name, fine in well_formed.items() if not fine]:
        message = f"In the seller's terms, these are missing or malformed: {', '.join(malformed)}."
        objections.append(Objection("invalid_terms", message))
    if scheme and scheme not in _BOUNDED_SCHEMES:
        message = f"The scheme {scheme!r} can cost more than its price; only exact and upto pass."
        objections.append(Objection("unsupported_scheme", message))
    if network and asset and "token" not in question:
        message = f"The token {asset!r} on {network!r} is not listed, so its value is unknown."
        objections.append(Objection("unknown_asset", message))
    if valid_for_s and valid_for_s > max_validity_s:
        message = (
            f"The seller could collect for {valid_for_s:,} s; the limit is {max_validity_s:,} s."
        )
        objections.append(Objection("validity_too_long", message))
    return objections


def unlisted_terms(question: Question, only: Mapping[str, frozenset[str]]) -> list[Objection]:
    """`only` has the allowed values of some of payee, network and asset."""
    stated = {}
    if terms := question.get("x402"):
        stated = {
            "payee": normal_address(terms["pay_to"] or ""),
            "network": network_of(terms),
            "asset": normal_address(terms["asset"] or ""),
        }
    return [
        Objection(
            f"{name}_not_allowed",
            f"The {name} {stated[name]!r} is not allowed."
            if stated.get(name)
            else f"The policy lists the allowed {name}s, and this request states none.",
        )
        for name, allowed in only.items()
        if stated.get(name) not in allowed
    ]
