"""The gate's signing key."""

from collections.abc import Mapping

from nacl.signing import SigningKey
from pydantic_core import to_json

from spendgate import jws


class Signer:
    def __init__(self, key: SigningKey) -> None:
        self.key = key
        self.public_key = jws.public_key_text(key.verify_key)
        self._receipt_header = jws.encode_header(key.verify_key, jws.RECEIPT_TYPE)
        self._entry_header = jws.encode_header(key.verify_key, jws.ENTRY_TYPE)

    def sign(self, entry: Mapping[str, object]) -> bytes:
        header = self._receipt_header if entry["kind"] == "decision" else self._entry_header
        return jws.sign(self.key, header, to_json(entry))
