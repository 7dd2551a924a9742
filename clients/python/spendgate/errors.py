"""Every error of the SDK. Each one means "do not pay".

SpendgateError
├── SpendDenied       the gate signed a deny
├── InvalidReceipt    the answer did not verify
├── GateUnavailable   no answer, after retries
├── RequestRefused    the gate answered with a problem: a bad key, say
└── InvalidInput      a bad argument or setting; nothing was sent
AgentCancelled        the run or its guard says stop; not an `Exception`
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import ValidationError

if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from spendgate.models import Problem, Reason
    from spendgate.receipt import Receipt


class SpendgateError(Exception):
    """The base of every error that the SDK raises."""


class AgentCancelled(BaseException):
    """The agent must stop, and `code` says why.

    Like `KeyboardInterrupt`, it passes through `except Exception`, with which retry loops and
    frameworks turn a failed step into another try.
    """

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.message} ({self.code})"

    def anew(self) -> AgentCancelled:
        """A copy to raise, since an exception that is raised again keeps its old traceback."""
        return AgentCancelled(self.code, self.message)


class SpendDenied(SpendgateError):
    """The gate signed a deny. `retry_at` is when asking again could pass; None means never."""

    def __init__(self, receipt: Receipt, reasons: list[Reason]) -> None:
        super().__init__(receipt, reasons)
        self.receipt = receipt
        self.reasons = reasons
        self.codes = [reason.code for reason in reasons]
        self.retry_at = receipt.retry_at
        self.approval_id = receipt.approval_id
        self.awaits_approval = self.codes == ["approval_required"]
        """Whether an owner's answer to `approval_id` is all that stands in the way."""

    def __str__(self) -> str:
        why = " ".join(f"{reason.message} ({reason.code})" for reason in self.reasons)
        if self.awaits_approval:
            return f"{why} Ask again once an owner has approved {self.approval_id}."
        if self.retry_at is None:
            return f"{why} Waiting will not help."
        return f"{why} It could pass at {self.retry_at:%Y-%m-%d %H:%M:%S} UTC."


class InvalidReceipt(SpendgateError):
    """A receipt is forged, has expired or answers another request."""


class GateUnavailable(SpendgateError):
    """The gate could not be reached, was overloaded or gave an answer that is not a gate's."""


class RequestRefused(SpendgateError):
    """The gate refused the request and recorded no decision."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem
        self.status = problem.status
        self.code = problem.code

    def __str__(self) -> str:
        return self.problem.detail


class InvalidInput(SpendgateError, ValueError):
    """One or more fields are wrong. `faults` pairs each field with how to mend it."""

    def __init__(self, *faults: tuple[str, str]) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return "; ".join(f"{field}: {message}" for field, message in self.faults)

    @classmethod
    def from_pydantic(cls, error: ValidationError) -> InvalidInput:
        return cls(*map(_fault, error.errors(include_url=False)))


_PLAIN_WORDS = {
    "extra_forbidden": "is not a known field; check its spelling",
    "missing": "is required",
    "model_attributes_type": "must be a JSON object",
    "model_type": "must be a JSON object",
}


def _fault(error: Mapping[str, Any]) -> tuple[str, str]:
    field = ".".join(map(str, error["loc"])) or "body"
    return field, _PLAIN_WORDS.get(error["type"], error["msg"].removeprefix("Value error, "))
