"""The Spendgate SDK: ask before paying.

from spendgate import Gate

receipt = Gate().authorize_spend(url="https://api.example.com/q", amount="1", currency="USD")
"""

from spendgate._agent import AsyncGate, Gate
from spendgate._loop_guard import LoopGuard
from spendgate._owner import Owner
from spendgate._run import AsyncRun, Run, checkpoint, checkpoint_async
from spendgate.errors import (
    AgentCancelled,
    GateUnavailable,
    InvalidInput,
    InvalidReceipt,
    RequestRefused,
    SpendDenied,
    SpendgateError,
)
from spendgate.receipt import Receipt

__all__ = [
    "AgentCancelled",
    "AsyncGate",
    "AsyncRun",
    "Gate",
    "GateUnavailable",
    "InvalidInput",
    "InvalidReceipt",
    "LoopGuard",
    "Owner",
    "Receipt",
    "RequestRefused",
    "Run",
    "SpendDenied",
    "SpendgateError",
    "checkpoint",
    "checkpoint_async",
]
