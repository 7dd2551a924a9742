"""Issuing, listing, rotating and revoking API keys."""

from policy_service.gate.access import (
    OWNER,
    READERS,
    hash_secret,
    new_id,
    new_secret,
)
from policy_service.gate.account import AccountView, AccountWriter, moment
from policy_service.gate.admin.stops import refuse_if_revoked
from policy_service.gate.alerts.events import raise_alert
from policy_service.gate.operations import Lane, Subject
from policy_service.gate.paging import page_of
from policy_service.gate.refusals import Conflict
from policy_service.gate.service import forget_keys
from policy_service.rules import state
from policy_service.rules.entries import KeyIssued, KeyRevoked
from policy_service.store import accounts, secrets
from spendgate.errors import InvalidInput
from spendgate.models import IssuedKey, Key, KeyInput, Page, PageQuery, Role

declare = Subject("Keys")


@declare.write(
    Lane.CONTROL,
    OWNER,
    "POST /v1/keys",
    status=201,
    errors=(404, 409),
    examples={"responder": {"role": "responder", "label": "on-call phone"}},
)
def issue_key(account: AccountWriter, wanted: KeyInput) -> IssuedKey:
    """Make a key of any role. Its secret is shown once and stored hashed."""
    if (wanted.role == "agent") != (wanted.credential_id is not None):
        raise InvalidInput(("credential_id", "is required for an agent's key, and for no other"))
    credential_id = None
    if wanted.credential_id is not None:
        credential = account.credential(wanted.credential_id)
        refuse_if_revoked(credential)
        credential_id = credential.id
    return issue(account, wanted.role, credential_id=credential_id, label=wanted.label)


@declare.write(
    Lane.CONTROL,
    OWNER,
    "POST /v1/keys/{key_id}/rotate",
    status=201,
    then=forget_keys,
    errors=(409,),
)
def rotate_key(account: AccountWriter, key_id: str) -> IssuedKey:
    """Replace a key. The old one stops working at once; an agent keeps its policy and totals."""
    old = account.key(key_id)
    if old.revoked_at_s is not None:
        raise Conflict("key_revoked", f"{key_id} is revoked. Issue a new key instead.")
    if old.credential_id is not None:
        refuse_if_revoked(account.state.credentials[old.credential_id])
    return replace(account, old)


def replace(account: AccountWriter, old: state.Key) -> IssuedKey:
    label = account.entry(old.issued_seq).memo
    return issue(account, old.role, credential_id=old.credential_id, label=label, replaces=old.id)


@declare.write(Lane.STOP, OWNER, "POST /v1/keys/{key_id}/revoke", then=forget_keys, errors=(409,))
def revoke_key(account: AccountWriter, key_id: str) -> Key:
    """End a key. The account's last owner key can only be rotated."""
    key = account.key(key_id)
    if key.revoked_at_s is None:
        if key.role == "owner" and accounts.live_owner_key_ids(account.tx, account.id) == [key.id]:
            raise Conflict("last_owner_key", "This is the last owner key. Rotate it instead.")
        account.append(KeyRevoked(**account.stamp(), kind="key_revoked", key_id=key.id))
        data = {"key_id": key.id, "role": key.role, "by": account.caller.key_id}
        raise_alert(account, "key.revoked", f"The {key.role} key {key.id} is revoked.", data)
    return _shown(account, key)


@declare.read(READERS, "GET /v1/keys")
def list_keys(account: AccountView, query: PageQuery, of_agents: bool = True) -> Page[Key]:
    """Every key of the account, revoked ones included, oldest first."""
    start, limit = query.cursor or 0, query.limit + 1
    found = accounts.keys(account.tx, account.id, start, limit, of_agents=of_agents)
    return page_of(found, query.limit, lambda key: key.issued_seq, lambda key: _shown(account, key))


@declare.read(READERS)
def list_agent_keys(account: AccountView, id_or_name: str) -> list[Key]:
    """The credential's keys that are not revoked."""
    found = accounts.live_keys_of(account.tx, account.id, account.credential(id_or_name).id)
    return [_shown(account, key) for key in found]


def issue(
    account: AccountWriter,
    role: Role,
    *,
    credential_id: str | None = None,
    label: str | None = None,
    replaces: str | None = None,
    secret: str | None = None,
) -> IssuedKey:
    key_id, secret = new_id("key_"), secret or new_secret(role)
    entry = KeyIssued(**account.stamp(), kind="key_issued", key_id=key_id, role=role)  # type: ignore[typeddict-item]
    if credential_id is not None:
        entry["credential_id"] = credential_id
    if replaces is not None:
        entry["replaces"] = replaces
    account.append(entry, memo=label)
    secrets.add_secret(account.tx, hash_secret(secret), account.id, key_id)
    return IssuedKey(**dict(_shown(account, account.state.keys[key_id])), key=secret)


def _shown(account: AccountView, key: state.Key) -> Key:
    return Key(
        key_id=key.id,
        role=key.role,
        credential_id=key.credential_id,
        label=account.private(account.entry(key.issued_seq).memo),
        created_at=moment(key.issued_at_s),
        revoked_at=None if key.revoked_at_s is None else moment(key.revoked_at_s),
    )
