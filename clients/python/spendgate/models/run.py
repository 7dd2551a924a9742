"""Runs: an agent's process, or a block of its code, that can be paused and stopped."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from spendgate.models.fields import Amount, Input, MajorUnits, Output
from spendgate.models.spend import PageQuery

LONGEST_WAIT_S = 25

Order = Literal["run", "pause", "stop"]
Ending = Literal["completed", "failed", "canceled"]
RunStatus = Literal["running", "paused", "stopping", "silent"] | Ending
Signal = Literal["long_runtime", "call_rate", "cost_rate", "repeated_tool_call"]

_Count = Annotated[int, Field(strict=True, ge=0, lt=2**53)]
_Code = Annotated[str, Field(strict=True, pattern=r"^[a-z][a-z0-9_]{0,63}$")]
_Label = Annotated[str, Field(strict=True, pattern=r"^[^\x00-\x1f\x7f-\x9f]+$", max_length=100)]


class RunInput(Input):
    label: _Label = Field(description="Runs with one label are compared with each other.")
    remote_control: Annotated[bool, Field(strict=True)] = Field(
        default=False,
        description="Whether an owner may pause and stop it. A freeze always ends it.",
    )


class RunUsage(Input):
    """Totals since the run began."""

    model_calls: _Count = 0
    input_tokens: _Count = 0
    output_tokens: _Count = 0
    cost_usd: MajorUnits | None = Field(default=None, description="Null if nothing was priced.")
    calls_last_minute: _Count = 0
    cost_usd_last_minute: MajorUnits | None = None
    repeats: _Count = Field(default=0, description="The most identical tool calls in a row.")


class RunReport(Input):
    """The run's own word, which is kept beside the ledger."""

    usage: RunUsage | None = None
    tripped: _Code | None = Field(
        default=None, description="The limit that it has met, such as `guard_max_runtime`."
    )
    ended: Ending | None = None
    exit_code: Annotated[int, Field(strict=True, ge=-(2**31), lt=2**32)] | None = None


class OrdersQuery(Input):
    seen: Order | None = Field(default=None, description="Wait while the order is still this.")
    wait_s: Annotated[float, Field(ge=0, le=LONGEST_WAIT_S)] = 0


class Orders(Output):
    """What a run must do now."""

    run_id: str
    order: Order
    code: str | None = Field(
        description="Why it must stop: `remote_cancel`, `account_frozen`, `credential_frozen`, "
        "`credential_revoked` or `key_revoked`."
    )
    needs_lease: bool = Field(description="Whether the policy has a daily cap on model costs.")


class LeaseInput(Input):
    at_least: MajorUnits = Field(description="In US dollars.")
    up_to: MajorUnits | None = Field(default=None, description="More, if the cap has plenty left.")


class Lease(Output):
    """Part of the daily cap on model costs. It counts in full until it is closed."""

    lease_id: int
    amount: Amount
    valid_for_s: int = Field(description="No call may start on it after this long.")


class LeaseUse(Input):
    used: MajorUnits = Field(description="In US dollars. It may be more than was leased.")


class ClosedLease(Output):
    changed: bool = Field(description="False if it was closed already, and nothing was written.")


class Run(Output):
    run_id: str
    label: str
    credential_id: str
    credential_name: str
    remote_control: bool
    status: RunStatus = Field(description="`silent`: it has not reported for a minute.")
    started_at: datetime
    seen_at: datetime
    ended_at: datetime | None
    runtime_s: int
    usual_runtime_s: list[int] | None = Field(
        description="The least and most of the last 20 completed runs with this label, from 5 on."
    )
    exit_code: int | None
    code: str | None = Field(description="The limit that it met, or why it was stopped.")
    stopped_by: str | None = Field(description="The id of the key that stopped it, or `gate`.")
    stopped_at: datetime | None
    model_calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: Amount | None = Field(description="Null if nothing was priced.")
    calls_per_minute: int = Field(description="At its peak.")
    cost_usd_per_minute: Amount
    repeats: int
    signals: list[Signal] = Field(description="Each way in which it has looked unusual.")


class RunQuery(PageQuery):
    live: bool = Field(default=False, description="Only those that have not ended.")
    credential: Annotated[str, Field(max_length=64)] | None = None
