"""Purchases that wait for an owner's word."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from spendgate.models.fields import Amount, Output
from spendgate.models.spend import PageQuery
from spendgate.models.x402 import Terms

ApprovalState = Literal["pending", "approved", "rejected", "used", "expired", "superseded"]


class Approval(Output):
    approval_id: str
    state: ApprovalState = Field(
        description="`superseded`: it is over, and the same purchase has been asked for since."
    )
    credential_id: str
    credential_name: str
    amount: Amount
    currency: str
    domain: str
    x402: Terms | None
    path: str | None = Field(description="Null once erased, and to auditors.")
    memo: str | None = Field(description="The agent's own words. Null as `path` is.")
    requested_at: datetime
    expires_at: datetime | None = Field(description="When the request or its answer runs out.")


class ApprovalQuery(PageQuery):
    pending: bool = Field(default=True, description="Only those that wait for an answer.")
