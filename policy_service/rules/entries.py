"""The claims of ledger entries, format 1. `docs/ledger.md` specifies them."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from spendgate.models import Outcome, Purchase, Role
from spendgate.models.fields import Amount

OPERATOR = "operator"
"""The `by` of an entry made from the gate's own machine, without an account's key."""
GATE = "gate"
"""The `by` of an entry that the gate made of its own accord."""

Calendar = dict[str, list[int]]
"""The start and end of each calendar period that the policy names, such as "day Asia/Tokyo"."""


class Envelope(TypedDict):
    v: Literal[1]
    iss: str
    seq: int
    iat: Annotated[int, Field(ge=0, lt=2**37)]
    by: str


class Token(TypedDict):
    """What the table of assets said of the token in x402 terms."""

    network: str
    decimals: Annotated[int, Field(ge=0, le=36)]
    testnet: bool


class Question(Purchase):
    """All that `decide` knows of a request."""

    credential_id: str
    token: NotRequired[Token]
    calendar: NotRequired[Calendar]
    repeats: NotRequired[int]
    """The `seq` of the allow that this request replays, when that allow no longer stands."""
    expired: NotRequired[Literal[True]]
    """With `repeats`: that allow has run out or been released, with or without a stop."""


class Decision(Envelope, Question):
    kind: Literal["decision"]
    decision: Outcome
    reasons: list[str]
    policy_version: int | None
    idempotency_key: str | None
    exp: NotRequired[int]
    retry_at: NotRequired[int]
    account_policy_version: NotRequired[int]
    approval_id: NotRequired[str]


class LedgerOpened(Envelope):
    kind: Literal["ledger_opened"]
    account: str
    public_key: str


class SigningKeyRotated(Envelope):
    """The last entry that the old key signs."""

    kind: Literal["signing_key_rotated"]
    public_key: str


class LedgerRestored(Envelope):
    """The first entry of a new origin, and the last that the backup's key signs."""

    kind: Literal["ledger_restored"]
    checkpoint: str
    public_key: str


class AccountStop(Envelope):
    kind: Literal["account_frozen", "account_unfrozen"]


class CredentialIssued(Envelope):
    kind: Literal["credential_issued"]
    credential_id: str
    name: str


class CredentialStop(Envelope):
    kind: Literal["credential_frozen", "credential_unfrozen", "credential_revoked"]
    credential_id: str
    rule: NotRequired[Literal["denial_brake"]]


class PolicySet(Envelope):
    kind: Literal["policy_set"]
    credential_id: str
    version: int
    policy: dict[str, Any]


class AccountPolicySet(Envelope):
    kind: Literal["account_policy_set"]
    version: int
    policy: dict[str, Any]


class ApprovalAnswered(Envelope):
    kind: Literal["approval_granted", "approval_rejected"]
    credential_id: str
    approval_id: str
    purchase: str


class SpendReleased(Envelope):
    """It repeats the allow's facts, so that applying it needs no other entry."""

    kind: Literal["spend_released"]
    credential_id: str
    of: int
    amount: Amount
    currency: str
    domain: str
    allowed_amount: Amount
    allowed_at: int


class RunOrdered(Envelope):
    kind: Literal["run_paused", "run_resumed", "run_stopped"]
    credential_id: str
    run_id: str


class LeaseGranted(Envelope):
    kind: Literal["lease_granted"]
    credential_id: str
    run_id: str
    amount: Amount
    calendar: NotRequired[Calendar]


class LeaseClosed(Envelope):
    kind: Literal["lease_closed"]
    credential_id: str
    of: int
    used: Amount
    leased_amount: Amount
    leased_at: int


class DestinationChanged(Envelope):
    kind: Literal["alert_destination_added", "alert_destination_removed"]
    destination_id: str


class KeyIssued(Envelope):
    kind: Literal["key_issued"]
    key_id: str
    role: Role
    credential_id: NotRequired[str]
    replaces: NotRequired[str]


class KeyRevoked(Envelope):
    kind: Literal["key_revoked"]
    key_id: str


class AssetSet(Envelope):
    kind: Literal["asset_set"]
    network: str
    asset: str
    currency: str
    decimals: int
    testnet: bool


class AssetRemoved(Envelope):
    kind: Literal["asset_removed"]
    network: str
    asset: str


class SettlementReported(Envelope):
    kind: Literal["settlement_reported"]
    credential_id: str
    of: int
    success: bool
    transaction: str | None


class DenialsCounted(Envelope):
    kind: Literal["denials_counted"]
    credential_id: str
    count: int


class TextErased(Envelope):
    kind: Literal["text_erased"]
    of: int


Entry = (
    Decision
    | LedgerOpened
    | SigningKeyRotated
    | LedgerRestored
    | AccountStop
    | CredentialIssued
    | CredentialStop
    | PolicySet
    | AccountPolicySet
    | ApprovalAnswered
    | SpendReleased
    | DestinationChanged
    | RunOrdered
    | LeaseGranted
    | LeaseClosed
    | KeyIssued
    | KeyRevoked
    | AssetSet
    | AssetRemoved
    | SettlementReported
    | DenialsCounted
    | TextErased
)
