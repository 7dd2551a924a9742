"""Setting and reading policies. Past versions are read from the ledger itself."""

from typing import Any

from policy_service.gate.access import OWNER, READERS, Lane, reading, sequenced
from policy_service.gate.account import AccountView, AccountWriter, moment
from policy_service.gate.paging import page_of
from policy_service.gate.refusals import Conflict, NotFound
from policy_service.gate.stops import refuse_if_revoked
from policy_service.policies.drafting import changed_policy, credential_draft
from policy_service.rules.state import Credential
from policy_service.store import entries
from spendgate import jws
from spendgate.models import (
    AccountPolicy,
    AccountPolicyChange,
    AccountPolicyVersion,
    Page,
    PageQuery,
    Policy,
    PolicyChange,
    PolicyInput,
    PolicyVersion,
)
from spendgate.models.policy import SharedChange


@sequenced(Lane.CONTROL, OWNER)
def set_spend_policy(account: AccountWriter, id_or_name: str, whole: PolicyInput) -> PolicyVersion:
    return _change(account, account.credential(id_or_name), whole, whole=True)


@sequenced(Lane.CONTROL, OWNER)
def change_spend_policy(
    account: AccountWriter, id_or_name: str, change: PolicyChange
) -> PolicyVersion:
    return _change(account, account.credential(id_or_name), change, whole=False)


def _change(
    account: AccountWriter, credential: Credential, change: PolicyChange, *, whole: bool
) -> PolicyVersion:
    refuse_if_revoked(credential)
    _check_version(change, credential.policy_version)
    return record(account, credential, credential_draft(credential.policy, change, whole=whole))


@reading(READERS)
def draft_policy(
    account: AccountView, id_or_name: str | None, change: SharedChange
) -> AccountPolicy:
    """What a change would make of a credential's policy, or else of the account's."""
    if id_or_name is None:
        return changed_policy(AccountPolicy, account.state.policy, change)
    return changed_policy(Policy, account.credential(id_or_name).policy, change)


def _check_version(change: SharedChange, current: int | None) -> None:
    if change.expected_version not in (None, current or 0):
        raise Conflict(
            "stale_version",
            f"expected_version is {change.expected_version}, but the policy is at version "
            f"{current or 0}. Read it again before changing it.",
        )


def record(account: AccountWriter, credential: Credential, policy: Policy) -> PolicyVersion:
    claims = {
        "credential_id": credential.id,
        "version": (credential.policy_version or 0) + 1,
        "policy": policy.model_dump(mode="json", exclude_none=True),
    }
    return _shown(account.append("policy_set", claims))


@reading(READERS)
def get_spend_policy(account: AccountView, id_or_name: str, version: int | None) -> PolicyVersion:
    credential = account.credential(id_or_name)
    if credential.policy_version is None:
        raise NotFound(f"{credential.name} has no policy yet, so it is denied everything.")
    return _shown(version_entry(account, credential, version))


@reading(READERS)
def list_policy_versions(
    account: AccountView, id_or_name: str, query: PageQuery
) -> Page[PolicyVersion]:
    found = _versions(account, account.credential(id_or_name), query.cursor or 0, query.limit + 1)
    return page_of(found, query.limit, lambda entry: entry.seq, _shown)


@sequenced(Lane.CONTROL, OWNER)
def set_account_policy(account: AccountWriter, whole: AccountPolicyChange) -> AccountPolicyVersion:
    return _change_shared(account, None, whole)


@sequenced(Lane.CONTROL, OWNER)
def change_account_policy(
    account: AccountWriter, change: AccountPolicyChange
) -> AccountPolicyVersion:
    return _change_shared(account, account.state.policy, change)


def _change_shared(
    account: AccountWriter, base: AccountPolicy | None, change: AccountPolicyChange
) -> AccountPolicyVersion:
    _check_version(change, account.state.policy_version)
    policy = changed_policy(AccountPolicy, base, change)
    claims = {
        "version": (account.state.policy_version or 0) + 1,
        "policy": policy.model_dump(mode="json", exclude_none=True),
    }
    return _shown_shared(account.append("account_policy_set", claims))


@reading(READERS)
def get_account_policy(account: AccountView, version: int | None) -> AccountPolicyVersion:
    if account.state.policy_version is None:
        raise NotFound("This account has no shared policy.")
    return _shown_shared(version_entry(account, None, version))


@reading(READERS)
def list_account_policy_versions(
    account: AccountView, query: PageQuery
) -> Page[AccountPolicyVersion]:
    found = _versions(account, None, query.cursor or 0, query.limit + 1)
    return page_of(found, query.limit, lambda entry: entry.seq, _shown_shared)


def version_entry(
    account: AccountView, credential: Credential | None, version: int | None
) -> entries.StoredEntry:
    """Of a credential's policy or else the account's; by default, the version in force."""
    latest = (credential or account.state).policy_version or 0
    if version is not None and not 1 <= version <= latest:
        raise NotFound(f"This policy has versions 1 to {latest}.")
    return _versions(account, credential, 0, limit=1, skip=(version or latest) - 1)[0]


def _versions(
    account: AccountView, credential: Credential | None, start_seq: int, limit: int, skip: int = 0
) -> list[entries.StoredEntry]:
    return entries.on_topics(
        account.tx,
        account.id,
        ["policy_set" if credential else "account_policy_set"],
        credential_id=credential.id if credential else None,
        seqs=range(start_seq, account.state.size),
        limit=limit,
        skip=skip,
    )


def _shown(entry: entries.StoredEntry) -> PolicyVersion:
    return PolicyVersion(**_fields(entry))


def _shown_shared(entry: entries.StoredEntry) -> AccountPolicyVersion:
    return AccountPolicyVersion(**_fields(entry))


def _fields(entry: entries.StoredEntry) -> dict[str, Any]:
    claims = jws.unverified_claims(entry.jws)
    return {**claims, "created_at": moment(entry.at_s), "created_by": claims["by"]}
