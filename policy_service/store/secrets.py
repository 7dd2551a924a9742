"""What the database knows of secrets: the hashes of API keys, and the public signing keys."""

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


_PUBLIC_KEYS = select(_signing_keys.c.public_key).order_by(_signing_keys.c.number)


def public_keys(tx: Transaction) -> list[str]:
    return [public_key for (public_key,) in tx.rows(_PUBLIC_KEYS)]


def add_public_key(tx: Transaction, public_key: str) -> None:
    tx.insert(_signing_keys, [(len(public_keys(tx)) + 1, public_key)])
