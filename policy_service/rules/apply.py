"""How each ledger entry changes an account's state. Nothing else changes it."""

from typing import assert_never

from policy_service.rules import entries
from policy_service.rules.assets import Asset, asset_id
from policy_service.rules.policy import Rules
from policy_service.rules.state import AccountState, Credential, Key
from policy_service.rules.totals import denial_scope, spend_scope
from spendgate.models import Policy
from spendgate.money import read_micros


def apply(state: AccountState, entry: entries.Entry) -> None:
    seq, at_s = entry["seq"], entry["iat"]
    if seq != state.size or at_s < state.time_s:
        raise ValueError(f"entry {seq} at {at_s} does not follow {state.size} at {state.time_s}")
    state.size, state.time_s = seq + 1, at_s
    match entry["kind"]:
        case "decision":
            _count(state, entry)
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


def _count(state: AccountState, decision: entries.Decision) -> None:
    at_s, credential_id = decision["iat"], decision["credential_id"]
    if decision["decision"] == "deny":
        state.totals.edit(denial_scope(credential_id)).add(at_s, 0)
        return
    amount, currency = decision["amount"], decision["currency"]
    if amount is None or currency is None:
        raise ValueError("an allow must have a value")
    # Every scope is counted whatever the policy says, so that a later limit sees earlier spend.
    micros = read_micros(amount)
    for spender in (credential_id, currency):
        state.totals.edit(spend_scope(spender)).add(at_s, micros)
        state.totals.edit(spend_scope(spender, decision["domain"])).add(at_s, micros)
