"""The files that an auditor holds: exports, checkpoints, receipts and keys."""

import json
import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

from policy_service.audit.findings import Check, Finding
from spendgate.errors import InvalidInput
from spendgate.models import KeySet, PublicKey
from spendgate.trust import TrustedKeys

MAX_LINE_BYTES = 2 * 1024 * 1024  # several times the longest entry that a gate can write
_MAX_SMALL_FILE_BYTES = 1024 * 1024
_UTF16_MARKS = (BOM_UTF16_LE, BOM_UTF16_BE)
_JWS_START = b"eyJ"


def write_export(file: BinaryIO, entries: Iterable[str], checkpoint: str) -> None:
    file.writelines(f"{entry}\n".encode() for entry in entries)
    file.write(f"\n{checkpoint}".encode())


def _lines(file: BinaryIO, refuse: Callable[[str], Exception]) -> Iterator[bytes]:
    line = file.readline(MAX_LINE_BYTES)
    if line.startswith(_UTF16_MARKS):
        raise refuse("the file is in UTF-16; save it as UTF-8")
    line = line.removeprefix(BOM_UTF8)
    while line:
        if len(line) == MAX_LINE_BYTES:
            raise refuse(f"a line is longer than {MAX_LINE_BYTES:,} bytes, which no entry is")
        if b"\r" in (line := line.strip()):
            raise refuse("its lines end in a bare CR; save it with LF or CRLF line ends")
        yield line
        line = file.readline(MAX_LINE_BYTES)


class Export:
    """Reads an export once: first its `entries`, then its `checkpoint`."""

    def __init__(self, file: BinaryIO, on_bytes: Callable[[int], object] = lambda _: None) -> None:
        self._file = file
        self._on_bytes = on_bytes
        self._note_start = b""

    def entries(self) -> Iterator[bytes]:
        done_bytes, after_gap = 0, False
        for line in _lines(self._file, lambda fault: Finding(Check.FORM, fault)):
            if not line:
                after_gap = done_bytes > 0
            elif after_gap and not line.startswith(_JWS_START):
                self._note_start = line + b"\n"
                return
            else:
                done_bytes, after_gap = done_bytes + len(line) + 1, False
                self._on_bytes(done_bytes)
                yield line

    def checkpoint(self) -> str:
        if not self._note_start:
            raise Finding(Check.FORM, "the file ends without a checkpoint, so it was cut short")
        rest = self._file.read(_MAX_SMALL_FILE_BYTES + 1)
        if len(rest) > _MAX_SMALL_FILE_BYTES:
            raise Finding(Check.FORM, "more follows the entries than a checkpoint")
        return as_note(self._note_start + rest)


def as_text(data: bytes, name: str) -> str:
    if data.startswith(_UTF16_MARKS):
        raise InvalidInput((name, "is in UTF-16; save it as UTF-8"))
    return data.decode("utf-8-sig", errors="replace")


def as_note(data: bytes) -> str:
    """A signed note as it was signed, whatever an editor did to the ends of its lines."""
    lines = re.split(r"\r*\n|\r", as_text(data, "the checkpoint").strip())
    return "".join(f"{line.strip()}\n" for line in lines)


def read_small(path: Path) -> bytes:
    with path.open("rb") as file:
        data = file.read(_MAX_SMALL_FILE_BYTES + 1)
    if len(data) > _MAX_SMALL_FILE_BYTES:
        raise InvalidInput((str(path), "is over 1 MiB, so it is not the kind of file wanted here"))
    return data


@dataclass(frozen=True)
class Journals:
    """Each receipt in some journals, after the place where it stands. It can be read again."""

    paths: Sequence[Path]

    def __iter__(self) -> Iterator[tuple[str, str]]:
        for path in self.paths:
            with path.open("rb") as file:
                for number, line in enumerate(_lines(file, partial(_bad_file, path)), 1):
                    if line:
                        yield f"{path}, line {number}", line.decode(errors="replace")


def _bad_file(path: Path, fault: str) -> InvalidInput:
    return InvalidInput((str(path), fault))


def read_keys(path: Path) -> TrustedKeys:
    """A JWK set, or one JWK."""
    try:
        match json.loads(read_small(path)):
            case {"keys": [_, *_] as keys}:
                pass
            case {"x": _} as key:
                keys = [key]
            case _:
                raise ValueError("it has no keys")
        listed = [PublicKey.of(key["x"], key.get("handover")) for key in keys]
        return TrustedKeys.of(KeySet(keys=listed))
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        if isinstance(error, InvalidInput):
            raise
        fault = error if type(error) in (ValueError, json.JSONDecodeError) else "a key is malformed"
        mend = "It must be a copy of the gate's /.well-known/jwks.json"
        raise InvalidInput((str(path), f"is not a key set ({fault}). {mend}")) from None
