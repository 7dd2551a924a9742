"""Check 4: whether an entry's maker could make it, in the state that it found."""

from policy_service.audit.findings import Check, Finding
from policy_service.rules.apply import KINDS
from policy_service.rules.approvals import approval_id, is_open
from policy_service.rules.entries import GATE, OPERATOR, ApprovalAnswered, Entry, KeyIssued
from policy_service.rules.state import AccountState, Key
from policy_service.rules.tokens import TOKENS, asset_id


def check_authority(state: AccountState, entry: Entry) -> None:
    if fault := _maker_fault(state, entry) or _subject_fault(state, entry):
        raise Finding(Check.AUTHORITY, fault)


def _maker_fault(state: AccountState, entry: Entry) -> str | None:
    role = maker = entry["by"]
    if maker not in (OPERATOR, GATE):
        if (key := _live_key(state, maker)) is None:
            return f"the key {maker} was not live"
        role = key.role
        if role == "agent" and entry.get("credential_id") != key.credential_id:
            return f"the key {maker} belongs to another credential"
    if not KINDS[entry["kind"]].may_be_made_by(role, state.rules_version):
        return f"the role {role} cannot make {entry['kind']} under rules {state.rules_version}"
    return None


def _live_key(state: AccountState, key_id: str) -> Key | None:
    key = state.keys.find(key_id)
    return key if key is not None and key.revoked_at_s is None else None


def _subject_fault(state: AccountState, entry: Entry) -> str | None:
    """Issuing a thing again would wipe its stops or its totals."""
    if entry["kind"] == "credential_issued":
        return "the credential exists" if entry["credential_id"] in state.credentials else None
    credential_id = entry.get("credential_id")
    if credential_id is not None and credential_id not in state.credentials:
        return f"the credential {credential_id} was never issued"
    match entry["kind"]:
        case "key_issued":
            return _key_fault(state, entry)
        case "key_revoked" if _live_key(state, entry["key_id"]) is None:
            return "the key that it revokes was not live"
        case "policy_set":
            credential = state.credentials[entry["credential_id"]]
            if credential.rules and entry["policy"]["currency"] != credential.rules.currency:
                return "a credential's currency cannot change"
            return _version_fault(entry["version"], credential.policy_version)
        case "account_policy_set":
            return _version_fault(entry["version"], state.policy_version)
        case "approval_granted" | "approval_rejected":
            return _answer_fault(state, entry)
        case "asset_set" if asset_id(entry["network"], entry["asset"]) in TOKENS:
            return "the value of a built-in token is fixed"
        case "text_erased" if not 0 <= entry["of"] < state.size:
            return f"there was no entry {entry['of']}"
    return None


def _version_fault(version: int, last: int | None) -> str | None:
    return None if version == (last or 0) + 1 else f"version {version} does not follow {last}"


def _key_fault(state: AccountState, entry: KeyIssued) -> str | None:
    if entry["key_id"] in state.keys:
        return "the key exists"
    if (entry["role"] == "agent") != ("credential_id" in entry):
        return "only an agent's key has a credential, and it must"
    if "replaces" in entry:
        old = _live_key(state, entry["replaces"])
        if not old or (old.role, old.credential_id) != (entry["role"], entry.get("credential_id")):
            return "it replaces no live key of its own role and credential"
    return None


def _answer_fault(state: AccountState, entry: ApprovalAnswered) -> str | None:
    asked = state.approvals.find(entry["purchase"])
    if (
        asked is None
        or asked.credential_id != entry["credential_id"]
        or approval_id(asked.id, asked.seq) != entry["approval_id"]
    ):
        return "it answers no request for approval"
    if not is_open(state, asked, entry["iat"] + state.clock.offset_s) or asked.status == "rejected":
        return "the request was over"
    if asked.status == "approved" and entry["kind"] == "approval_granted":
        return "the request was approved already"
    return None
