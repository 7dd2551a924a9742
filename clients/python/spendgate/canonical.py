"""How the ledger writes amounts and hosts.

The gate, its clients and every replay of an old ledger must agree on these, so they never change.
"""

import re
from functools import lru_cache

MICRO_DIGITS = 6
MICROS_PER_MAJOR = 1_000_000
DEFAULT_PORTS = {"https": 443, "http": 80}

_UNUSUAL_DECIMALS = {
    0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
    3: "BHD IQD JOD KWD LYD OMR TND",
    4: "CLF UYW",
}
_DECIMALS = {code: count for count, codes in _UNUSUAL_DECIMALS.items() for code in codes.split()}


def format_micros(micros: int, currency: str) -> str:
    """The canonical decimal string: "1.00" and "0.005" in USD, "100" in JPY."""
    whole, fraction = divmod(micros, MICROS_PER_MAJOR)
    decimals = f"{fraction:06}".rstrip("0").ljust(_DECIMALS.get(currency, 2), "0")
    return f"{whole}.{decimals}" if decimals else str(whole)


@lru_cache(maxsize=4096)
def read_micros(canonical: str) -> int:
    """The inverse of `format_micros`."""
    whole, _, decimals = canonical.partition(".")
    return int(whole + decimals.ljust(MICRO_DIGITS, "0"))


def is_loopback(host: str) -> bool:
    """Whether a host in normal form is this machine."""
    return host in ("localhost", "[::1]") or bool(re.fullmatch(r"127(\.[0-9]+){3}", host))
