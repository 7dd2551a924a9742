"""The wire models. The gate and its clients share them, and `openapi.yaml` comes from them."""

from spendgate.models.account import (
    Account,
    AccountInput,
    AccountSummary,
    Credential,
    CredentialInput,
    IssuedCredential,
    IssuedKey,
    Key,
    KeyInput,
    Stop,
    StopInput,
    StopReply,
)
from spendgate.models.fields import Outcome, Page, Role, State
from spendgate.models.ledger import Entries, EntryQuery, Erasure, KeySet, PublicKey
from spendgate.models.policy import Policy, PolicyChange, PolicyInput, PolicyVersion
from spendgate.models.problem import PROBLEM_MEDIA_TYPE, Fault, Problem
from spendgate.models.spend import (
    Budget,
    Decision,
    DecisionQuery,
    PageQuery,
    Purchase,
    Reason,
    SpendReply,
    SpendRequest,
)

__all__ = [
    "PROBLEM_MEDIA_TYPE",
    "Account",
    "AccountInput",
    "AccountSummary",
    "Budget",
    "Credential",
    "CredentialInput",
    "Decision",
    "DecisionQuery",
    "Entries",
    "EntryQuery",
    "Erasure",
    "Fault",
    "IssuedCredential",
    "IssuedKey",
    "Key",
    "KeyInput",
    "KeySet",
    "Outcome",
    "Page",
    "PageQuery",
    "Policy",
    "PolicyChange",
    "PolicyInput",
    "PolicyVersion",
    "Problem",
    "PublicKey",
    "Purchase",
    "Reason",
    "Role",
    "SpendReply",
    "SpendRequest",
    "State",
    "Stop",
    "StopInput",
    "StopReply",
]
