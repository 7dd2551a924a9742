"""What a draft policy would have done."""

from datetime import datetime

from pydantic import AwareDatetime, Field

from spendgate.models.fields import Amount, Input, Outcome, Output
from spendgate.models.policy import AccountPolicyChange, PolicyChange


class _Draft(Input):
    since: AwareDatetime | None = Field(
        default=None,
        description="When the draft would have taken force. By default, when the version now in "
        "force did.",
    )


class BacktestInput(_Draft):
    change: PolicyChange = Field(description="How the draft differs from the policy in force.")


class AccountBacktestInput(_Draft):
    change: AccountPolicyChange


class ChangedDecision(Output):
    seq: int
    decided_at: datetime
    credential_name: str
    domain: str
    amount: Amount | None
    currency: str | None
    would_be: Outcome
    reasons: list[str] = Field(description="Why it would be denied, or else why it was.")


class Tally(Output):
    decisions: int
    amounts: dict[str, Amount] = Field(description="By currency.")


class Backtest(Output):
    since: datetime | None = Field(description="When the draft took force in the replay.")
    decisions: int = Field(description="How many of its own it judged again.")
    newly_denied: Tally
    newly_allowed: Tally
    changes: list[ChangedDecision] = Field(description="The first 1,000, oldest first.")
