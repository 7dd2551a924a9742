"""The ledger: browsing it, checking one entry, and downloading it."""

import json
from base64 import b64decode
from collections.abc import AsyncIterator
from typing import Any

from starlette.responses import Response, StreamingResponse

from ledger.merkle import leaf_hash
from ledger.note import Checkpoint
from ledger.proofs import check_inclusion
from policy_service.console.policy_form import labelled
from policy_service.console.visit import Pages, Visit, status_of, whole_number
from policy_service.escaping import csv_line
from policy_service.gate.refusals import NotFound
from policy_service.gate.spending import releases
from policy_service.gate.views import browsing, history, proofs
from spendgate.errors import InvalidInput
from spendgate.models import Decision, DecisionQuery, EntryQuery, InclusionQuery, ReleaseInput
from spendgate.models.fields import MAX_LIST_ITEMS, validated
from spendgate.trust import TrustedKeys

pages = Pages()

_LABELS = {"credential": "Agent", "since": "From", "until": "To"}
_CSV_PAGE_ITEMS = 200
_CSV_COLUMNS = [
    "seq",
    "decided_at",
    "credential_name",
    "decision",
    "amount",
    "currency",
    "domain",
    "path",
    "memo",
    "released",
    "testnet",
    "receipt_id",
]


def _filters(visit: Visit) -> dict[str, Any]:
    """The page's filters as a query's fields. Dates are whole days in UTC."""
    query = visit.query
    return {
        "credential": query.get("agent"),
        "since": f"{query['from']}T00:00:00Z" if "from" in query else None,
        "until": f"{query['to']}T23:59:59.999Z" if "to" in query else None,
    }


@pages.get("/ledger")
async def browse(visit: Visit) -> Response:
    wanted = {"show": visit.query.get("show", "everything"), **dict(visit.paging())}
    try:
        query = validated(browsing.BrowsingQuery, _filters(visit) | wanted)
        found = await visit.run(browsing.browse_ledger, query)
    except (InvalidInput, NotFound) as error:
        return await visit.page("ledger.html", status_of(error), error=labelled(error, _LABELS))
    return await visit.page("ledger.html", entries=found)


@pages.post("/decisions/{receipt_id}/release")
async def release(visit: Visit, receipt_id: str) -> Response:
    wanted = validated(ReleaseInput, {"amount": visit.form.get("amount") or None})
    await visit.run(releases.release_spend, receipt_id, wanted)
    return visit.back()


@pages.get("/ledger/export")
async def export(visit: Visit) -> Response:
    checkpoint = await visit.run(proofs.get_checkpoint)
    size = Checkpoint.unverified(checkpoint).size

    async def lines() -> AsyncIterator[str]:
        for start in range(0, size, MAX_LIST_ITEMS):
            query = EntryQuery(start=start, limit=min(MAX_LIST_ITEMS, size - start))
            yield "\n".join((await visit.run(history.list_ledger_entries, query)).entries) + "\n"
        yield f"\n{checkpoint}"

    return _download(lines(), "ledger.txt", "text/plain")


@pages.get("/ledger/csv")
async def download_csv(visit: Visit) -> Response:
    outcome = visit.query.get("show")
    wanted = {
        "outcome": outcome if outcome in ("allow", "deny") else None,
        "limit": _CSV_PAGE_ITEMS,
    }
    query = validated(DecisionQuery, _filters(visit) | wanted)
    # The first page is read before the download starts, so that a bad filter gets an error page.
    first = await visit.run(history.list_decisions, query)

    async def lines() -> AsyncIterator[str]:
        # The mark tells Excel that it is UTF-8.
        yield "\N{BYTE ORDER MARK}" + csv_line([*_CSV_COLUMNS, "payee", "reasons"])
        page = first
        while True:
            yield "".join(map(_csv_row, page.items))
            if page.next is None:
                return
            following = query.model_copy(update={"cursor": page.next})
            page = await visit.run(history.list_decisions, following)

    return _download(lines(), "decisions.csv", "text/csv")


def _csv_row(decision: Decision) -> str:
    payee = decision.x402 and decision.x402["pay_to"]
    reasons = " ".join(reason.code for reason in decision.reasons)
    return csv_line([*(getattr(decision, name) for name in _CSV_COLUMNS), payee, reasons])


def _download(lines: AsyncIterator[str], name: str, media_type: str) -> Response:
    headers = {"content-disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(lines, headers=headers, media_type=media_type)


# This route comes last, because it would match the downloads too.
@pages.get("/ledger/{number}")
async def show_entry(visit: Visit, number: str) -> Response:
    seq = whole_number("entry", number)
    entry = await visit.run(browsing.browse_entry, seq)
    proof = await visit.run(proofs.prove_inclusion, InclusionQuery(seq=seq))
    keys, faults = TrustedKeys.of(await visit.gate.key_set()), {}
    try:
        keys.verify(entry.token)
    except ValueError as error:
        faults["signature"] = str(error)
    try:
        tree = Checkpoint.open(proof.checkpoint or "", keys.by_id.values())
        hashes = [b64decode(each) for each in proof.hashes]
        check_inclusion(leaf_hash(entry.token.encode()), seq, tree.size, tree.root, hashes)
    except ValueError as error:
        faults["inclusion"] = str(error)
    claims = json.dumps(entry.claims, indent=2)
    return await visit.page("entry.html", entry=entry, proof=proof, faults=faults, claims=claims)
