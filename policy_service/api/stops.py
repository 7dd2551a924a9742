"""Routes for the emergency stop."""

from typing import Annotated

from fastapi import Depends

from policy_service.api.credentials import CredentialPath
from policy_service.api.routing import OperationRouter, Through
from policy_service.gate import stops
from spendgate.models import Account, StopInput, StopReply

router = OperationRouter(prefix="/v1", tags=["Stops"])


async def _reason(body: StopInput | None = None) -> str | None:
    return None if body is None else body.reason


Reason = Annotated[str | None, Depends(_reason)]


@router.operation("GET", "/account", stops.get_account)
async def get_account(door: Through) -> Account:
    """The account's state, and the size and time of its ledger."""
    return await door.run(stops.get_account)


@router.operation("POST", "/account/freeze", stops.freeze_account)
async def freeze_account(door: Through, reason: Reason) -> StopReply:
    """Once this has returned, no later request of any of the account's agents is allowed."""
    return await door.gate.stop(door.caller, stops.freeze_account, reason)


@router.operation("POST", "/account/unfreeze", stops.unfreeze_account)
async def unfreeze_account(door: Through, reason: Reason) -> StopReply:
    """Lift the account's freeze. Credentials that were frozen one by one stay so."""
    return await door.run(stops.unfreeze_account, reason)


@router.operation("POST", "/credentials/{id}/freeze", stops.freeze_agent)
async def freeze_agent(door: Through, credential: CredentialPath, reason: Reason) -> StopReply:
    """Stop one credential. An agent may freeze its own."""
    return await door.gate.stop(door.caller, stops.freeze_agent, credential, reason)


@router.operation("POST", "/credentials/{id}/unfreeze", stops.unfreeze_agent, 409)
async def unfreeze_agent(door: Through, credential: CredentialPath, reason: Reason) -> StopReply:
    """Lift one credential's freeze."""
    return await door.run(stops.unfreeze_agent, credential, reason)


@router.operation("POST", "/credentials/{id}/revoke", stops.revoke_agent)
async def revoke_agent(door: Through, credential: CredentialPath, reason: Reason) -> StopReply:
    """Stop one credential for ever. Its keys still get signed denies."""
    return await door.gate.stop(door.caller, stops.revoke_agent, credential, reason)
