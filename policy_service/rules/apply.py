"""How each ledger entry changes an account's state. Nothing else changes it."""

from collections.abc import Callable
from typing import assert_never

from policy_service.rules import entries
from policy_service.rules.approvals import purchase_digest
from policy_service.rules.assets import Asset, asset_id
from policy_service.rules.brakes import is_strike
from policy_service.rules.policy import AccountRules, Rules
from policy_service.rules.state import SHARED, AccountState, Approval, Credential, Key, SharedPolicy
from policy_service.rules.totals import (
    Series,
    denial_scope,
    model_scope,
    repeat_scope,
    request_scope,
    spend_scope,
    strike_scope,
)
from spendgate.models import AccountPolicy, Policy
from spendgate.money import read_micros

WITHOUT_EFFECT = ("settlement_reported", "denials_counted", "text_erased")
_ROUTINE = frozenset({"decision", "lease_granted", "lease_closed", *WITHOUT_EFFECT})


def apply(state: AccountState, entry: entries.Entry) -> None:
    seq, at_s = entry["seq"], entry["iat"]
    if seq != state.size or at_s < state.time_s:
        raise ValueError(f"entry {seq} at {at_s} does not follow {state.size} at {state.time_s}")
    state.size, state.time_s = seq + 1, at_s
    if entry["kind"] not in _ROUTINE:
        state.control_seq = seq
    match entry["kind"]:
        case "lease_granted" | "lease_closed":
            count_lease(entry, state.totals.edit)
        case "run_paused" | "run_resumed" | "run_stopped":
            pass
        case "decision":
            count(entry, state.credentials[entry["credential_id"]], state.totals.edit)
            if "approval_id" in entry:
                _follow_approval(state, entry)
        case "spend_released":
            take_back(entry, state.totals.edit)
        case "approval_granted" | "approval_rejected":
            approval = state.approvals.edit(entry["purchase"])
            approval.status = "approved" if entry["kind"] == "approval_granted" else "rejected"
            approval.expires_at_s = at_s + _approval_ttl_s(state, approval.credential_id)
        case "account_policy_set":
            state.policy_version = entry["version"]
            rules = AccountRules(AccountPolicy.model_validate(entry["policy"]))
            state.policies.add(SHARED, SharedPolicy(SHARED, rules))
        case "alert_destination_added":
            state.alert_destinations += 1
        case "alert_destination_removed":
            state.alert_destinations -= 1
        case "ledger_opened":
            state.name, state.origin = entry["account"], entry["iss"]
            state.public_key = entry["public_key"]
        case "signing_key_rotated" | "ledger_restored":
            state.origin, state.public_key = entry["iss"], entry["public_key"]
        case "account_frozen":
            state.frozen_seq = seq
        case "account_unfrozen":
            state.frozen_seq, state.unfrozen_seq = None, seq
        case "credential_issued":
            credential = Credential(entry["credential_id"], entry["name"], seq, at_s)
            state.credentials.add(credential.id, credential)
        case "credential_frozen":
            state.credentials.edit(entry["credential_id"]).frozen_seq = seq
        case "credential_unfrozen":
            credential = state.credentials.edit(entry["credential_id"])
            credential.frozen_seq, credential.unfrozen_seq = None, seq
        case "credential_revoked":
            state.credentials.edit(entry["credential_id"]).revoked_seq = seq
        case "policy_set":
            credential = state.credentials.edit(entry["credential_id"])
            credential.policy_version = entry["version"]
            credential.rules = Rules(Policy.model_validate(entry["policy"]))
        case "key_issued":
            key = Key(entry["key_id"], entry["role"], entry.get("credential_id"), seq, at_s)
            state.keys.add(key.id, key)
            if "replaces" in entry:
                state.keys.edit(entry["replaces"]).revoked_at_s = at_s
        case "key_revoked":
            state.keys.edit(entry["key_id"]).revoked_at_s = at_s
        case "asset_set":
            name = asset_id(entry["network"], entry["asset"])
            asset = Asset(name, entry["currency"], entry["decimals"], entry["testnet"])
            state.assets.add(name, asset)
        case "asset_removed":
            state.assets.edit(asset_id(entry["network"], entry["asset"])).removed = True
        case "settlement_reported" | "denials_counted" | "text_erased":
            pass
        case _:
            assert_never(entry["kind"])


def count(
    decision: entries.Decision, credential: Credential, series: Callable[[str], Series]
) -> None:
    """Add a decision to each series that it belongs in."""
    at_s, rules = decision["iat"], credential.rules
    if decision["decision"] == "deny":
        series(denial_scope(credential.id)).add(at_s, 0)
        if rules and rules.denial_brake and is_strike(decision):
            series(strike_scope(credential.id, credential.unfrozen_seq)).add(at_s, 0)
        if opens_approval(decision):
            series(request_scope(credential.id)).add(at_s, 0)
        return
    amount, currency = decision["amount"], decision["currency"]
    if amount is None or currency is None:
        raise ValueError("an allow must have a value")
    micros = read_micros(amount)
    for scope in _spend_scopes(credential.id, currency, decision["domain"]):
        series(scope).add(at_s, micros)
    if rules and rules.repeat_brake:
        series(repeat_scope(decision)).add(at_s, 0)


def take_back(release: entries.SpendReleased, series: Callable[[str], Series]) -> None:
    micros = read_micros(release["amount"])
    whole = micros == read_micros(release["allowed_amount"])
    for scope in _spend_scopes(release["credential_id"], release["currency"], release["domain"]):
        series(scope).take_back(release["allowed_at"], micros, events=int(whole))


def count_lease(
    entry: entries.LeaseGranted | entries.LeaseClosed, series: Callable[[str], Series]
) -> None:
    costs = series(model_scope(entry["credential_id"]))
    if entry["kind"] == "lease_granted":
        costs.add(entry["iat"], read_micros(entry["amount"]))
    elif (unused := read_micros(entry["leased_amount"]) - read_micros(entry["used"])) > 0:
        costs.take_back(entry["leased_at"], unused, events=0)
    elif unused:
        costs.add(entry["iat"], -unused)


def _spend_scopes(credential_id: str, currency: str, domain: str) -> tuple[str, ...]:
    # All four, whatever the policy says, so that a later limit sees earlier spend.
    return (
        credential_id,
        spend_scope(credential_id, domain),
        currency,
        spend_scope(currency, domain),
    )


def opens_approval(decision: entries.Decision) -> bool:
    return decision.get("approval_id", "").endswith(f"_{decision['seq']}")


def _follow_approval(state: AccountState, decision: entries.Decision) -> None:
    digest, credential_id = purchase_digest(decision), decision["credential_id"]
    if decision["decision"] == "allow":
        state.approvals.edit(digest).status = "used"
    elif opens_approval(decision):
        expires_at_s = decision["iat"] + _approval_ttl_s(state, credential_id)
        approval = Approval(digest, credential_id, decision["seq"], "pending", expires_at_s)
        state.approvals.add(digest, approval)


def _approval_ttl_s(state: AccountState, credential_id: str) -> int:
    rules = state.credentials[credential_id].rules
    if rules is None:
        raise ValueError("only a credential with a policy has approvals")
    return rules.approval_ttl_s
