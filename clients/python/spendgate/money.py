"""Money as integers of one millionth of a currency's major unit ("micros"), never floats."""

import re
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import cache

from spendgate.canonical import MICRO_DIGITS
from spendgate.canonical import MICROS_PER_MAJOR as MICROS_PER_MAJOR
from spendgate.canonical import format_micros as format_micros
from spendgate.canonical import read_micros as read_micros

MAX_MAJOR = 1_000_000_000_000
MAX_MICROS = MAX_MAJOR * MICROS_PER_MAJOR

DECIMAL_PATTERN = r"^([0-9]+(\.[0-9]*)?|\.[0-9]+)$"
_DECIMAL = re.compile(DECIMAL_PATTERN)
_ONE_MICRO = Decimal("0.000001")
_SPECK = Decimal("0.0000001")
# Our own context, so that a host program's decimal settings cannot change an amount.
_CONTEXT = Context(prec=40)


@cache
def _minor_digits() -> dict[str, int]:
    import iso4217  # parses its XML table on import, which most commands need not wait for

    return {entry.code: entry.exponent for entry in iso4217.Currency if entry.exponent is not None}


def parse_currency(text: str) -> str:
    code = text.strip().upper()
    if not text.isascii() or code not in _minor_digits():
        raise ValueError("must be an ISO 4217 currency code, such as USD (which USDC counts as)")
    return code


def parse_major(value: object) -> Decimal:
    """An amount of major units, zero or more, exactly as it was written."""
    if isinstance(value, str):
        if value.startswith("-"):
            raise ValueError("must not be negative")
        if not _DECIMAL.fullmatch(value):
            raise ValueError('must be digits with an optional point, such as "1.50"')
        amount = Decimal(value)
    elif isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        raise ValueError('must be a number or a decimal string, such as "1.50"')
    else:
        amount = Decimal(str(value)) if isinstance(value, float) else Decimal(value)
    if not amount.is_finite():
        raise ValueError("must be a finite number")
    if amount < 0:
        raise ValueError("must not be negative")
    if amount > MAX_MAJOR:
        raise ValueError(f"must be at most {MAX_MAJOR:,}")
    # Anything smaller rounds alike, and 1e-999999999 would take a gigabyte to write out.
    return max(amount, _SPECK) if amount else Decimal(0)


def major_to_micros(amount: Decimal, *, round_up: bool) -> int:
    """Amounts round up and caps round down, so rounding never lets more through."""
    rounding = ROUND_CEILING if round_up else ROUND_FLOOR
    return int(amount.quantize(_ONE_MICRO, rounding, _CONTEXT).scaleb(MICRO_DIGITS, _CONTEXT))


def minor_to_micros(minor: int, currency: str) -> int:
    micros: int = minor * 10 ** (MICRO_DIGITS - _minor_digits()[currency])
    if micros > MAX_MICROS:
        raise ValueError(f"must be at most {MAX_MAJOR:,} {currency}")
    return micros
