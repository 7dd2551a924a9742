"""Checking that a receipt is the gate's own answer to this very request."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from spendgate import jws
from spendgate.errors import InvalidReceipt, SpendDenied
from spendgate.models import Purchase, Reason, SpendReply
from spendgate.models.spend import receipt_id, same_purchase
from spendgate.trust import TrustedKeys

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Receipt:
    """A verified decision. Every field but `remaining` comes from the signed claims."""

    receipt_id: str
    amount: Decimal | None
    """None only on the deny of x402 terms that cannot be valued."""
    currency: str | None
    domain: str
    policy_version: int | None
    remaining: Decimal | None
    expires_at: datetime | None
    retry_at: datetime | None
    approval_id: str | None
    jws: str = field(repr=False)
    claims: Mapping[str, Any] = field(repr=False)


def accept_allow(
    reply: SpendReply,
    keys: TrustedKeys,
    purchase: Purchase,
    idempotency_key: str,
    now_s: float,
) -> Receipt:
    """The receipt, if it is a live allow of `purchase`. Raises in every other case."""
    verified = keys.verify(reply.receipt)
    claims = verified.claims
    if verified.type != jws.RECEIPT_TYPE or claims.get("kind") != "decision":
        raise InvalidReceipt("The gate's answer is signed, but is not a receipt.")
    if claims["v"] != FORMAT_VERSION:
        raise InvalidReceipt(f"The receipt has format {claims['v']}. Upgrade this SDK to read it.")
    if claims["idempotency_key"] != idempotency_key or not same_purchase(claims, purchase):
        raise InvalidReceipt("The receipt answers another request.")
    receipt = Receipt(
        receipt_id=receipt_id(claims["iss"], claims["seq"]),
        amount=_decimal(claims["amount"]),
        currency=claims["currency"],
        domain=claims["domain"],
        policy_version=claims["policy_version"],
        remaining=_decimal(reply.remaining),
        expires_at=_moment(claims.get("exp")),
        retry_at=_moment(claims.get("retry_at")),
        approval_id=claims.get("approval_id"),
        jws=reply.receipt,
        claims=claims,
    )
    if claims["decision"] != "allow":
        messages = {reason.code: reason.message for reason in reply.reasons}
        reasons = [Reason(code=code, message=messages.get(code, "")) for code in claims["reasons"]]
        raise SpendDenied(receipt, reasons)
    if now_s >= claims["exp"]:
        raise InvalidReceipt(
            f"The allow expired {now_s - claims['exp']:.0f} s ago by this machine's clock. "
            "If it is fresh, this clock and the gate's disagree."
        )
    return receipt


def _moment(unix_s: int | None) -> datetime | None:
    return None if unix_s is None else datetime.fromtimestamp(unix_s, UTC)


def _decimal(amount: str | None) -> Decimal | None:
    return None if amount is None else Decimal(amount)
