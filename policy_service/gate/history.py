"""Reading the ledger and its decisions, and erasing the text that is kept beside them."""

from policy_service.gate.access import OWNER, READERS, Lane, reading, sequenced
from policy_service.gate.account import AccountView, AccountWriter, moment
from policy_service.gate.paging import page_of
from policy_service.gate.settlements import settlement_of
from policy_service.gate.spending import reply_fields
from policy_service.store import entries
from spendgate import jws
from spendgate.models import Decision, DecisionQuery, Entries, EntryQuery, Erasure, Page
from spendgate.money import format_micros

_OUTCOMES = ("allow", "deny")


@reading(READERS)
def list_ledger_entries(account: AccountView, query: EntryQuery) -> Entries:
    size = account.state.size
    end = min(query.start + query.limit, size)
    tokens = entries.tokens(account.tx, account.id, query.start, end)
    return Entries(entries=tokens, next=end if end < size else None)


def seqs_wanted(account: AccountView, query: DecisionQuery) -> range:
    size, newest_first = account.state.size, query.order == "newest"
    start, end = 0, size
    if query.since is not None:
        start = entries.first_seq_from(account.tx, account.id, size, query.since.timestamp())
    if query.until is not None:
        end = entries.first_seq_from(account.tx, account.id, size, query.until.timestamp())
    if query.cursor is not None and newest_first:
        end = min(end, query.cursor + 1)
    elif query.cursor is not None:
        start = max(start, query.cursor)
    return range(start, end)


@reading(READERS)
def list_decisions(account: AccountView, query: DecisionQuery) -> Page[Decision]:
    found = entries.on_topics(
        account.tx,
        account.id,
        _OUTCOMES if query.outcome is None else [query.outcome],
        credential_id=None if query.credential is None else account.credential(query.credential).id,
        seqs=seqs_wanted(account, query),
        limit=query.limit + 1,
        newest_first=query.order == "newest",
    )
    return page_of(
        found, query.limit, lambda entry: entry.seq, lambda e: shown_decision(account, e)
    )


@reading(READERS)
def get_decision(account: AccountView, receipt_id: str) -> Decision:
    return shown_decision(account, account.decision(receipt_id))


def shown_decision(account: AccountView, entry: entries.StoredEntry) -> Decision:
    claims = jws.unverified_claims(entry.jws)
    fields, back = reply_fields(entry, claims), entry.released_micros
    return Decision(
        **fields,
        replayed=False,
        seq=entry.seq,
        decided_at=moment(entry.at_s),
        credential_id=claims["credential_id"],
        credential_name=account.state.credentials[claims["credential_id"]].name,
        x402=claims.get("x402"),
        testnet="token" in claims and claims["token"]["testnet"],
        settlement=settlement_of(account, entry, fields["receipt_id"]),
        released=None if back is None else format_micros(back, claims["currency"]),
        path=account.private(entry.path),
        memo=account.private(entry.memo),
    )


@sequenced(Lane.CONTROL, OWNER)
def erase_entry_text(account: AccountWriter, seq: int) -> Erasure:
    changed = entries.erase_text(account.tx, account.id, account.entry(seq).seq)
    if changed:
        account.append("text_erased", {"of": seq})
    return Erasure(changed=changed)
