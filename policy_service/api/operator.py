"""Routes for the commands on the gate's own machine, which hold the key in `serving.json`."""

from policy_service.api.routing import OperationRouter, Through
from policy_service.gate import operator
from spendgate.models import AccountInput, AccountSummary, IssuedKey, KeySet, Page

router = OperationRouter(prefix="/v1/operator", tags=["Operator"])


@router.operation("POST", "/accounts", operator.create_account, 409, status_code=201)
async def create_account(door: Through, wanted: AccountInput) -> IssuedKey:
    """Make an account, with its own ledger. Returns its first owner key."""
    return await door.gate.create_account(door.caller, wanted.name)


@router.operation("GET", "/accounts", operator.list_accounts)
async def list_accounts(door: Through) -> Page[AccountSummary]:
    """Every account on the gate."""
    return await door.run(operator.list_accounts)


@router.operation("POST", "/accounts/{name}/owner_key", operator.replace_owner_key, status_code=201)
async def replace_owner_key(door: Through, name: str) -> IssuedKey:
    """Revoke all of an account's owner keys, and issue a new one."""
    caller = await door.gate.on_account(door.caller, name)
    return await door.gate.run(caller, operator.replace_owner_key)


@router.operation("POST", "/signing_key/rotate", operator.hand_over_ledger)
async def rotate_signing_key(door: Through) -> KeySet:
    """Replace the signing key. The old one names the new in every ledger and in the key set."""
    return await door.gate.rotate_signing_key(door.caller)
