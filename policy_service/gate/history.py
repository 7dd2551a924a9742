"""Reading the ledger and its decisions, and erasing the text that is kept beside them."""

import re

from ledger.note import Checkpoint
from policy_service.gate.access import OWNER, READERS, Lane, reading, sequenced
from policy_service.gate.account import AccountView, AccountWriter, moment
from policy_service.gate.paging import page_of
from policy_service.gate.refusals import NotFound
from policy_service.gate.spending import reply_fields
from policy_service.store import entries
from spendgate import jws
from spendgate.models import Decision, DecisionQuery, Entries, EntryQuery, Erasure, Page
from spendgate.models.spend import receipt_id

_OUTCOMES = ("allow", "deny")


@reading(READERS)
def list_ledger_entries(account: AccountView, query: EntryQuery) -> Entries:
    size = account.state.size
    end = min(query.start + query.limit, size)
    tokens = entries.tokens(account.tx, account.id, query.start, end)
    return Entries(entries=tokens, next=end if end < size else None)


@reading(READERS)
def get_checkpoint(account: AccountView) -> str:
    state = account.state
    return Checkpoint(state.origin, state.size, account.load_frontier().root()).sign(
        account.signer.key
    )


@reading(READERS)
def list_decisions(account: AccountView, query: DecisionQuery) -> Page[Decision]:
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
    found = entries.on_topics(
        account.tx,
        account.id,
        _OUTCOMES if query.outcome is None else [query.outcome],
        credential_id=None if query.credential is None else account.credential(query.credential).id,
        seqs=range(start, end),
        limit=query.limit + 1,
        newest_first=newest_first,
    )
    return page_of(found, query.limit, lambda entry: entry.seq, lambda e: _shown(account, e))


@reading(READERS)
def get_decision(account: AccountView, receipt_id: str) -> Decision:
    return _shown(account, decision_entry(account, receipt_id))


def decision_entry(account: AccountView, wanted_id: str) -> entries.StoredEntry:
    match = re.fullmatch(r"rcpt_\w+_([0-9]{1,18})", wanted_id)
    if match and int(match[1]) < account.state.size:
        entry = account.entry(int(match[1]))
        origin = jws.unverified_claims(entry.jws)["iss"]
        if entry.topic in _OUTCOMES and receipt_id(origin, entry.seq) == wanted_id:
            return entry
    raise NotFound(f"This account has no decision with the receipt id {wanted_id!r}.")


def _shown(account: AccountView, entry: entries.StoredEntry) -> Decision:
    claims = jws.unverified_claims(entry.jws)
    return Decision(
        **reply_fields(entry, claims),
        replayed=False,
        seq=entry.seq,
        decided_at=moment(entry.at_s),
        credential_id=claims["credential_id"],
        credential_name=account.state.credentials[claims["credential_id"]].name,
        path=account.private(entry.path),
        memo=account.private(entry.memo),
    )


@sequenced(Lane.CONTROL, OWNER)
def erase_entry_text(account: AccountWriter, seq: int) -> Erasure:
    changed = entries.erase_text(account.tx, account.id, account.entry(seq).seq)
    if changed:
        account.append("text_erased", {"of": seq})
    return Erasure(changed=changed)
