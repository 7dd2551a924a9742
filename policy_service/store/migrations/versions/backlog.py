"""Totals and two indexes are saved behind the entries, and accounts get rules and a clock."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    # The new name also fails every transaction of an older replica that is still running.
    op.execute("ALTER TABLE accounts RENAME COLUMN time_s TO iat_s")
    for table, name, default in (
        ("accounts", "rules_version", "1"),
        ("accounts", "restored_seq", "0"),
        ("accounts", "saved_size", "0"),
        ("marks", "size", "0"),
    ):
        op.add_column(table, sa.Column(name, sa.BigInteger, nullable=False, server_default=default))
    op.add_column("accounts", sa.Column("clock", sa.Text, nullable=False, server_default="[]"))
    op.add_column("entries", sa.Column("postings", sa.Text))
    op.execute(
        "UPDATE accounts SET saved_size = size, restored_seq = (SELECT coalesce(max(seq), 0) "
        "FROM entries WHERE account_id = accounts.account_id AND topic = 'ledger_restored')"
    )

    op.drop_index("entries_by_credential", "entries")
    op.drop_index("entries_by_retry", "entries")
    _index_table("credential_index", credential_id=sa.Text, topic=sa.Text, seq=sa.BigInteger)
    _index_table(
        "retry_index", retry_hash=sa.BigInteger, account_id=sa.BigInteger, seq=sa.BigInteger
    )

    live = sa.text("ending IS NULL")
    op.create_index(
        "runs_live", "runs", ["credential_id", "seen_s"], sqlite_where=live, postgresql_where=live
    )


def _index_table(name: str, **types: type[sa.Text | sa.BigInteger]) -> None:
    key = (sa.Column(n, kind, primary_key=True, autoincrement=False) for n, kind in types.items())
    op.create_table(name, *key, sqlite_with_rowid=False)
    columns = ", ".join(types)
    op.execute(
        f"INSERT INTO {name} ({columns}) SELECT {columns} FROM entries "
        f"WHERE {next(iter(types))} IS NOT NULL ORDER BY {columns}"
    )
