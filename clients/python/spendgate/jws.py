"""Compact JWS with Ed25519 (RFC 7515 and 8037), and keys as JWKs."""

import json
from base64 import urlsafe_b64decode
from binascii import b2a_base64
from collections.abc import Mapping
from functools import lru_cache
from hashlib import sha256
from typing import Any, NamedTuple

from nacl.exceptions import BadSignatureError
from nacl.signing import SigningKey, VerifyKey
from pydantic_core import from_json

RECEIPT_TYPE = "spendgate-receipt+jwt"
ENTRY_TYPE = "spendgate-entry+jwt"
HANDOVER_TYPE = "spendgate-handover+jwt"

_URL_SAFE = bytes.maketrans(b"+/", b"-_")


class BadSignature(ValueError):
    """The token is malformed, or the key that it names did not sign it."""


class UnknownKey(BadSignature):
    """The token names a key that is not among the trusted ones."""


class Verified(NamedTuple):
    key_id: str
    type: str
    claims: dict[str, Any]


def encode(data: bytes) -> bytes:
    return b2a_base64(data, newline=False).translate(_URL_SAFE, b"=")


def decode(text: str) -> bytes:
    data = urlsafe_b64decode(text + "==")
    # Decoders forgive stray characters and spare bits, which would give one token many spellings.
    if encode(data).decode() != text:
        raise ValueError("not canonical base64url")
    return data


def key_id(key: VerifyKey) -> str:
    """The key's RFC 7638 thumbprint."""
    members = b'{"crv":"Ed25519","kty":"OKP","x":"%s"}' % encode(bytes(key))
    return encode(sha256(members).digest()).decode()


def public_key_text(key: VerifyKey) -> str:
    """The key as a JWK's `x`, which is also how a client pins it."""
    return encode(bytes(key)).decode()


def parse_public_key(text: str) -> VerifyKey:
    try:
        return VerifyKey(decode(text))
    except ValueError:
        raise ValueError("must be an Ed25519 public key: 43 characters of base64url") from None


def encode_header(key: VerifyKey, token_type: str) -> bytes:
    # RFC 9864 prefers "Ed25519" as the algorithm's name, but PyJWT knows only "EdDSA".
    header = {"alg": "EdDSA", "kid": key_id(key), "typ": token_type}
    return encode(json.dumps(header, separators=(",", ":")).encode())


def sign(key: SigningKey, encoded_header: bytes, payload: bytes) -> bytes:
    signed_part = encoded_header + b"." + encode(payload)
    return signed_part + b"." + encode(key.sign(signed_part).signature)


def is_signed_by(key: VerifyKey, token: bytes) -> bool:
    signed_part, _, signature = token.rpartition(b".")
    try:
        key.verify(signed_part, decode(signature.decode()))
    except (BadSignatureError, ValueError):
        return False
    return True


def verify(token: str, keys: Mapping[str, VerifyKey]) -> Verified:
    """The token's content, once the trusted key that it names is shown to have signed it."""
    try:
        header, payload, _ = token.split(".")
        signer_id, token_type = read_header(header)
        if signer_id in keys and is_signed_by(keys[signer_id], token.encode()):
            return Verified(signer_id, token_type, _read_object(payload))
    except ValueError:
        raise BadSignature("it is not a well-formed JWS") from None
    if signer_id in keys:
        raise BadSignature("its signature does not verify")
    raise UnknownKey(f"it is signed by a key that is not trusted ({signer_id[:43]!r})")


def unverified_claims(token: str) -> dict[str, Any]:
    """The claims of a token that needs no check, such as one from the gate's own database."""
    return _read_object(token.split(".")[1])


def _read_object(part: str) -> dict[str, Any]:
    value = from_json(decode(part), allow_inf_nan=False)
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    return value


@lru_cache(maxsize=64)
def read_header(part: str) -> tuple[str, str]:
    """The id of the key that a header names, and its `typ`."""
    match _read_object(part):
        case {"alg": "EdDSA", "kid": str(signer_id), "typ": str(token_type), **rest} if not rest:
            return signer_id, token_type
    raise ValueError("not a header that the gate writes")
