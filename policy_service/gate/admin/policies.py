"""Setting and reading policies. Past versions are read from the ledger itself."""

from typing import Any

from policy_service.gate.access import (
    OWNER,
    READERS,
)
from policy_service.gate.account import AccountView, AccountWriter, moment, policy_of
from policy_service.gate.admin.stops import refuse_if_revoked
from policy_service.gate.operations import CredentialName, Effect, Lane, Subject, Tool
from policy_service.gate.paging import page_of
from policy_service.gate.refusals import Conflict, NotFound
from policy_service.policies.drafting import changed_policy, credential_draft
from policy_service.rules.entries import AccountPolicySet, PolicySet
from policy_service.rules.policy import ACCOUNT_POLICY, POLICY, AccountRules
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

EXAMPLE = {
    "currency": "USD",
    "per_tx_max_minor": 100,
    "daily_max_minor": 500,
    "allowed_domains": ["api.example.com"],
}
SHARED_EXAMPLE = {"currency": "USD", "daily_max": "50", "limits": [{"window": "month", "max": 500}]}

declare, declare_shared = Subject("Credentials"), Subject("Account policy")


@declare.write(
    Lane.CONTROL,
    OWNER,
    "PUT /v1/credentials/{id}/policy",
    errors=(409,),
    examples={
        "any_24_hours": EXAMPLE,
        "with_further_rules": {
            **EXAMPLE,
            "limits": [{"window": "1h", "max_count": 100, "per_domain": True}],
            "repeat_brake": {"count": 3, "window": "10m"},
            "approval_above": "0.50",
        },
        "calendar_day": {**EXAMPLE, "allowed_domains": ["*.example.com"], "timezone": "Asia/Tokyo"},
    },
)
def set_spend_policy(
    account: AccountWriter, credential_id: CredentialName, whole: PolicyInput
) -> PolicyVersion:
    """Replace the whole policy with a new version. No total is reset."""
    return _change(account, account.credential(credential_id), whole, whole=True)


@declare.write(
    Lane.CONTROL,
    OWNER,
    "PATCH /v1/credentials/{id}/policy",
    errors=(409,),
    examples={"raise_the_daily_cap": {"daily_max": "10", "expected_version": 1}},
    tool=Tool(
        "Set an agent's limits",
        Effect.REPLACES,
        """Change the fields of an agent's policy that you name; the others keep their values. A
        list is replaced whole, and null removes an optional field. A first policy needs
        currency, both caps and allowed_domains. What has been spent stays counted.""",
        name="set_spend_policy",
    ),
)
def change_spend_policy(
    account: AccountWriter, credential_id: CredentialName, change: PolicyChange
) -> PolicyVersion:
    """Make a new version that differs only in the named fields."""
    return _change(account, account.credential(credential_id), change, whole=False)


def _change(
    account: AccountWriter, credential: Credential, change: PolicyChange, *, whole: bool
) -> PolicyVersion:
    refuse_if_revoked(credential)
    _check_version(change, credential.policy_version)
    if not whole:
        _refuse_unknown_rules(credential.rules)
    return record(account, credential, credential_draft(policy_of(credential), change, whole=whole))


@declare.read(READERS)
def draft_policy(
    account: AccountView, credential_id: str | None, change: SharedChange
) -> AccountPolicy:
    """What a change would make of a credential's policy, or else of the account's."""
    if credential_id is None:
        return changed_policy(AccountPolicy, account.policy, change)
    return changed_policy(Policy, policy_of(account.credential(credential_id)), change)


def _refuse_unknown_rules(rules: AccountRules | None) -> None:
    if rules is not None and not rules.understood:
        message = (
            "The policy has a rule that this version does not know, which a change would drop."
        )
        raise Conflict("unknown_rule", f"{message} Upgrade, or replace the whole policy.")


def _check_version(change: SharedChange, current: int | None) -> None:
    if change.expected_version not in (None, current or 0):
        raise Conflict(
            "stale_version",
            f"expected_version is {change.expected_version}, but the policy is at version "
            f"{current or 0}. Read it again before changing it.",
        )


def record(account: AccountWriter, credential: Credential, policy: Policy) -> PolicyVersion:
    entry = PolicySet(
        **account.stamp(),
        kind="policy_set",
        credential_id=credential.id,
        version=(credential.policy_version or 0) + 1,
        # A field that the rules do not know is refused here, and never reaches the ledger.
        policy=POLICY.validate_python(policy.model_dump(mode="json", exclude_none=True)),
    )
    return _shown(account.append(entry))


@declare.read(READERS, "GET /v1/credentials/{id}/policy")
def get_spend_policy(account: AccountView, credential_id: CredentialName) -> PolicyVersion:
    """The policy in force."""
    credential = account.credential(credential_id)
    return _shown(version_entry(account, credential, credential.policy_version or 0))


@declare.read(READERS, "GET /v1/credentials/{id}/policy/versions/{version}")
def get_policy_version(
    account: AccountView, credential_id: CredentialName, version: int
) -> PolicyVersion:
    """One version of the policy, counted from 1."""
    return _shown(version_entry(account, account.credential(credential_id), version))


@declare.read(READERS, "GET /v1/credentials/{id}/policy/versions")
def list_policy_versions(
    account: AccountView, credential_id: CredentialName, query: PageQuery
) -> Page[PolicyVersion]:
    """Every version of the policy, oldest first."""
    found = _versions(
        account, account.credential(credential_id), query.cursor or 0, query.limit + 1
    )
    return page_of(found, query.limit, lambda entry: entry.seq, _shown)


@declare_shared.write(
    Lane.CONTROL,
    OWNER,
    "PUT /v1/account/policy",
    errors=(409,),
    examples={"a_shared_cap": SHARED_EXAMPLE},
)
def set_account_policy(account: AccountWriter, whole: AccountPolicyChange) -> AccountPolicyVersion:
    """Replace the whole policy with a new version. One with only a currency limits nothing."""
    return _change_shared(account, None, whole)


@declare_shared.write(
    Lane.CONTROL,
    OWNER,
    "PATCH /v1/account/policy",
    errors=(409,),
    examples={"a_shared_cap": SHARED_EXAMPLE},
    tool=Tool(
        "Set the account's limits",
        Effect.REPLACES,
        """Change the limits that all of the account's agents share. Fields that you do not name
        keep their values, and null removes one. A first policy needs a currency.""",
        name="set_account_policy",
    ),
)
def change_account_policy(
    account: AccountWriter, change: AccountPolicyChange
) -> AccountPolicyVersion:
    """Make a new version that differs only in the named fields."""
    _refuse_unknown_rules(account.state.rules)
    return _change_shared(account, account.policy, change)


def _change_shared(
    account: AccountWriter, base: AccountPolicy | None, change: AccountPolicyChange
) -> AccountPolicyVersion:
    _check_version(change, account.state.policy_version)
    policy = changed_policy(AccountPolicy, base, change)
    entry = AccountPolicySet(
        **account.stamp(),
        kind="account_policy_set",
        version=(account.state.policy_version or 0) + 1,
        policy=ACCOUNT_POLICY.validate_python(policy.model_dump(mode="json", exclude_none=True)),
    )
    return _shown_shared(account.append(entry))


@declare_shared.read(READERS, "GET /v1/account/policy", errors=(404,))
def get_account_policy(account: AccountView) -> AccountPolicyVersion:
    """The policy in force."""
    return _shown_shared(version_entry(account, None, account.state.policy_version or 0))


@declare_shared.read(READERS, "GET /v1/account/policy/versions/{version}")
def get_account_policy_version(account: AccountView, version: int) -> AccountPolicyVersion:
    """One version of the policy, counted from 1."""
    return _shown_shared(version_entry(account, None, version))


@declare_shared.read(READERS, "GET /v1/account/policy/versions")
def list_account_policy_versions(
    account: AccountView, query: PageQuery
) -> Page[AccountPolicyVersion]:
    """Every version of the policy, oldest first."""
    found = _versions(account, None, query.cursor or 0, query.limit + 1)
    return page_of(found, query.limit, lambda entry: entry.seq, _shown_shared)


def version_entry(
    account: AccountView, credential: Credential | None, version: int
) -> entries.StoredEntry:
    """The entry that set a version of a credential's policy, or else of the account's."""
    if (latest := (credential or account.state).policy_version) is None:
        if credential is None:
            raise NotFound("This account has no shared policy.")
        raise NotFound(f"{credential.name} has no policy yet, so it is denied everything.")
    if not 1 <= version <= latest:
        raise NotFound(f"This policy has versions 1 to {latest}.")
    return _versions(account, credential, 0, limit=1, skip=version - 1)[0]


def _versions(
    account: AccountView, credential: Credential | None, start_seq: int, limit: int, skip: int = 0
) -> list[entries.StoredEntry]:
    return account.entries_on(
        ["policy_set" if credential else "account_policy_set"],
        credential.id if credential else None,
        range(start_seq, account.state.size),
        limit=limit,
        skip=skip,
    )


def _shown(entry: entries.StoredEntry) -> PolicyVersion:
    return PolicyVersion(**_fields(entry))


def _shown_shared(entry: entries.StoredEntry) -> AccountPolicyVersion:
    return AccountPolicyVersion(**_fields(entry))


def _fields(entry: entries.StoredEntry) -> dict[str, Any]:
    claims = jws.unverified_claims(entry.jws)
    return {**claims, "created_at": moment(claims["iat"]), "created_by": claims["by"]}
