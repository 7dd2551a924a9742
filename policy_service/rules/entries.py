"""The claims of ledger entries, which `docs/ledger.md` specifies.

These schemas are the ledger's own. They repeat some of the wire models on purpose: those may change
with each release, and these may only gain what a new version of the rules needs.
"""

from typing import Annotated, Literal, NotRequired

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

OPERATOR = "operator"
"""The `by` of an entry made from the gate's own machine, without an account's key."""
GATE = "gate"
"""The `by` of an entry that the gate made of its own accord."""

Amount = Annotated[str, Field(pattern=r"^[0-9]{1,80}(\.[0-9]{1,6})?$")]
Role = Literal["owner", "agent", "auditor", "responder"]
Calendar = dict[str, list[int]]
"""The start and end of each calendar period that the policy names, such as "day Asia/Tokyo"."""


@with_config(ConfigDict(strict=True, extra="forbid"))
class Strict(TypedDict):
    """A claim that this version does not know may be a rule, so it is refused."""


class LimitClaims(Strict):
    window: str
    max: NotRequired[Amount]
    max_count: NotRequired[int]
    per_domain: NotRequired[Literal[True]]
    timezone: NotRequired[str]


class BrakeClaims(Strict):
    count: int
    window: str


class AccountPolicyClaims(Strict):
    currency: str
    daily_max: NotRequired[Amount]
    timezone: NotRequired[str]
    limits: NotRequired[list[LimitClaims]]
    blocked_domains: NotRequired[list[str]]


class PolicyClaims(AccountPolicyClaims):
    per_tx_max: Amount
    allowed_domains: list[str]
    allowed_payees: NotRequired[list[str]]
    allowed_networks: NotRequired[list[str]]
    allowed_assets: NotRequired[list[str]]
    max_validity_s: NotRequired[int]
    expires_at: NotRequired[str]
    repeat_brake: NotRequired[BrakeClaims]
    denial_brake: NotRequired[BrakeClaims]
    approval_above: NotRequired[Amount]
    approval_ttl_s: NotRequired[int]
    daily_model_cost_max: NotRequired[Amount]


class Terms(Strict):
    """x402 terms as the seller wrote them. A malformed field is None."""

    version: int
    scheme: str | None
    network: str | None
    asset: str | None
    atomic_amount: str | None
    pay_to: str | None
    valid_for_s: int | None


class Token(Strict):
    """What the table of assets said of the token in x402 terms."""

    network: str
    decimals: Annotated[int, Field(ge=0, le=36)]
    testnet: bool


class Question(Strict):
    """All that `decide` knows of a request."""

    credential_id: str
    amount: Amount | None
    currency: str | None
    domain: str
    url_sha256: str | None
    scheme: NotRequired[Literal["http"]]
    port: NotRequired[int]
    x402: NotRequired[Terms]
    token: NotRequired[Token]
    calendar: NotRequired[Calendar]
    repeats: NotRequired[int]
    """The `seq` of the allow that this request replays, when that allow no longer stands."""
    expired: NotRequired[Literal[True]]
    """With `repeats`: that allow has run out or been released, with or without a stop."""


class Envelope(Strict):
    v: Literal[1]
    """The version of the format. That of the rules is the account's `rules_version`."""
    iss: str
    seq: int
    iat: Annotated[int, Field(ge=0, lt=2**37)]
    by: str


class Decision(Envelope, Question):
    kind: Literal["decision"]
    decision: Literal["allow", "deny"]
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
    rules: NotRequired[int]


class RulesAdopted(Envelope):
    kind: Literal["rules_adopted"]
    rules: int


class ClockAdjusted(Envelope):
    """The only entry that may be dated before the one that it follows."""

    kind: Literal["clock_adjusted"]
    offset_s: Annotated[int, Field(ge=0, lt=2**40)]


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
    policy: PolicyClaims


class AccountPolicySet(Envelope):
    kind: Literal["account_policy_set"]
    version: int
    policy: AccountPolicyClaims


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
    """In ledger time."""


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
    """In ledger time."""


class ModelCostReported(Envelope):
    """What a run spent on models beyond its leases."""

    kind: Literal["model_cost_reported"]
    credential_id: str
    run_id: str
    amount: Amount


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
    | RulesAdopted
    | ClockAdjusted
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
    | ModelCostReported
    | KeyIssued
    | KeyRevoked
    | AssetSet
    | AssetRemoved
    | SettlementReported
    | DenialsCounted
    | TextErased
)
