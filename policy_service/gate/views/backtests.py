"""Backtests at the gate, for histories short enough to replay beside decisions."""

from policy_service.audit.backtest import backtest
from policy_service.gate.access import (
    READERS,
)
from policy_service.gate.account import AccountView, policy_of
from policy_service.gate.admin.policies import SHARED_EXAMPLE
from policy_service.gate.operations import CredentialName, Subject, Tool
from policy_service.gate.refusals import Conflict
from policy_service.policies.drafting import changed_policy, credential_draft
from policy_service.store import entries
from spendgate.models import AccountBacktestInput, AccountPolicy, Backtest, BacktestInput

MOST_ENTRIES = 50_000

_BEARING_ON_EVERY_CREDENTIAL = (
    "ledger_opened",
    "ledger_restored",
    "rules_adopted",
    "clock_adjusted",
    "account_frozen",
    "account_unfrozen",
)

declare = Subject("Backtests")


@declare.read(
    READERS,
    "POST /v1/credentials/{id}/policy/backtest",
    errors=(409,),
    examples={"a_lower_cap": {"change": {"daily_max": "2"}}},
    tool=Tool(
        "Try a policy on history",
        description="""Which of an agent's past decisions a change to its policy would have
        changed, and the money involved. Nothing is saved.""",
    ),
)
def backtest_spend_policy(
    account: AccountView, credential_id: CredentialName, wanted: BacktestInput
) -> Backtest:
    """Which past decisions a change to the policy would have changed. It records nothing."""
    credential = account.credential(credential_id)
    draft = credential_draft(policy_of(credential), wanted.change, whole=False)
    # Only a shared policy lets one credential's spending bear on another's.
    only = credential.id if account.state.policy_version is None else None
    history = _history(account, only)
    return backtest(history, credential.id, draft, wanted.since, credential.policy_version)


@declare.read(
    READERS,
    "POST /v1/account/policy/backtest",
    errors=(409,),
    examples={"a_shared_cap": {"change": SHARED_EXAMPLE}},
)
def backtest_account_policy(account: AccountView, wanted: AccountBacktestInput) -> Backtest:
    """Which past decisions a change to the policy would have changed. It records nothing."""
    draft = changed_policy(AccountPolicy, account.policy, wanted.change)
    return backtest(
        _history(account, None), None, draft, wanted.since, account.state.policy_version
    )


def _history(account: AccountView, credential_id: str | None) -> list[str]:
    tx, size = account.tx, account.state.size
    if credential_id is None and size <= MOST_ENTRIES:
        return entries.tokens(tx, account.id, 0, size)
    if credential_id is not None:
        size = account.saved_size()
        if not entries.has_more_than(tx, credential_id, MOST_ENTRIES):
            return entries.bearing_on(
                tx, account.id, credential_id, _BEARING_ON_EVERY_CREDENTIAL, size
            )
    raise Conflict(
        "too_much_history",
        f"The gate replays at most {MOST_ENTRIES:,} entries. "
        "`spendgate policy backtest` has no limit.",
    )
