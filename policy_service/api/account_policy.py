"""Routes for the policy that all of an account's credentials share."""

from policy_service.api.credentials import Paged
from policy_service.api.routing import OperationRouter, Through
from policy_service.gate import backtests, policies
from spendgate.models import (
    AccountBacktestInput,
    AccountPolicyChange,
    AccountPolicyVersion,
    Backtest,
    Page,
)

router = OperationRouter(prefix="/v1/account/policy", tags=["Account policy"])


@router.operation("PUT", "", policies.set_account_policy, 409)
async def set_account_policy(door: Through, policy: AccountPolicyChange) -> AccountPolicyVersion:
    """Replace the whole policy with a new version. One with only a currency limits nothing."""
    return await door.run(policies.set_account_policy, policy)


@router.operation("PATCH", "", policies.change_account_policy, 409)
async def change_account_policy(door: Through, change: AccountPolicyChange) -> AccountPolicyVersion:
    """Make a new version that differs only in the named fields."""
    return await door.run(policies.change_account_policy, change)


@router.operation("GET", "", policies.get_account_policy, 404)
async def get_account_policy(door: Through) -> AccountPolicyVersion:
    """The policy in force."""
    return await door.run(policies.get_account_policy, None)


@router.operation("GET", "/versions", policies.list_account_policy_versions)
async def list_account_policy_versions(door: Through, query: Paged) -> Page[AccountPolicyVersion]:
    """Every version of the policy, oldest first."""
    return await door.run(policies.list_account_policy_versions, query)


@router.operation("GET", "/versions/{version}", policies.get_account_policy)
async def get_account_policy_version(door: Through, version: int) -> AccountPolicyVersion:
    """One version of the policy, counted from 1."""
    return await door.run(policies.get_account_policy, version)


@router.operation("POST", "/backtest", backtests.backtest_account_policy, 409)
async def backtest_account_policy(door: Through, draft: AccountBacktestInput) -> Backtest:
    """Which past decisions a change to the policy would have changed. It records nothing."""
    return await door.run(backtests.backtest_account_policy, draft)
