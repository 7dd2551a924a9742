"""The operations of whoever can read the gate's own folder."""

from secrets import randbits

from policy_service.gate.access import (
    LOCAL_OPERATOR,
    new_id,
)
from policy_service.gate.account import AccountView, AccountWriter
from policy_service.gate.admin import keys
from policy_service.gate.operations import (
    Lane,
    Subject,
)
from policy_service.gate.refusals import Conflict
from policy_service.gate.service import Context, forget_keys
from policy_service.rules import LATEST_RULES
from policy_service.rules.entries import (
    KeyRevoked,
    LedgerOpened,
)
from policy_service.store import accounts, secrets
from spendgate.models import AccountInput, AccountSummary, IssuedKey, Page

declare = Subject("Operator")


@declare.compose(
    Lane.CONTROL,
    LOCAL_OPERATOR,
    "POST /v1/operator/accounts",
    status=201,
    errors=(409,),
    examples={"by_name": {"name": "research"}},
)
async def create_account(context: Context, wanted: AccountInput) -> IssuedKey:
    """Make an account, with its own ledger. Returns its first owner key."""
    founder = context.caller._replace(account_id=new_account_id())
    return await context.gate.run(founder, open_ledger, wanted.name, None)


@declare.write(Lane.CONTROL, LOCAL_OPERATOR)
def open_ledger(account: AccountWriter, name: str, owner_secret: str | None) -> IssuedKey:
    if account.state.size or accounts.head_named(account.tx, name) is not None:
        raise Conflict("name_taken", f"An account named {name!r} exists. Pick a new name.")
    entry = LedgerOpened(
        **account.stamp(origin=new_origin()),
        kind="ledger_opened",
        account=name,
        public_key=secrets.signing_keys(account.tx)[-1].public_key,
        rules=LATEST_RULES,
    )
    account.append(entry)
    return keys.issue(account, "owner", secret=owner_secret)


@declare.compose(
    Lane.CONTROL, LOCAL_OPERATOR, "POST /v1/operator/accounts/{name}/owner_key", status=201
)
async def replace_owner_key(context: Context, name: str) -> IssuedKey:
    """Revoke all of an account's owner keys, and issue a new one."""
    return await context.gate.run(await context.gate.operator_of(name), reset_owner_keys)


@declare.write(Lane.CONTROL, LOCAL_OPERATOR, then=forget_keys)
def reset_owner_keys(account: AccountWriter) -> IssuedKey:
    """Every owner key is revoked, since a lost one may be in somebody else's hands."""
    for key_id in accounts.live_owner_key_ids(account.tx, account.id):
        account.append(KeyRevoked(**account.stamp(), kind="key_revoked", key_id=key_id))
    return keys.issue(account, "owner")


def new_account_id() -> int:
    return 1 + randbits(47)  # 0 stands for the gate itself


def new_origin() -> str:
    return new_id("spendgate/")


@declare.read(LOCAL_OPERATOR, "GET /v1/operator/accounts")
def list_accounts(view: AccountView) -> Page[AccountSummary]:
    """Every account on the gate."""
    summaries = [
        AccountSummary(name=head.name, origin=head.origin, ledger_size=head.size)
        for head in accounts.heads(view.tx)
    ]
    return Page(items=summaries, next=None)
