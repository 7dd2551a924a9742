"""The ledger and the keys that sign it."""

from typing import Annotated, Literal, Self

from pydantic import Field

from spendgate import jws
from spendgate.models.fields import MAX_LIST_ITEMS, Input, Output


class EntryQuery(Input):
    start: Annotated[int, Field(ge=0, lt=2**63)] = 0
    limit: Annotated[int, Field(ge=1, le=MAX_LIST_ITEMS)] = 1000


class Entries(Output):
    entries: list[str] = Field(
        description="Compact JWSs, in order. Their ASCII bytes are the Merkle tree's leaves."
    )
    next: int | None = Field(description="The `start` of the following page; null at the end.")


class _ProofQuery(Input):
    size: Annotated[int, Field(ge=1)] | None = Field(
        default=None,
        description="The size of the tree to prove against. By default it is the whole ledger.",
    )


class InclusionQuery(_ProofQuery):
    seq: Annotated[int, Field(ge=0, examples=[0])]


class ConsistencyQuery(_ProofQuery):
    old_size: Annotated[int, Field(ge=1, examples=[1])]


class _Proof(Output):
    size: int
    hashes: list[str] = Field(description="In standard base64 and in the order of RFC 9162.")
    checkpoint: str | None = Field(
        description="The signed checkpoint at `size`; null if the query named a size."
    )


class InclusionProof(_Proof):
    seq: int


class ConsistencyProof(_Proof):
    old_size: int


class Erasure(Output):
    changed: bool = Field(description="False if the entry had no text left.")


class PublicKey(Output):
    kty: Literal["OKP"]
    crv: Literal["Ed25519"]
    x: str
    kid: str = Field(description="The RFC 7638 thumbprint.")
    alg: Literal["EdDSA"]
    use: Literal["sig"]
    handover: str | None = Field(
        default=None,
        exclude_if=lambda value: value is None,
        description="A JWS in which the key before this one names it as its successor.",
    )

    @classmethod
    def of(cls, x: str, handover: str | None = None) -> Self:
        kid = jws.key_id(jws.parse_public_key(x))
        return cls(
            kty="OKP", crv="Ed25519", x=x, kid=kid, alg="EdDSA", use="sig", handover=handover
        )


class KeySet(Output):
    keys: list[PublicKey]
