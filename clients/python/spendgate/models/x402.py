"""x402 payment terms, the assets that value them, and reports of settlement."""

import re
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any

from pydantic import Field, field_serializer
from typing_extensions import TypedDict

from spendgate.models.fields import Amount, Currency, Input, Memo, Output

_WORD = re.compile(r"[!-~]{1,128}")
_Word = Annotated[str, Field(strict=True, pattern=f"^{_WORD.pattern}$")]


class Terms(TypedDict):
    """What decides the signature, as the seller wrote it. A malformed field is None."""

    version: int
    scheme: str | None
    network: str | None
    asset: str | None
    atomic_amount: str | None
    pay_to: str | None
    valid_for_s: int | None


class X402Offer(Input):
    version: Annotated[int, Field(strict=True, ge=1, le=2)] = Field(
        description="The challenge's `x402Version`."
    )
    requirements: dict[str, Any] = Field(
        description="The one entry of the challenge's `accepts` that is about to be signed, "
        "unchanged."
    )

    @field_serializer("requirements", when_used="json")
    def _numbers_stay_numbers(self, requirements: dict[str, Any]) -> dict[str, Any]:
        # Sent as a string, a Decimal would be judged as terms other than those that were read here.
        return {name: float(v) if isinstance(v, Decimal) else v for name, v in requirements.items()}

    def terms(self) -> Terms:
        # Nothing else is read: a seller's descriptions, decimals and declared URL may all lie.
        timeout = self.requirements.get("maxTimeoutSeconds")
        return {
            "version": self.version,
            "scheme": self._word("scheme"),
            "network": self._word("network"),
            "asset": self._word("asset"),
            "atomic_amount": self._word(price_field(self.version)),
            "pay_to": self._word("payTo"),
            "valid_for_s": timeout if type(timeout) is int and 0 < timeout < 2**53 else None,
        }

    def _word(self, name: str) -> str | None:
        value = self.requirements.get(name)
        return value if isinstance(value, str) and _WORD.fullmatch(value) else None


def price_field(version: int) -> str:
    return "maxAmountRequired" if version == 1 else "amount"


class AssetName(Input):
    network: _Word = Field(description="CAIP-2, such as `eip155:56`, or an x402 version 1 name.")
    asset: _Word = Field(description="The token's address.")


class AssetInput(AssetName):
    currency: Currency = Field(
        description="One whole token counts as one major unit of this currency."
    )
    decimals: Annotated[int, Field(strict=True, ge=0, le=36)] = Field(
        description="Check this on the chain: one too many makes every price look ten times "
        "smaller."
    )
    testnet: Annotated[bool, Field(strict=True)] = False


class Asset(Output):
    network: str
    asset: str
    currency: str
    decimals: int
    testnet: bool
    built_in: bool


class SettlementInput(Input):
    """What the seller said became of a payment. It never gives budget back."""

    receipt_id: Annotated[str, Field(strict=True, max_length=64)]
    success: Annotated[bool, Field(strict=True)]
    transaction: _Word | None = Field(default=None, description="The transaction's hash.")
    error_reason: Memo | None = Field(default=None, description="It stays out of the ledger.")


class Settlement(Output):
    """The seller's word, which the gate cannot check. A failure may still mean paid."""

    receipt_id: str
    success: bool
    transaction: str | None
    error_reason: str | None
    reported_at: datetime


class Collectable(Output):
    amounts: dict[str, Amount] = Field(
        description="By currency: allows whose receipt or signature is still valid, less those "
        "reported settled."
    )
