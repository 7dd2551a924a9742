"""Setting and reading policies. Past versions are read from the ledger itself."""

from policy_service.gate.access import OWNER, READERS, Lane, reading, sequenced
from policy_service.gate.account import AccountView, AccountWriter, moment
from policy_service.gate.paging import page_of
from policy_service.gate.refusals import Conflict, NotFound
from policy_service.gate.stops import refuse_if_revoked
from policy_service.rules.policy import changed_policy
from policy_service.rules.state import Credential
from policy_service.store import entries
from spendgate import jws
from spendgate.errors import InvalidInput
from spendgate.models import Page, PageQuery, Policy, PolicyChange, PolicyInput, PolicyVersion


@sequenced(Lane.CONTROL, OWNER)
def set_spend_policy(account: AccountWriter, id_or_name: str, whole: PolicyInput) -> PolicyVersion:
    return _change(account, account.credential(id_or_name), None, whole)


@sequenced(Lane.CONTROL, OWNER)
def change_spend_policy(
    account: AccountWriter, id_or_name: str, change: PolicyChange
) -> PolicyVersion:
    credential = account.credential(id_or_name)
    base = None if credential.rules is None else credential.rules.policy
    return _change(account, credential, base, change)


def _change(
    account: AccountWriter, credential: Credential, base: Policy | None, change: PolicyChange
) -> PolicyVersion:
    refuse_if_revoked(credential)
    current_version = credential.policy_version or 0
    if change.expected_version not in (None, current_version):
        raise Conflict(
            "stale_version",
            f"expected_version is {change.expected_version}, but the policy is at version "
            f"{current_version}. Read it again before changing it.",
        )
    policy = changed_policy(base, change)
    if credential.rules is not None and policy.currency != credential.rules.currency:
        kept = credential.rules.currency
        raise InvalidInput(
            ("currency", f"must stay {kept}; another currency needs a new credential")
        )
    return record(account, credential, policy)


def record(account: AccountWriter, credential: Credential, policy: Policy) -> PolicyVersion:
    claims = {
        "credential_id": credential.id,
        "version": (credential.policy_version or 0) + 1,
        "policy": policy.model_dump(exclude_none=True),
    }
    return _shown(account.append("policy_set", claims))


@reading(READERS)
def get_spend_policy(account: AccountView, id_or_name: str, version: int | None) -> PolicyVersion:
    credential = account.credential(id_or_name)
    latest = credential.policy_version
    if latest is None:
        raise NotFound(f"{credential.name} has no policy yet, so it is denied everything.")
    if version is not None and not 1 <= version <= latest:
        raise NotFound(f"{credential.name} has policy versions 1 to {latest}.")
    return _shown(_versions(account, credential, 0, limit=1, skip=(version or latest) - 1)[0])


@reading(READERS)
def list_policy_versions(
    account: AccountView, id_or_name: str, query: PageQuery
) -> Page[PolicyVersion]:
    found = _versions(account, account.credential(id_or_name), query.cursor or 0, query.limit + 1)
    return page_of(found, query.limit, lambda entry: entry.seq, _shown)


def _versions(
    account: AccountView, credential: Credential, start_seq: int, limit: int, skip: int = 0
) -> list[entries.StoredEntry]:
    return entries.on_topics(
        account.tx,
        account.id,
        ["policy_set"],
        credential_id=credential.id,
        seqs=range(start_seq, account.state.size),
        limit=limit,
        skip=skip,
    )


def _shown(entry: entries.StoredEntry) -> PolicyVersion:
    claims = jws.unverified_claims(entry.jws)
    return PolicyVersion(
        credential_id=claims["credential_id"],
        version=claims["version"],
        policy=claims["policy"],
        created_at=moment(entry.at_s),
        created_by=claims["by"],
    )
