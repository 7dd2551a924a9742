"""How an account's tables differ from the state that a replay of its ledger gives."""

from collections import Counter
from collections.abc import Iterator, Mapping

from sqlalchemy import Table, bindparam, select

from policy_service.rules.state import AccountState
from policy_service.rules.totals import KEEP_MINUTES_S, REPEATS, Mark, Series
from policy_service.store import accounts, alerts, entries, tables, totals
from policy_service.store.backlog import Backlog
from policy_service.store.transaction import Transaction, Values

RUN_ORDERS = {"run_paused": "pause", "run_resumed": "run", "run_stopped": "stop"}

_account, _saved = bindparam("account"), bindparam("saved")  # type: ignore[var-annotated]
_entry = tables.table_of(tables.EntryRow).c
_by_credential = tables.table_of(tables.CredentialIndexRow)
_by_retry = tables.table_of(tables.RetryIndexRow)
_run, _secret = tables.table_of(tables.RunRow).c, tables.table_of(tables.SecretRow).c
_credential = tables.table_of(tables.CredentialRow).c

_SECRETS = select(_secret.key_id).where(_secret.account_id == _account)
_ORDERS = select(_run.id, _run.ordered).where(_run.account_id == _account)
_OWN_CREDENTIALS = select(_credential.id).where(_credential.account_id == _account)
_INDEXES = {
    _by_credential: select(_by_credential).where(
        _by_credential.c.credential_id.in_(_OWN_CREDENTIALS)
    ),
    _by_retry: select(_by_retry).where(_by_retry.c.account_id == _account),
}


def of_account(
    tx: Transaction,
    head: accounts.Head,
    state: AccountState,
    run_orders: Mapping[str, str],
    destination_ids: set[str],
) -> Iterator[str]:
    """The last two arguments are what the ledger says of things that the state does not hold."""
    account_id = head.account_id
    expected_head = accounts.head_of(account_id, state, min(head.saved_size, state.size))
    yield from _of_table(tx, tables.table_of(tables.AccountRow), account_id, [expected_head])
    for name, (table, _) in accounts.RECORD_TABLES.items():
        rows = [accounts.row_of(table, account_id, each) for each in getattr(state, name).values()]
        yield from _of_table(tx, table, account_id, rows)
    for entry in entries.every(tx, account_id):
        if entry.outcome != (expected := state.outcomes.of(entry.seq)):
            yield f"entries: row {entry.seq} has {entry.outcome}, and the ledger says {expected}"
    yield from _of_totals(tx, head, state)
    yield from _of_indexes(tx, head)
    held = Counter(key_id for (key_id,) in tx.rows(_SECRETS, account=account_id))
    for key_id in sorted(held.keys() | state.keys.keys()):
        if held[key_id] != (issued := int(key_id in state.keys)):
            yield f"secrets: {key_id} has {held[key_id]}, and the ledger says {issued}"
    for run_id, order in tx.rows(_ORDERS, account=account_id):
        if order != (ordered := run_orders.get(run_id, "run")):
            yield f"runs: {run_id} has the order {order!r}, and the ledger says {ordered!r}"
    for stray in {each.id for each in alerts.destinations(tx, account_id)} ^ destination_ids:
        where = "ledger" if stray in destination_ids else "table"
        yield f"destinations: {stray} is only in the {where}"


def _of_table(tx: Transaction, table: Table, account_id: int, rows: list[Values]) -> Iterator[str]:
    stored = {row[1]: row for row in tx.rows(accounts.all_of(table), account=account_id)}
    expected = {row[1]: row for row in rows}
    for name in sorted(stored.keys() | expected.keys()):
        if name not in stored or name not in expected:
            yield f"{table.name}: {name} is only in the {'table' if name in stored else 'ledger'}"
            continue
        for column, have, want in zip(table.columns, stored[name], expected[name], strict=True):
            if have != want:
                found = f"{table.name}: {name} has {column.name} {have!r}"
                yield f"{found}, and the ledger says {want!r}"


def _of_totals(tx: Transaction, head: accounts.Head, state: AccountState) -> Iterator[str]:
    """The totals are compared as a gate would recover them: the marks, and then the backlog."""
    # They are right today, but a recovery would leave out the next entries' postings.
    for scope in totals.scopes_saved_beyond(tx, head.account_id, head.size):
        yield f"marks: the totals of {scope} claim to cover entries beyond the ledger's end"
    backlog = Backlog(head.account_id, head.saved_size, lambda: tx)
    backlog.replay(head.size, head.saved_size)
    scopes = totals.scopes(tx, head.account_id) | backlog.unsaved_scopes() | state.totals.keys()
    for scope in sorted(scopes):
        stored, expected = backlog.totals[scope], state.totals[scope]
        if _telling(scope, stored, state.time_s) != _telling(scope, expected, state.time_s):
            yield f"marks: the totals of {scope} are not what the ledger adds up to"
        del backlog.totals[scope]


def _telling(scope: str, series: Series, now_s: int) -> list[Mark]:
    """The marks that could decide something. A repeat brake's old ones may have been forgotten."""
    if REPEATS not in scope:
        return series.marks()
    recent = (mark[0] for mark in series.marks() if mark[0] >= now_s - KEEP_MINUTES_S)
    return [(at_s, *series.since(at_s)) for at_s in recent]


def _of_indexes(tx: Transaction, head: accounts.Head) -> Iterator[str]:
    for table, indexed in _INDEXES.items():
        columns = [_entry[column.name] for column in table.c]
        due = select(*columns).where(_entry.account_id == _account, columns[0].is_not(None))
        faults = {
            "is missing": due.where(_entry.seq < _saved).except_(indexed),
            "is listed wrongly": indexed.except_(due),
        }
        for fault, query in faults.items():
            for *_, seq in tx.rows(query, account=head.account_id, saved=head.saved_size):
                yield f"{table.name}: entry {seq} {fault}"
