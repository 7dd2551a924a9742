"""Where alerts go, and what became of them."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from spendgate import hosts
from spendgate.models.fields import Input, Output

AlertFormat = Literal["standard", "slack"]


class DestinationInput(Input):
    url: Annotated[str, Field(strict=True, max_length=hosts.MAX_URL_BYTES)] = Field(
        description="An https address on the public internet. It stays out of the ledger."
    )
    format: AlertFormat = Field(
        default="standard", description="`slack` suits a Slack incoming webhook."
    )


class Destination(Output):
    destination_id: str
    host: str = Field(description="The rest of the address may be a secret, and is not shown.")
    format: AlertFormat
    created_at: datetime


class AddedDestination(Destination):
    secret: str = Field(repr=False, description="For checking signatures. It is shown this once.")


class Delivery(Output):
    alert_id: str = Field(description="Its `webhook-id`.")
    destination_id: str
    type: str = Field(examples=["budget.warning"])
    message: str
    state: Literal["pending", "delivered", "failed"]
    created_at: datetime
    attempts: int
    next_attempt_at: datetime | None
    last_error: str | None
