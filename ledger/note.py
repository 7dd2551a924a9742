"""Signed notes (c2sp.org/signed-note) and the checkpoints they carry (c2sp.org/tlog-checkpoint)."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import Self

from nacl.exceptions import BadSignatureError
from nacl.signing import SigningKey, VerifyKey

_ED25519 = b"\x01"
_KEY_ID_BYTES = 4
_SIGNATURE_BYTES = 64
_BASE64 = r"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"
_SIGNATURE_LINE = re.compile(rf"\N{{EM DASH}} ([^\s+]+) ({_BASE64})")
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f]")
_CHECKPOINT = re.compile(r"([^\s+]+)\n(0|[1-9][0-9]{0,17})\n([A-Za-z0-9+/]{43}=)\n")


class BadNote(ValueError):
    """The note is malformed, or no trusted key signed it."""


def _key_id(name: str, key: VerifyKey) -> bytes:
    return sha256(name.encode() + b"\n" + _ED25519 + bytes(key)).digest()[:_KEY_ID_BYTES]


def verifier_key(name: str, key: VerifyKey) -> str:
    """The key in the form that other tools for signed notes take."""
    return f"{name}+{_key_id(name, key).hex()}+{b64encode(_ED25519 + bytes(key)).decode()}"


def sign_note(text: str, name: str, key: SigningKey) -> str:
    signature = _key_id(name, key.verify_key) + key.sign(text.encode()).signature
    return f"{text}\n\N{EM DASH} {name} {b64encode(signature).decode()}\n"


def open_note(note: str, name: str, keys: Iterable[VerifyKey]) -> str:
    """The note's text, once one of `keys` is shown to have signed it under `name`."""
    text, blank_line, signatures = note.rpartition("\n\n")
    if not blank_line or not signatures.endswith("\n") or _CONTROL.search(note):
        raise BadNote("it is not a signed note: text, an empty line, then signature lines")
    text += "\n"
    trusted = {_key_id(name, key): key for key in keys}
    verified = False
    for line in signatures[:-1].split("\n"):
        match = _SIGNATURE_LINE.fullmatch(line)
        if match is None:
            raise BadNote("a signature line is malformed")
        decoded = b64decode(match[2])
        key = trusted.get(decoded[:_KEY_ID_BYTES]) if match[1] == name else None
        if key is None:
            continue  # a witness's cosignature, say
        signature = decoded[_KEY_ID_BYTES:]
        if len(signature) != _SIGNATURE_BYTES:
            raise BadNote("its signature has the wrong length")
        try:
            key.verify(text.encode(), signature)
        except BadSignatureError:
            raise BadNote("its signature does not verify") from None
        verified = True
    if not verified:
        raise BadNote("no trusted key signed it")
    return text


@dataclass(frozen=True)
class Checkpoint:
    """A log's size and root. Its origin is also the name of the key that signs it."""

    origin: str
    size: int
    root: bytes

    def sign(self, key: SigningKey) -> str:
        text = f"{self.origin}\n{self.size}\n{b64encode(self.root).decode()}\n"
        return sign_note(text, self.origin, key)

    @classmethod
    def open(cls, note: str, keys: Iterable[VerifyKey]) -> Self:
        text = open_note(note, note.partition("\n")[0], keys)
        return cls._parse(text)

    @classmethod
    def unverified(cls, note: str) -> Self:
        """What a note claims, for deciding what to fetch or where to look."""
        return cls._parse(note.rpartition("\n\n")[0] + "\n")

    @classmethod
    def _parse(cls, text: str) -> Self:
        match = _CHECKPOINT.fullmatch(text)
        if match is None:
            raise BadNote("it is not a checkpoint: an origin, a size and a root, one to a line")
        return cls(match[1], int(match[2]), b64decode(match[3]))
