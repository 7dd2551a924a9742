"""The kinds of entry: who may make each, and how it changes the state. Nothing else changes it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from pydantic_core import to_json

from policy_service.rules import LATEST_RULES, entries
from policy_service.rules.approvals import opens_approval, purchase_digest
from policy_service.rules.brakes import is_strike
from policy_service.rules.state import SHARED, AccountState, Approval, Credential, Key, SharedPolicy
from policy_service.rules.tokens import Asset, asset_id
from policy_service.rules.totals import (
    Posting,
    denial_scope,
    domain_count_scope,
    model_scope,
    repeat_scope,
    request_scope,
    strike_scope,
)
from policy_service.rules.windows import DAY_S
from spendgate.canonical import read_micros

Change = TypeVar("Change", bound=Callable[[AccountState, Any], Sequence[Posting] | None])


class Kind(NamedTuple):
    makers: Mapping[str, int]
    """Each role that may make it, and the version of the rules from which it may."""
    routine: bool
    """Whether it changes at most totals, approvals and outcomes, and so no run's orders."""
    change: Callable[[AccountState, Any], Sequence[Posting] | None]
    """It changes the records, and returns what to post to the totals."""

    def may_be_made_by(self, role: str, rules_version: int) -> bool:
        return role in self.makers and self.makers[role] <= rules_version


KINDS: dict[str, Kind] = {}


def apply(state: AccountState, entry: entries.Entry) -> Sequence[Posting]:
    """Returns what the entry posted to the totals."""
    seq, iat_s, before_s = entry["seq"], entry["iat"], state.time_s
    if entry["kind"] == "clock_adjusted":
        state.clock = state.clock.adjusted(entry["offset_s"], iat_s + entry["offset_s"])
    if seq != state.size or iat_s + state.clock.offset_s < before_s:
        raise ValueError(f"entry {seq} at {iat_s} does not follow {state.size} at {state.iat_s}")
    state.size, state.iat_s, kind = seq + 1, iat_s, KINDS[entry["kind"]]
    if not kind.routine:
        state.control_seq = seq
    postings = kind.change(state, entry) or ()
    for posting in postings:
        state.totals.post(*posting)
    return postings


def _kind(name: str, *, routine: bool = False, **makers: int) -> Callable[[Change], Change]:
    def declare(change: Change) -> Change:
        KINDS[name] = Kind(makers, routine, change)
        return change

    return declare


@_kind("decision", routine=True, agent=1)
def _decide(state: AccountState, entry: entries.Decision) -> list[Posting]:
    credential, at_s = state.credentials[entry["credential_id"]], state.time_s
    rules, amount, currency = credential.rules, entry["amount"], entry["currency"]
    if entry["decision"] == "deny":
        counted = [denial_scope(credential.id)]
        if rules and rules.denial_brake and is_strike(entry):
            counted.append(strike_scope(credential.id, credential.unfrozen_seq))
        if opens_approval(entry):
            counted.append(request_scope(credential.id))
            digest, end_s = purchase_digest(entry), _approval_end_s(state, credential.id)
            request = Approval(digest, credential.id, entry["seq"], "pending", end_s)
            state.approvals.add(digest, request)
        return [(at_s, 0, 1, tuple(counted))]

    if amount is None or currency is None:
        raise ValueError("an allow must have a value")
    if "approval_id" in entry:
        state.approvals.edit(purchase_digest(entry)).status = "used"
    scopes = _spend_scopes(state, credential.id, currency, entry["domain"])
    postings: list[Posting] = [(at_s, read_micros(amount), 1, scopes)]
    counted = [repeat_scope(entry)] if rules and rules.repeat_brake else []
    if state.rules_version >= 2:
        for spender, by_domain in ((credential.id, scopes[1]), (currency, scopes[3])):
            if state.totals[by_domain].is_empty:
                counted.append(domain_count_scope(spender))
    if counted:
        postings.append((at_s, 0, 1, tuple(counted)))
    return postings


def _spend_scopes(
    state: AccountState, credential_id: str, currency: str, domain: str
) -> tuple[str, str, str, str]:
    # All four, whatever the policy says, so that a later limit sees earlier spend.
    own, shared = state.domain_scope(credential_id, domain), state.domain_scope(currency, domain)
    return credential_id, own, currency, shared


@_kind("spend_released", owner=1)
def _release(state: AccountState, entry: entries.SpendReleased) -> list[Posting]:
    micros, of = read_micros(entry["amount"]), entry["of"]
    state.outcomes.add(of, state.outcomes.of(of)._replace(released_micros=micros))
    whole = micros == read_micros(entry["allowed_amount"])
    scopes = _spend_scopes(state, entry["credential_id"], entry["currency"], entry["domain"])
    return [(entry["allowed_at"], -micros, -int(whole), scopes)]


@_kind("settlement_reported", routine=True, agent=1)
def _settle(state: AccountState, entry: entries.SettlementReported) -> None:
    earlier = state.outcomes.of(entry["of"])
    state.outcomes.add(
        entry["of"], earlier._replace(settled_seq=entry["seq"], paid=entry["success"])
    )


@_kind("lease_granted", routine=True, agent=1)
@_kind("model_cost_reported", routine=True, agent=2)
def _count_model_cost(
    state: AccountState, entry: entries.LeaseGranted | entries.ModelCostReported
) -> list[Posting]:
    scopes = (model_scope(entry["credential_id"]),)
    return [(state.time_s, read_micros(entry["amount"]), 1, scopes)]


@_kind("lease_closed", routine=True, agent=1)
def _close_lease(state: AccountState, entry: entries.LeaseClosed) -> list[Posting]:
    of, scopes = entry["of"], (model_scope(entry["credential_id"]),)
    unused = read_micros(entry["leased_amount"]) - read_micros(entry["used"])
    state.outcomes.add(of, state.outcomes.of(of)._replace(released_micros=max(0, unused)))
    if unused > 0:
        # Taking back rewrites every later mark, and no daily cap counts so old a lease.
        too_old = state.rules_version >= 2 and entry["leased_at"] < state.time_s - 2 * DAY_S
        return [] if too_old else [(entry["leased_at"], -unused, 0, scopes)]
    return [(state.time_s, -unused, 1, scopes)] if unused else []


@_kind("approval_granted", owner=1)
@_kind("approval_rejected", owner=1, operator=2)
def _answer(state: AccountState, entry: entries.ApprovalAnswered) -> None:
    approval = state.approvals.edit(entry["purchase"])
    approval.status = "approved" if entry["kind"] == "approval_granted" else "rejected"
    approval.expires_at_s = _approval_end_s(state, approval.credential_id)


def _approval_end_s(state: AccountState, credential_id: str) -> int:
    rules = state.credentials[credential_id].rules
    if rules is None:
        raise ValueError("only a credential with a policy has approvals")
    return state.time_s + rules.approval_ttl_s


@_kind("ledger_opened", operator=1)
def _open(state: AccountState, entry: entries.LedgerOpened) -> None:
    state.name, state.origin, state.public_key = entry["account"], entry["iss"], entry["public_key"]
    if "rules" in entry:
        _adopt_rules(state, entry)


@_kind("rules_adopted", gate=1)
def _adopt_rules(state: AccountState, entry: entries.RulesAdopted | entries.LedgerOpened) -> None:
    if not state.rules_version < entry["rules"] <= LATEST_RULES:
        raise ValueError(
            f"rules {entry['rules']} cannot follow rules {state.rules_version}; "
            f"this version knows them up to {LATEST_RULES}"
        )
    state.rules_version = entry["rules"]


@_kind("signing_key_rotated", operator=1)
@_kind("ledger_restored", operator=1)
def _hand_over(
    state: AccountState, entry: entries.SigningKeyRotated | entries.LedgerRestored
) -> None:
    state.origin, state.public_key = entry["iss"], entry["public_key"]
    if entry["kind"] == "ledger_restored":
        state.restored_seq = entry["seq"]


@_kind("account_frozen", owner=1, responder=1, operator=2)
def _freeze_account(state: AccountState, entry: entries.AccountStop) -> None:
    state.frozen_seq = entry["seq"]


@_kind("account_unfrozen", owner=1)
def _unfreeze_account(state: AccountState, entry: entries.AccountStop) -> None:
    state.frozen_seq, state.unfrozen_seq = None, entry["seq"]


@_kind("credential_issued", owner=1)
def _issue_credential(state: AccountState, entry: entries.CredentialIssued) -> None:
    credential = Credential(entry["credential_id"], entry["name"], entry["seq"], entry["iat"])
    state.credentials.add(credential.id, credential)


@_kind("credential_frozen", owner=1, responder=1, agent=1, operator=1, gate=1)
def _freeze_credential(state: AccountState, entry: entries.CredentialStop) -> None:
    state.credentials.edit(entry["credential_id"]).frozen_seq = entry["seq"]


@_kind("credential_unfrozen", owner=1)
def _unfreeze_credential(state: AccountState, entry: entries.CredentialStop) -> None:
    credential = state.credentials.edit(entry["credential_id"])
    credential.frozen_seq, credential.unfrozen_seq = None, entry["seq"]


@_kind("credential_revoked", owner=1, operator=2)
def _revoke_credential(state: AccountState, entry: entries.CredentialStop) -> None:
    state.credentials.edit(entry["credential_id"]).revoked_seq = entry["seq"]


@_kind("policy_set", owner=1)
def _set_policy(state: AccountState, entry: entries.PolicySet) -> None:
    credential = state.credentials.edit(entry["credential_id"])
    credential.policy_version = entry["version"]
    credential.policy = to_json(entry["policy"]).decode()


@_kind("account_policy_set", owner=1)
def _set_account_policy(state: AccountState, entry: entries.AccountPolicySet) -> None:
    state.policy_version = entry["version"]
    state.policies.add(SHARED, SharedPolicy(SHARED, to_json(entry["policy"]).decode()))


@_kind("key_issued", owner=1, operator=1)
def _issue_key(state: AccountState, entry: entries.KeyIssued) -> None:
    credential_id = entry.get("credential_id")
    key = Key(entry["key_id"], entry["role"], credential_id, entry["seq"], entry["iat"])
    state.keys.add(key.id, key)
    if "replaces" in entry:
        state.keys.edit(entry["replaces"]).revoked_at_s = entry["iat"]


@_kind("key_revoked", owner=1, operator=1)
def _revoke_key(state: AccountState, entry: entries.KeyRevoked) -> None:
    state.keys.edit(entry["key_id"]).revoked_at_s = entry["iat"]


@_kind("asset_set", owner=1)
def _set_asset(state: AccountState, entry: entries.AssetSet) -> None:
    name = asset_id(entry["network"], entry["asset"])
    state.assets.add(name, Asset(name, entry["currency"], entry["decimals"], entry["testnet"]))


@_kind("asset_removed", owner=1)
def _remove_asset(state: AccountState, entry: entries.AssetRemoved) -> None:
    state.assets.edit(asset_id(entry["network"], entry["asset"])).removed = True


@_kind("alert_destination_added", owner=1)
@_kind("alert_destination_removed", owner=1)
def _count_destinations(state: AccountState, entry: entries.DestinationChanged) -> None:
    state.alert_destinations += 1 if entry["kind"] == "alert_destination_added" else -1


@_kind("run_paused", owner=1, responder=1, operator=2)
@_kind("run_stopped", owner=1, responder=1, operator=2)
@_kind("run_resumed", owner=1)
@_kind("clock_adjusted", gate=2)  # `apply` has set the clock, since the entry's date depends on it
@_kind("denials_counted", routine=True, gate=1)
@_kind("text_erased", routine=True, owner=1)
def _only_record(state: AccountState, entry: entries.Entry) -> None:
    """These change nothing that the rules read."""
