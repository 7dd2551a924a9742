"""The tables. All but those of secrets, alerts and runs can be rebuilt from `entries`."""

from typing import Any

from sqlalchemy import BigInteger, Index, MetaData, Table, Text, text
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel

metadata = MetaData()

_BYTE_ORDERED: Any = Text().with_variant(Text(collation="C"), "postgresql")
_CLUSTERED = {"sqlite_with_rowid": False}


class Row(SQLModel, registry=registry(metadata=metadata)):
    """Our own registry, so that a host program's SQLModel tables stay apart from these."""


def _integer(*, primary_key: bool = False) -> Any:
    options = {"autoincrement": False} if primary_key else {}
    return Field(sa_type=BigInteger, primary_key=primary_key, sa_column_kwargs=options)


def _text(*, primary_key: bool = False) -> Any:
    return Field(sa_type=Text, primary_key=primary_key)


def _index_where(condition: str, name: str, *columns: str) -> Index:
    return Index(name, *columns, sqlite_where=text(condition), postgresql_where=text(condition))


class SigningKeyRow(Row, table=True):
    """The public half of each key that has signed entries. The last one is in use."""

    __tablename__ = "signing_keys"

    number: int = _integer(primary_key=True)
    public_key: str = _text()
    handover: str | None = _text()
    """The JWS in which the key before named this one."""


class AccountRow(Row, table=True):
    """An account and the head of its ledger. Locking this row puts its changes in order."""

    __tablename__ = "accounts"
    __table_args__ = (Index("accounts_by_name", "name", unique=True),)

    account_id: int = _integer(primary_key=True)
    name: str = _text()
    origin: str = _text()
    public_key: str = _text()
    size: int = _integer()
    iat_s: int = _integer()
    frozen_seq: int | None = _integer()
    unfrozen_seq: int = _integer()
    policy_version: int | None = _integer()
    alert_destinations: int = _integer()
    control_seq: int = _integer()
    rules_version: int = _integer()
    restored_seq: int = _integer()
    clock: str = _text()
    """JSON: the clock's steps back."""
    saved_size: int = _integer()
    """How many entries the marks and the two index tables surely cover."""


class EntryRow(Row, table=True):
    __tablename__ = "entries"
    __table_args__ = (
        Index("entries_by_topic", "account_id", "topic", "seq"),
        _index_where(
            "open_until_s IS NOT NULL", "entries_still_open", "account_id", "open_until_s"
        ),
    )

    account_id: int = _integer(primary_key=True)
    seq: int = _integer(primary_key=True)
    at_s: int = _integer()
    """In ledger time."""
    topic: str = _text()
    """A decision's outcome, or any other entry's kind."""
    credential_id: str | None = _text()
    retry_hash: int | None = _integer()
    """`hash_retry` of the credential and the idempotency key. Different keys may share one."""
    micros: int | None = _integer()
    """An allow's value, or a lease's."""
    open_until_s: int | None = _integer()
    """Until when an allow could be collected, unless it is reported settled."""
    settled_seq: int | None = _integer()
    """An allow's latest settlement report."""
    released_micros: int | None = _integer()
    """What an owner gave back of an allow, or what was left of a lease once it was closed."""
    remaining: str | None = _text()
    messages: str | None = _text()
    """A deny's reasons in words, one to a line."""
    path: str | None = _text()
    memo: str | None = _text()
    """A purchase's memo, a stop's reason or a key's label. It and `path` can be erased."""
    hashes: bytes
    """The Merkle subtrees that this leaf completes."""
    jws: str = _text()
    postings: str | None = _text()
    """JSON: what it posted to the totals, so that recovery needs no earlier state."""


class CredentialIndexRow(Row, table=True):
    """An index of the entries, in a table so that it can be written behind them."""

    __tablename__ = "credential_index"
    __table_args__ = _CLUSTERED

    credential_id: str = _text(primary_key=True)
    topic: str = _text(primary_key=True)
    seq: int = _integer(primary_key=True)


class RetryIndexRow(Row, table=True):
    """An index of the decisions by idempotency key, likewise."""

    __tablename__ = "retry_index"
    __table_args__ = _CLUSTERED

    retry_hash: int = _integer(primary_key=True)
    account_id: int = _integer(primary_key=True)
    seq: int = _integer(primary_key=True)


class CredentialRow(Row, table=True):
    __tablename__ = "credentials"
    __table_args__ = (
        Index("credentials_by_name", "account_id", "name", unique=True),
        Index("credentials_in_order", "account_id", "issued_seq"),
    )

    account_id: int = _integer(primary_key=True)
    id: str = _text(primary_key=True)
    name: str = _text()
    issued_seq: int = _integer()
    issued_at_s: int = _integer()
    policy_version: int | None = _integer()
    frozen_seq: int | None = _integer()
    unfrozen_seq: int = _integer()
    revoked_seq: int | None = _integer()
    policy: str | None = _text()


class KeyRow(Row, table=True):
    __tablename__ = "keys"
    __table_args__ = (Index("keys_in_order", "account_id", "issued_seq"),)

    account_id: int = _integer(primary_key=True)
    id: str = _text(primary_key=True)
    role: str = _text()
    credential_id: str | None = _text()
    issued_seq: int = _integer()
    issued_at_s: int = _integer()
    revoked_at_s: int | None = _integer()


class AssetRow(Row, table=True):
    __tablename__ = "assets"

    account_id: int = _integer(primary_key=True)
    id: str = _text(primary_key=True)
    currency: str = _text()
    decimals: int = _integer()
    testnet: bool
    removed: bool


class SharedPolicyRow(Row, table=True):
    __tablename__ = "shared_policies"

    account_id: int = _integer(primary_key=True)
    id: str = _text(primary_key=True)
    policy: str = _text()


class ApprovalRow(Row, table=True):
    __tablename__ = "approvals"
    __table_args__ = (
        Index("approvals_in_order", "account_id", "seq"),
        Index("approvals_by_status", "account_id", "status", "expires_at_s"),
    )

    account_id: int = _integer(primary_key=True)
    id: str = _text(primary_key=True)
    credential_id: str = _text()
    seq: int = _integer()
    status: str = _text()
    expires_at_s: int = _integer()


class DestinationRow(Row, table=True):
    """Where alerts go. The ledger has only its id."""

    __tablename__ = "destinations"

    account_id: int = _integer(primary_key=True)
    id: str = _text(primary_key=True)
    created_s: int = _integer()
    format: str = _text()
    url: str = _text()
    secret: str = _text()


class AlertRow(Row, table=True):
    """The outbox: one alert, for one destination."""

    __tablename__ = "alerts"
    __table_args__ = (_index_where("due_s IS NOT NULL", "alerts_due", "due_s"),)

    account_id: int = _integer(primary_key=True)
    number: int = _integer(primary_key=True)
    id: str = _text()
    destination_id: str = _text()
    created_s: int = _integer()
    type: str = _text()
    data: str = _text()
    attempts: int = _integer()
    due_s: int | None = _integer()
    """Null once it is delivered or given up."""
    last_error: str | None = _text()


class QuietRow(Row, table=True):
    """An alert that is not to be raised again for now."""

    __tablename__ = "quiet"
    __table_args__ = _CLUSTERED

    account_id: int = _integer(primary_key=True)
    id: str = _text(primary_key=True)
    until_s: int = _integer()


class RunRow(Row, table=True):
    """A run, as it reports itself, and the last order that it was given."""

    __tablename__ = "runs"
    __table_args__ = (
        Index("runs_by_id", "id", unique=True),
        Index("runs_alike", "credential_id", "label", "number"),
        _index_where("ending IS NULL", "runs_live", "credential_id", "seen_s"),
    )

    account_id: int = _integer(primary_key=True)
    number: int = _integer(primary_key=True)
    id: str = _text()
    credential_id: str = _text()
    key_id: str = _text()
    label: str = _text()
    remote_control: bool
    started_seq: int = _integer()
    started_s: int = _integer()
    seen_s: int = _integer()
    ordered: str = _text()
    ending: str | None = _text()
    exit_code: int | None = _integer()
    code: str | None = _text()
    stopped_by: str | None = _text()
    stopped_s: int | None = _integer()
    figures: str = _text()
    """JSON: its usage and peaks, what is usual for its label, and the signals raised."""


class SecretRow(Row, table=True):
    __tablename__ = "secrets"
    __table_args__ = _CLUSTERED

    sha256: bytes = Field(primary_key=True)
    account_id: int = _integer()
    key_id: str = _text()


class SessionRow(Row, table=True):
    """A browser's stand-in for a key, or a one-time link to one."""

    __tablename__ = "sessions"
    __table_args__ = (Index("sessions_of_key", "account_id", "key_id", "expires_s"), _CLUSTERED)

    sha256: bytes = Field(primary_key=True)
    account_id: int = _integer()
    key_id: str = _text()
    expires_s: int = _integer()


class MarkRow(Row, table=True):
    """One mark of a `Series`."""

    __tablename__ = "marks"
    __table_args__ = _CLUSTERED

    account_id: int = _integer(primary_key=True)
    scope: str = Field(sa_type=_BYTE_ORDERED, primary_key=True)
    at_s: int = _integer(primary_key=True)
    micros: str = _text()
    """Digits, since a lifetime's total can outgrow 64 bits."""
    events: int = _integer()
    size: int = _integer()
    """The ledger's size when it was saved."""


class UnsignedDenialsRow(Row, table=True):
    """Denials past the rate limit that are not yet in a `denials_counted` entry."""

    __tablename__ = "unsigned_denials"

    account_id: int = _integer(primary_key=True)
    credential_id: str = _text(primary_key=True)
    denials: int = _integer()


def table_of(row: type[Row]) -> Table:
    return metadata.tables[str(row.__tablename__)]
