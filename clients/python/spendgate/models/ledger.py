"""The ledger and the keys that sign it."""

from typing import Annotated, Literal

from pydantic import Field

from spendgate.models.fields import MAX_LIST_ITEMS, Input, Output


class EntryQuery(Input):
    start: Annotated[int, Field(ge=0, lt=2**63)] = 0
    limit: Annotated[int, Field(ge=1, le=MAX_LIST_ITEMS)] = 1000


class Entries(Output):
    entries: list[str] = Field(
        description="Compact JWSs, in order. Their ASCII bytes are the Merkle tree's leaves."
    )
    next: int | None = Field(description="The `start` of the following page; null at the end.")


class Erasure(Output):
    changed: bool = Field(description="False if the entry had no text left.")


class PublicKey(Output):
    kty: Literal["OKP"]
    crv: Literal["Ed25519"]
    x: str
    kid: str = Field(description="The RFC 7638 thumbprint.")
    alg: Literal["EdDSA"]
    use: Literal["sig"]


class KeySet(Output):
    keys: list[PublicKey]
