"""Accounts, credentials, keys and stops."""

from datetime import datetime
from typing import Literal, Self

from pydantic import ConfigDict, Field

from spendgate.models.fields import Amount, Input, Memo, Name, Output, Role, State, fitted_memo
from spendgate.models.policy import PolicyChange, Usage
from spendgate.models.spend import Budget


class Stop(Output):
    """The freeze or revocation that is in force."""

    at: datetime
    by: str = Field(description="The id of the key that made it.")
    reason: str | None = Field(description="Null to auditors.")
    rule: str | None = Field(description="The rule by which the gate itself made it, if it did.")
    seq: int


class Account(Output):
    name: str
    origin: str = Field(description="The name of its ledger: every entry's `iss`.")
    state: Literal["active", "frozen"]
    stop: Stop | None
    policy_version: int | None = Field(description="Of the policy that all its credentials share.")
    usage: list[Usage] = Field(description="Each of that policy's limits that is not by domain.")
    ledger_size: int
    ledger_time: datetime = Field(
        description="The time on which windows run. It never goes backwards."
    )
    clock_behind_s: int = Field(
        description="How far the host's clock is behind ledger time, because it was set back."
    )


class AccountInput(Input):
    name: Name = Field(examples=["research"])


class AccountSummary(Output):
    name: str
    origin: str
    ledger_size: int


class Credential(Budget):
    """An agent's identity. Its policy and totals outlive any one key."""

    created_at: datetime
    stop: Stop | None = Field(description="The credential's own freeze or revocation.")


class CredentialInput(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"name": "shopper"}]})

    name: Name
    policy: PolicyChange | None = Field(
        default=None, description="A whole first policy. If it is refused, no credential is made."
    )


class IssuedCredential(Output):
    credential_id: str
    name: str
    key_id: str
    key: str = Field(repr=False, description="The agent's secret. It is shown this once.")


class StopInput(Input):
    reason: Memo | None = Field(
        default=None,
        examples=["The agent is looping."],
        description="A note for the owner. It stays out of the ledger.",
    )

    @classmethod
    def shortened(cls, reason: str | None) -> Self:
        """Fits any text, such as a traceback, so that a stop never fails over its reason."""
        return cls(reason=fitted_memo(reason))


class StopReply(Output):
    state: State = Field(description="The state now. A credential is frozen while its account is.")
    changed: bool = Field(description="False if it was so already, and nothing was written.")
    credential_id: str | None = None
    collectable: dict[str, Amount] | None = Field(
        default=None,
        description="After a stop, by currency: what was allowed before it and could still be "
        "collected. Null if adding it up would have delayed this reply; `GET "
        "/v1/collectable` has it.",
    )
    ignored: list[str] = Field(
        default=[],
        exclude_if=lambda value: not value,
        description="What a stop's request held that could not be used. It stopped all the same.",
    )


class KeyInput(Input):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"role": "responder", "label": "on-call phone"}]}
    )

    role: Role
    credential_id: str | None = Field(
        default=None,
        max_length=64,
        description="For an agent key only: the credential's id or name.",
    )
    label: Memo | None = Field(
        default=None, description="A note for the owner. It stays out of the ledger."
    )


class Key(Output):
    key_id: str
    role: Role
    credential_id: str | None
    label: str | None
    created_at: datetime
    revoked_at: datetime | None


class IssuedKey(Key):
    key: str = Field(repr=False, description="The secret. It is shown this once.")


class ConsoleLink(Output):
    path: str = Field(repr=False, description="It signs one browser in as the calling key, once.")
    expires_at: datetime
