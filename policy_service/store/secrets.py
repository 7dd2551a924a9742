"""What the database knows of secrets: the hashes of API keys, and the public signing keys."""

from collections.abc import Collection
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Select, bindparam, select

from policy_service.store import tables
from policy_service.store.transaction import Transaction, Values, among, padded

_accounts = tables.table_of(tables.AccountRow)
_keys = tables.table_of(tables.KeyRow)
_secrets = tables.table_of(tables.SecretRow)
_signing_keys = tables.table_of(tables.SigningKeyRow)


@cache
def _live_keys_query(length: int) -> Select[Any]:
    columns = _secrets.c.sha256, _keys.c.account_id, _keys.c.id, _keys.c.role, _keys.c.credential_id
    return select(*columns).where(
        among(_secrets.c.sha256, length),
        _keys.c.account_id == _secrets.c.account_id,
        _keys.c.id == _secrets.c.key_id,
        _keys.c.revoked_at_s.is_(None),
    )


def add_secret(tx: Transaction, sha256: bytes, account_id: int, key_id: str) -> None:
    tx.insert(_secrets, [(sha256, account_id, key_id)])


def live_keys(tx: Transaction, hashes: Collection[bytes]) -> dict[bytes, Values]:
    """The account, id, role and credential of each unrevoked key that has one of these hashes."""
    values = padded(hashes)
    return {row[0]: row[1:] for row in tx.rows(_live_keys_query(len(values)), **values)}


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


_OTHER_SIGNER = (
    select(_accounts.c.account_id).where(_accounts.c.public_key != bindparam("key")).limit(1)
)


def handover_unfinished(tx: Transaction) -> bool:
    """Whether some ledger is still signed by a key older than the last."""
    return tx.row(_OTHER_SIGNER, key=signing_keys(tx)[-1].public_key) is not None
