"""Reading and answering requests for approval. A deny opens one; see `rules/approvals.py`."""

import re
from typing import Any

from policy_service.gate.access import AGENT, OWNER, READERS, Lane, reading, sequenced
from policy_service.gate.account import AccountView, AccountWriter, moment
from policy_service.gate.paging import page_of
from policy_service.gate.refusals import Conflict, NotFound
from policy_service.rules.approvals import is_open, purchase_digest
from policy_service.store import accounts
from policy_service.store.entries import StoredEntry
from spendgate import jws
from spendgate.models import Approval, ApprovalQuery, Page
from spendgate.models.approval import ApprovalState


@reading(READERS + AGENT)
def get_approval(account: AccountView, approval_id: str) -> Approval:
    return _shown(account, _request(account, approval_id))


@reading(READERS)
def list_approvals(account: AccountView, query: ApprovalQuery) -> Page[Approval]:
    last = account.state.size if query.cursor is None else query.cursor
    pending_at_s = account.now_s if query.pending else None
    seqs = accounts.approval_seqs(account.tx, account.id, last, query.limit + 1, pending_at_s)
    return page_of(seqs, query.limit, int, lambda seq: _shown(account, account.entry(seq)))


@sequenced(Lane.CONTROL, OWNER)
def approve_spend(account: AccountWriter, approval_id: str) -> Approval:
    return _answer(account, approval_id, "approval_granted", "approved", ("pending",))


@sequenced(Lane.STOP, OWNER)
def reject_spend(account: AccountWriter, approval_id: str) -> Approval:
    """It also withdraws an approval that has not been used."""
    return _answer(account, approval_id, "approval_rejected", "rejected", ("pending", "approved"))


def _answer(
    account: AccountWriter, approval_id: str, kind: str, after: str, before: tuple[str, ...]
) -> Approval:
    request = _request(account, approval_id)
    state = _shown(account, request).state
    if state in before:
        claims = {
            "credential_id": request.credential_id,
            "approval_id": approval_id,
            "purchase": _digest(jws.unverified_claims(request.jws)),
        }
        account.append(kind, claims)
    elif state != after:
        raise Conflict("approval_closed", f"{approval_id} is {state}, so it cannot be {after}.")
    return _shown(account, request)


def _request(account: AccountView, approval_id: str) -> StoredEntry:
    """The deny that opened it."""
    match = re.fullmatch(r"appr_\w+_([0-9]{1,18})", approval_id)
    if match and int(match[1]) < account.state.size:
        entry = account.entry(int(match[1]))
        visible = account.caller.credential_id in (None, entry.credential_id)
        if visible and jws.unverified_claims(entry.jws).get("approval_id") == approval_id:
            return entry
    raise NotFound(f"There is no request for approval with the id {approval_id!r}.")


def _digest(claims: Any) -> str:
    return purchase_digest(claims)


def _shown(account: AccountView, request: StoredEntry) -> Approval:
    claims = jws.unverified_claims(request.jws)
    latest = account.state.approvals[_digest(claims)]
    state: ApprovalState = latest.status
    if latest.seq != request.seq:
        state = "superseded"
    elif state in ("pending", "approved") and not is_open(latest, account.now_s):
        state = "expired"
    return Approval(
        **{name: claims[name] for name in ("approval_id", "amount", "currency", "domain")},
        state=state,
        credential_id=latest.credential_id,
        credential_name=account.state.credentials[latest.credential_id].name,
        x402=claims.get("x402"),
        path=account.private(request.path),
        memo=account.private(request.memo),
        requested_at=moment(request.at_s),
        expires_at=None if state in ("superseded", "used") else moment(latest.expires_at_s),
    )
