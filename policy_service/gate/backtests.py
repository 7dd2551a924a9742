"""Backtests at the gate, for histories short enough to replay beside decisions."""

from policy_service.audit.backtest import backtest
from policy_service.gate.access import READERS, reading
from policy_service.gate.account import AccountView
from policy_service.gate.refusals import Conflict
from policy_service.policies.drafting import changed_policy, credential_draft
from policy_service.store import entries
from spendgate.models import AccountBacktestInput, AccountPolicy, Backtest, BacktestInput

MOST_ENTRIES = 50_000


@reading(READERS)
def backtest_spend_policy(account: AccountView, id_or_name: str, wanted: BacktestInput) -> Backtest:
    credential = account.credential(id_or_name)
    draft = credential_draft(credential.policy, wanted.change, whole=False)
    # Only a shared policy lets one credential's spending bear on another's.
    only = credential.id if account.state.policy_version is None else None
    history = _history(account, only)
    return backtest(history, credential.id, draft, wanted.since, credential.policy_version)


@reading(READERS)
def backtest_account_policy(account: AccountView, wanted: AccountBacktestInput) -> Backtest:
    draft = changed_policy(AccountPolicy, account.state.policy, wanted.change)
    return backtest(
        _history(account, None), None, draft, wanted.since, account.state.policy_version
    )


def _history(account: AccountView, credential_id: str | None) -> list[str]:
    tx, size = account.tx, account.state.size
    if credential_id is None and size <= MOST_ENTRIES:
        return entries.tokens(tx, account.id, 0, size)
    if credential_id is not None and not entries.has_more_than(tx, credential_id, MOST_ENTRIES):
        return entries.bearing_on(tx, account.id, credential_id)
    raise Conflict(
        "too_much_history",
        f"The gate replays at most {MOST_ENTRIES:,} entries. "
        "`spendgate policy backtest` has no limit.",
    )
