"""Check 4: whether an entry's maker could make it, in the state that it found."""

from policy_service.audit.findings import Check, Finding
from policy_service.rules.approvals import approval_id, is_open
from policy_service.rules.entries import GATE, OPERATOR, ApprovalAnswered, Entry
from policy_service.rules.state import AccountState

_MAKERS = {
    "ledger_opened": {OPERATOR},
    "ledger_restored": {OPERATOR},
    "signing_key_rotated": {OPERATOR},
    "key_issued": {"owner", OPERATOR},
    "key_revoked": {"owner", OPERATOR},
    "account_frozen": {"owner", "responder"},
    "credential_frozen": {"owner", "responder", "agent", OPERATOR, GATE},
    "decision": {"agent"},
    "settlement_reported": {"agent"},
    "lease_granted": {"agent"},
    "lease_closed": {"agent"},
    "run_paused": {"owner", "responder"},
    "run_stopped": {"owner", "responder"},
    "denials_counted": {GATE},
}
_OWNER_ONLY = {"owner"}


def check_authority(state: AccountState, entry: Entry) -> None:
    if fault := _maker_fault(state, entry) or _subject_fault(state, entry):
        raise Finding(Check.AUTHORITY, fault)


def _maker_fault(state: AccountState, entry: Entry) -> str | None:
    role = maker = entry["by"]
    if maker not in (OPERATOR, GATE):
        key = state.keys.find(maker)
        if key is None or key.revoked_at_s is not None:
            return f"the key {maker} was not live"
        role = key.role
        if role == "agent" and entry.get("credential_id") != key.credential_id:
            return f"the key {maker} belongs to another credential"
    if role not in _MAKERS.get(entry["kind"], _OWNER_ONLY):
        return f"the role {role} cannot make {entry['kind']}"
    return None


def _subject_fault(state: AccountState, entry: Entry) -> str | None:
    """Issuing a thing again would wipe its stops or its totals."""
    if entry["kind"] == "credential_issued":
        if (
            not entry["credential_id"].startswith("cred_")
            or not entry["credential_id"][5:].isalnum()
        ):
            return "the credential's id is malformed"
        return "the credential exists" if entry["credential_id"] in state.credentials else None
    if entry["kind"] == "key_issued":
        if entry["key_id"] in (OPERATOR, GATE) or entry["key_id"] in state.keys:
            return "the key exists"
        if (entry["role"] == "agent") != ("credential_id" in entry):
            return "only an agent's key has a credential, and it must"
    credential_id = entry.get("credential_id")
    if credential_id is not None and credential_id not in state.credentials:
        return f"the credential {credential_id} was never issued"
    if entry["kind"] == "policy_set":
        credential = state.credentials[entry["credential_id"]]
        if entry["version"] != (credential.policy_version or 0) + 1:
            return f"version {entry['version']} does not follow {credential.policy_version}"
        if credential.rules and entry["policy"].get("currency") != credential.rules.currency:
            return "a credential's currency cannot change"
    if (
        entry["kind"] == "account_policy_set"
        and entry["version"] != (state.policy_version or 0) + 1
    ):
        return f"version {entry['version']} does not follow {state.policy_version}"
    if entry["kind"] == "approval_granted" or entry["kind"] == "approval_rejected":
        return _answer_fault(state, entry)
    return None


def _answer_fault(state: AccountState, entry: ApprovalAnswered) -> str | None:
    asked = state.approvals.find(entry["purchase"])
    if (
        asked is None
        or asked.credential_id != entry["credential_id"]
        or approval_id(asked.id, asked.seq) != entry["approval_id"]
    ):
        return "it answers no request for approval"
    if not is_open(asked, entry["iat"]) or asked.status == "rejected":
        return "the request was over"
    if asked.status == "approved" and entry["kind"] == "approval_granted":
        return "the request was approved already"
    return None
