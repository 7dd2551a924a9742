"""The Spendgate SDK: ask before paying.

from spendgate import Gate

receipt = Gate().authorize_spend(url="https://api.example.com/q", amount="1", currency="USD")
"""

from spendgate._agent import AsyncGate, Gate
from spendgate._owner import Owner
from spendgate.errors import (
    GateUnavailable,
    InvalidInput,
    InvalidReceipt,
    RequestRefused,
    SpendDenied,
    SpendgateError,
)
from spendgate.receipt import Receipt

__all__ = [
    "AsyncGate",
    "Gate",
    "GateUnavailable",
    "InvalidInput",
    "InvalidReceipt",
    "Owner",
    "Receipt",
    "RequestRefused",
    "SpendDenied",
    "SpendgateError",
]
