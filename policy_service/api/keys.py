"""Routes for API keys."""

from policy_service.api.credentials import Paged
from policy_service.api.routing import OperationRouter, Through
from policy_service.gate import keys, sessions
from spendgate.models import ConsoleLink, IssuedKey, Key, KeyInput, Page

router = OperationRouter(prefix="/v1/keys", tags=["Keys"])


@router.operation("POST", "", keys.issue_key, 404, 409, status_code=201)
async def issue_key(door: Through, wanted: KeyInput) -> IssuedKey:
    """Make a key of any role. Its secret is shown once and stored hashed."""
    return await door.run(keys.issue_key, wanted)


@router.operation("GET", "", keys.list_keys)
async def list_keys(door: Through, query: Paged) -> Page[Key]:
    """Every key of the account, revoked ones included, oldest first."""
    return await door.run(keys.list_keys, query)


@router.operation("POST", "/{key_id}/rotate", keys.rotate_key, 409, status_code=201)
async def rotate_key(door: Through, key_id: str) -> IssuedKey:
    """Replace a key. The old one stops working at once; an agent keeps its policy and totals."""
    return await door.run(keys.rotate_key, key_id)


@router.operation("POST", "/{key_id}/revoke", keys.revoke_key, 409)
async def revoke_key(door: Through, key_id: str) -> Key:
    """End a key. The account's last owner key can only be rotated."""
    return await door.run(keys.revoke_key, key_id)


links = OperationRouter(prefix="/v1/console", tags=["Keys"])


@links.operation("POST", "/links", sessions.make_console_link, status_code=201)
async def make_console_link(door: Through) -> ConsoleLink:
    """A one-time link that signs a browser in to the console as the calling key."""
    return await door.run(sessions.make_console_link)
