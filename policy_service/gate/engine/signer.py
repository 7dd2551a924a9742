"""The gate's signing keys."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from nacl.signing import SigningKey
from pydantic_core import to_json

from policy_service.folder import CannotStart, DataFolder, write_secret
from policy_service.gate.refusals import Conflict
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

    def private_jwk(self) -> str:
        secret = jws.encode(bytes(self.key)).decode()
        jwk = {"kty": "OKP", "crv": "Ed25519", "x": self.public_key, "d": secret}
        return json.dumps(jwk, separators=(",", ":"))

    def hand_over(self, public_key: str, at_s: int) -> str:
        header = jws.encode_header(self.key.verify_key, jws.HANDOVER_TYPE)
        return jws.sign(self.key, header, to_json({"public_key": public_key, "iat": at_s})).decode()


class Keyring:
    """The gate's private keys: one, or two while a rotation is under way.

    They are in the folder, unless the environment gives them. Then the gate writes none.
    """

    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder
        self._current = _parse(folder.given.signing_key, "SPENDGATE_SIGNING_KEY")
        self._next = _parse(folder.given.next_signing_key, "SPENDGATE_NEXT_SIGNING_KEY")
        if self._next and not self._current:
            raise CannotStart("SPENDGATE_NEXT_SIGNING_KEY needs SPENDGATE_SIGNING_KEY. Set both.")
        self._signers = {each.public_key: each for each in (self._current, self._next) if each}

    def signer(self, public_key: str) -> Signer:
        """Each ledger's head says which key signs it next."""
        if public_key not in self._signers:
            # The next key first, since finishing a rotation moves it to the other name.
            for path in (self._folder.next_signing_key, self._folder.signing_key):
                if signer := _read(path):
                    self._signers[signer.public_key] = signer
        if public_key not in self._signers:
            source = "SPENDGATE_SIGNING_KEY" if self._current else self._folder.signing_key
            there = self._current or self._folder.signing_key.exists()
            raise CannotStart(
                f"{source} {'is not the key of' if there else 'is missing from'} this gate, whose "
                f"public key is {public_key}. Put the right one back."
            )
        return self._signers[public_key]

    def first(self) -> Signer:
        """The key for a new database: the one that is there, or a new one."""
        return self._current or _read_or_make(self._folder.signing_key)

    @property
    def has_next_file(self) -> bool:
        return self._current is None and self._folder.next_signing_key.exists()

    @contextmanager
    def one_rotation(self) -> Iterator[None]:
        """Two at once, by replicas that share the folder, could overwrite a key that is in use."""
        try:
            with FileLock(self._folder.path / "rotation.lock", mode=0o600, timeout=0):
                yield
        except Timeout:
            raise Conflict("rotating", "The signing key is being rotated already.") from None

    def begin_rotation(self) -> Signer:
        """The next key. It is on disk before anything names it, so a crash cannot lose it."""
        if self._current is None:
            return _read_or_make(self._folder.next_signing_key)
        if self._next is None:
            mend = "first start every replica with SPENDGATE_NEXT_SIGNING_KEY too"
            raise Conflict("no_next_key", f"The signing key comes from a variable, so {mend}.")
        return self._next

    def end_rotation(self) -> None:
        if self._current is None:
            self._folder.next_signing_key.replace(self._folder.signing_key)


def _read_or_make(path: Path) -> Signer:
    signer = _read(path)
    if signer is None:
        signer = Signer(SigningKey.generate())
        write_signing_key(path, signer.key)
    return signer


def write_signing_key(path: Path, key: SigningKey) -> None:
    write_secret(path, Signer(key).private_jwk())


def _read(path: Path) -> Signer | None:
    try:
        return _parse(path.read_bytes(), path)
    except FileNotFoundError:
        return None


def _parse(jwk: str | bytes | None, source: object) -> Signer | None:
    try:
        return None if jwk is None else Signer(SigningKey(jws.decode(json.loads(jwk)["d"])))
    except (ValueError, KeyError, TypeError):
        raise CannotStart(f"{source} is not an Ed25519 private key in JWK form.") from None
