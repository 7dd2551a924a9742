"""The ledger as people browse it: entries of every kind, with what is kept beside them."""

from datetime import datetime
from typing import Any, Literal, NamedTuple, get_args, get_type_hints

from policy_service.gate.access import READERS, reading
from policy_service.gate.account import AccountView, moment
from policy_service.gate.history import seqs_wanted, shown_decision
from policy_service.gate.paging import page_of
from policy_service.rules.entries import Entry
from policy_service.store import entries
from spendgate import jws
from spendgate.models import Decision, DecisionQuery, Page

_KINDS = [kind for each in get_args(Entry) for kind in get_args(get_type_hints(each)["kind"])]
_ROUTINE = ("decision", "settlement_reported", "lease_granted", "lease_closed")
_TOPICS = {
    "everything": ["allow", "deny", *(kind for kind in _KINDS if kind != "decision")],
    "allow": ["allow"],
    "deny": ["deny"],
    "changes": [kind for kind in _KINDS if kind not in _ROUTINE],
}


class BrowsingQuery(DecisionQuery):
    show: Literal["everything", "allow", "deny", "changes"] = "everything"


class Browsed(NamedTuple):
    seq: int
    at: datetime
    token: str
    claims: dict[str, Any]
    credential_name: str | None
    text: str | None
    """A memo, a reason or a label."""
    decision: Decision | None


@reading(READERS)
def browse_ledger(account: AccountView, query: BrowsingQuery) -> Page[Any]:
    seqs = seqs_wanted(account, query)
    if query.show == "everything" and query.credential is None:
        found = entries.between(account.tx, account.id, seqs[-query.limit - 1 :])[::-1]
    else:
        found = entries.on_topics(
            account.tx,
            account.id,
            _TOPICS[query.show],
            credential_id=query.credential and account.credential(query.credential).id,
            seqs=seqs,
            limit=query.limit + 1,
            newest_first=True,
        )
    return page_of(found, query.limit, lambda entry: entry.seq, lambda e: _browsed(account, e))


@reading(READERS)
def browse_entry(account: AccountView, seq: int) -> Browsed:
    return _browsed(account, account.entry(seq))


def _browsed(account: AccountView, entry: entries.StoredEntry) -> Browsed:
    claims = jws.unverified_claims(entry.jws)
    return Browsed(
        entry.seq,
        moment(entry.at_s),
        entry.jws,
        claims,
        entry.credential_id and account.state.credentials[entry.credential_id].name,
        account.private(entry.memo),
        shown_decision(account, entry) if claims["kind"] == "decision" else None,
    )
