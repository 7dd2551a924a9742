"""The operations of whoever can read the gate's own folder."""

from policy_service.gate import keys
from policy_service.gate.access import CallerRole, Lane, new_id, reading, sequenced
from policy_service.gate.account import AccountView, AccountWriter
from policy_service.gate.refusals import Conflict
from policy_service.store import accounts
from spendgate.models import AccountSummary, IssuedKey, Page

_OPERATOR: tuple[CallerRole, ...] = ("operator",)


@sequenced(Lane.CONTROL, _OPERATOR)
def create_account(account: AccountWriter, name: str, owner_secret: str | None) -> IssuedKey:
    if account.state.size or accounts.head_named(account.tx, name) is not None:
        raise Conflict("name_taken", f"An account named {name!r} exists. Pick a new name.")
    account.append("ledger_opened", {"iss": new_id("spendgate/"), "account": name})
    return keys.issue(account, "owner", secret=owner_secret)


@sequenced(Lane.CONTROL, _OPERATOR)
def replace_owner_key(account: AccountWriter) -> IssuedKey:
    """Every owner key is revoked, since a lost one may be in somebody else's hands."""
    for key_id in accounts.live_owner_key_ids(account.tx, account.id):
        account.append("key_revoked", {"key_id": key_id})
    return keys.issue(account, "owner")


@reading(_OPERATOR)
def list_accounts(view: AccountView) -> Page[AccountSummary]:
    summaries = [
        AccountSummary(name=head.name, origin=head.origin, ledger_size=head.size)
        for head in accounts.heads(view.tx)
    ]
    return Page(items=summaries, next=None)
