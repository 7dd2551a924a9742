"""Reading a request: its key and its JSON body."""

import asyncio
import json
import time
from codecs import BOM_UTF8
from decimal import Decimal
from typing import Any, NoReturn

from starlette.types import Receive

from policy_service.gate.access import Caller
from policy_service.gate.refusals import Malformed, TooLarge, UnknownKey, overloaded

MAX_BODY_BYTES = 256 * 1024
_SMALL_BODY_BYTES = 4096
_LARGE_BYTES_A_SECOND = 1_000_000
_LONGEST_WAIT_S = 4  # which bounds the memory that waiting bodies take
_MOST_DIGITS = 600  # under any limit that Python can be given, whose message is for programmers


def bearer_key(authorization: bytes) -> str:
    scheme, _, key = authorization.decode("latin-1").partition(" ")
    if scheme.lower() != "bearer" or not key:
        raise UnknownKey("Send the key in a header: Authorization: Bearer KEY.")
    return key.strip()


_busy_until_s: dict[str | None, float] = {}
"""By credential or key, when the time that its large bodies are allotted runs out."""


async def _await_turn(caller: Caller | None, size_bytes: int) -> None:
    """Parsing a large body holds up the loop, so each caller's are spaced out."""
    sender, now_s = caller and (caller.credential_id or caller.key_id), time.monotonic()
    start_s = max(now_s, _busy_until_s.get(sender, 0))
    if start_s > now_s + _LONGEST_WAIT_S:
        raise overloaded()
    _busy_until_s[sender] = start_s + (size_bytes - _SMALL_BODY_BYTES) / _LARGE_BYTES_A_SECOND
    await asyncio.sleep(start_s - now_s)


async def read_body(receive: Receive, caller: Caller | None) -> bytes:
    body = bytearray()
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise Malformed("incomplete_body", "The connection closed before the body ended.")
        body += message.get("body", b"")
        if len(body) > MAX_BODY_BYTES:
            raise TooLarge("body_too_large", f"The body must be at most {MAX_BODY_BYTES:,} bytes.")
        if not message.get("more_body"):
            if len(body) > _SMALL_BODY_BYTES:
                await _await_turn(caller, len(body))
            return bytes(body)


def _unique_fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        # Parsers disagree on which one wins, so a proxy and the gate could see different amounts.
        seen: set[str] = set()
        for name, _ in pairs:
            if name in seen:
                raise ValueError(f"the field {name!r} appears twice")
            seen.add(name)
    return fields


def _not_a_number(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


def _whole_number(digits: str) -> int:
    if len(digits) > _MOST_DIGITS:
        raise ValueError("a number has too many digits")
    return int(digits)


# Decimal, because a float cannot hold most amounts as they were written.
_decoder = json.JSONDecoder(
    parse_float=Decimal,
    parse_int=_whole_number,
    parse_constant=_not_a_number,
    object_pairs_hook=_unique_fields,
)


def parse_json(body: bytes) -> Any:
    """A blank body is None."""
    if not body.strip():
        return None
    try:
        return _decoder.decode(body.removeprefix(BOM_UTF8).decode())
    except RecursionError:
        fault = "it is nested too deeply"
    except ArithmeticError:
        fault = "a number's exponent is out of range"
    except ValueError as error:
        fault = str(error)
    raise Malformed("invalid_json", f"The body is not valid JSON: {fault}.")
