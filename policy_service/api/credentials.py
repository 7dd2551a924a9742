"""Routes for credentials and their policies."""

from typing import Annotated

from fastapi import Path, Query

from policy_service.api.routing import OperationRouter, Through
from policy_service.gate import backtests, credentials, policies
from spendgate.models import (
    Backtest,
    BacktestInput,
    Credential,
    CredentialInput,
    IssuedCredential,
    Page,
    PageQuery,
    PolicyChange,
    PolicyInput,
    PolicyVersion,
)

CredentialPath = Annotated[
    str, Path(alias="id", description="The credential's id or name.", examples=["shopper"])
]
Paged = Annotated[PageQuery, Query()]

router = OperationRouter(prefix="/v1/credentials", tags=["Credentials"])


@router.operation("POST", "", credentials.issue_agent_credential, 409, status_code=201)
async def issue_agent_credential(door: Through, wanted: CredentialInput) -> IssuedCredential:
    """Make a credential and its first key. Until it has a policy, it is denied everything."""
    return await door.run(credentials.issue_agent_credential, wanted)


@router.operation("GET", "", credentials.list_credentials)
async def list_credentials(door: Through, query: Paged) -> Page[Credential]:
    """The account's credentials, oldest first, each with its budget."""
    return await door.run(credentials.list_credentials, query)


@router.operation("GET", "/{id}", credentials.get_credential)
async def get_credential(door: Through, credential: CredentialPath) -> Credential:
    """One credential, with its budget."""
    return await door.run(credentials.get_credential, credential)


@router.operation("PUT", "/{id}/policy", policies.set_spend_policy, 409)
async def set_spend_policy(
    door: Through, credential: CredentialPath, policy: PolicyInput
) -> PolicyVersion:
    """Replace the whole policy with a new version. No total is reset."""
    return await door.run(policies.set_spend_policy, credential, policy)


@router.operation("PATCH", "/{id}/policy", policies.change_spend_policy, 409)
async def change_spend_policy(
    door: Through, credential: CredentialPath, change: PolicyChange
) -> PolicyVersion:
    """Make a new version that differs only in the named fields."""
    return await door.run(policies.change_spend_policy, credential, change)


@router.operation("GET", "/{id}/policy", policies.get_spend_policy)
async def get_spend_policy(door: Through, credential: CredentialPath) -> PolicyVersion:
    """The policy in force."""
    return await door.run(policies.get_spend_policy, credential, None)


@router.operation("GET", "/{id}/policy/versions", policies.list_policy_versions)
async def list_policy_versions(
    door: Through, credential: CredentialPath, query: Paged
) -> Page[PolicyVersion]:
    """Every version of the policy, oldest first."""
    return await door.run(policies.list_policy_versions, credential, query)


@router.operation("GET", "/{id}/policy/versions/{version}", policies.get_spend_policy)
async def get_policy_version(
    door: Through, credential: CredentialPath, version: int
) -> PolicyVersion:
    """One version of the policy, counted from 1."""
    return await door.run(policies.get_spend_policy, credential, version)


@router.operation("POST", "/{id}/policy/backtest", backtests.backtest_spend_policy, 409)
async def backtest_spend_policy(
    door: Through, credential: CredentialPath, draft: BacktestInput
) -> Backtest:
    """Which past decisions a change to the policy would have changed. It records nothing."""
    return await door.run(backtests.backtest_spend_policy, credential, draft)
