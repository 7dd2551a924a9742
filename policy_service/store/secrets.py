"""What the database knows of secrets: the hashes of API keys, and the public signing keys."""

from typing import NamedTuple

from sqlalchemy import bindparam, select

from policy_service.store import tables
from policy_service.store.transaction import Transaction, Values

_keys = tables.table_of(tables.KeyRow)
_secrets = tables.table_of(tables.SecretRow)
_signing_keys = tables.table_of(tables.SigningKeyRow)

_LIVE_KEY = select(_keys.c.account_id, _keys.c.id, _keys.c.role, _keys.c.credential_id).where(
    _secrets.c.sha256 == bindparam("sha256"),
    _keys.c.account_id == _secrets.c.account_id,
    _keys.c.id == _secrets.c.key_id,
    _keys.c.revoked_at_s.is_(None),
)


def add_secret(tx: Transaction, sha256: bytes, account_id: int, key_id: str) -> None:
    tx.insert(_secrets, [(sha256, account_id, key_id)])


def live_key(tx: Transaction, sha256: bytes) -> Values | None:
    """The account, id, role and credential of the unrevoked key with this hash."""
    return tx.row(_LIVE_KEY, sha256=sha256)


class PublishedKey(NamedTuple):
    number: int
    public_key: str
    handover: str | None


_SIGNING_KEYS = select(_signing_keys).order_by(_signing_keys.c.number)


def signing_keys(tx: Transaction) -> list[PublishedKey]:
    """Oldest first."""
    return [PublishedKey(*row) for row in tx.rows(_SIGNING_KEYS)]


def publish_key(tx: Transaction, public_key: str, handover: str | None = None) -> None:
    tx.insert(_signing_keys, [(len(signing_keys(tx)) + 1, public_key, handover)])
