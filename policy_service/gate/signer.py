"""The gate's signing keys."""

import json
from collections.abc import Mapping
from pathlib import Path

from nacl.signing import SigningKey
from pydantic_core import to_json

from policy_service.folder import CannotStart, DataFolder, write_secret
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

    def hand_over(self, public_key: str, at_s: int) -> str:
        header = jws.encode_header(self.key.verify_key, jws.HANDOVER_TYPE)
        return jws.sign(self.key, header, to_json({"public_key": public_key, "iat": at_s})).decode()


class Keyring:
    """The folder's private keys: one, or two while a rotation is under way."""

    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder
        self._signers: dict[str, Signer] = {}

    def signer(self, public_key: str) -> Signer:
        """Each ledger's head says which key signs it next."""
        if public_key not in self._signers:
            # The next key first, since finishing a rotation moves it to the other name.
            for path in (self._folder.next_signing_key, self._folder.signing_key):
                if signer := _read(path):
                    self._signers[signer.public_key] = signer
        if public_key not in self._signers:
            fault = "is not the key of" if self._folder.signing_key.exists() else "is missing from"
            raise CannotStart(
                f"{self._folder.signing_key} {fault} this gate, whose public key is {public_key}. "
                "Put the right one back."
            )
        return self._signers[public_key]

    def first(self) -> Signer:
        """The key for a new database: the one that is there, or a new one."""
        return _read_or_make(self._folder.signing_key)

    @property
    def rotating(self) -> bool:
        return self._folder.next_signing_key.exists()

    def begin_rotation(self) -> Signer:
        """The next key. It is on disk before anything names it, so a crash cannot lose it."""
        return _read_or_make(self._folder.next_signing_key)

    def end_rotation(self) -> None:
        self._folder.next_signing_key.replace(self._folder.signing_key)


def _read_or_make(path: Path) -> Signer:
    signer = _read(path)
    if signer is None:
        signer = Signer(SigningKey.generate())
        write_signing_key(path, signer.key)
    return signer


def write_signing_key(path: Path, key: SigningKey) -> None:
    jwk = {
        "kty": "OKP",
        "crv": "Ed25519",
        "x": jws.public_key_text(key.verify_key),
        "d": jws.encode(bytes(key)).decode(),
    }
    write_secret(path, json.dumps(jwk))


def _read(path: Path) -> Signer | None:
    try:
        return Signer(SigningKey(jws.decode(json.loads(path.read_bytes())["d"])))
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError):
        raise CannotStart(f"{path} is not an Ed25519 private key in JWK form.") from None
