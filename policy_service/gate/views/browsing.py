"""The ledger as people browse it: entries of every kind, with what is kept beside them."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

from policy_service.gate.access import (
    READERS,
)
from policy_service.gate.account import AccountView, moment
from policy_service.gate.operations import Subject
from policy_service.gate.paging import page_of
from policy_service.gate.views.history import seqs_wanted, shown_decision
from policy_service.rules.apply import KINDS
from policy_service.store import entries
from spendgate import jws
from spendgate.models import Decision, DecisionQuery, Page

_TOPICS = {
    "everything": ["allow", "deny", *(name for name in KINDS if name != "decision")],
    "allow": ["allow"],
    "deny": ["deny"],
    "changes": [
        name for name, kind in KINDS.items() if "agent" not in kind.makers or not kind.routine
    ],
}

declare = Subject("Ledger")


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


@declare.read(READERS)
def browse_ledger(account: AccountView, query: BrowsingQuery) -> Page[Any]:
    seqs = seqs_wanted(account, query)
    if query.show == "everything" and query.credential is None:
        found = entries.between(account.tx, account.id, seqs[-query.limit - 1 :])[::-1]
    else:
        found = account.entries_on(
            _TOPICS[query.show],
            query.credential and account.credential(query.credential).id,
            seqs,
            limit=query.limit + 1,
            newest_first=True,
        )
    return page_of(found, query.limit, lambda entry: entry.seq, lambda e: _browsed(account, e))


@declare.read(READERS)
def browse_entry(account: AccountView, seq: int) -> Browsed:
    return _browsed(account, account.entry(seq))


def _browsed(account: AccountView, entry: entries.StoredEntry) -> Browsed:
    claims = jws.unverified_claims(entry.jws)
    return Browsed(
        entry.seq,
        moment(claims["iat"]),
        entry.jws,
        claims,
        entry.credential_id and account.state.credentials[entry.credential_id].name,
        account.private(entry.memo),
        shown_decision(account, entry) if claims["kind"] == "decision" else None,
    )
