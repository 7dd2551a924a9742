"""Routes for the ledger and its decisions."""

from typing import Annotated

from fastapi import Query
from fastapi.responses import PlainTextResponse

from policy_service.api.routing import OperationRouter, Through
from policy_service.gate import history, proofs
from spendgate.models import (
    ConsistencyProof,
    ConsistencyQuery,
    Decision,
    DecisionQuery,
    Entries,
    EntryQuery,
    Erasure,
    InclusionProof,
    InclusionQuery,
    Page,
)

router = OperationRouter(prefix="/v1", tags=["Ledger"])


@router.operation("GET", "/decisions", history.list_decisions, 404)
async def list_decisions(door: Through, query: Annotated[DecisionQuery, Query()]) -> Page[Decision]:
    """Past decisions, filtered by credential, outcome and time."""
    return await door.run(history.list_decisions, query)


@router.operation("GET", "/decisions/{receipt_id}", history.get_decision)
async def get_decision(door: Through, receipt_id: str) -> Decision:
    """One past decision."""
    return await door.run(history.get_decision, receipt_id)


@router.operation("GET", "/ledger/entries", history.list_ledger_entries)
async def list_ledger_entries(door: Through, query: Annotated[EntryQuery, Query()]) -> Entries:
    """The signed entries, in order."""
    return await door.run(history.list_ledger_entries, query)


@router.operation("DELETE", "/ledger/entries/{seq}/text", history.erase_entry_text)
async def erase_entry_text(door: Through, seq: int) -> Erasure:
    """Erase the path, memo, reason or label that is kept beside an entry. The entry stays."""
    return await door.run(history.erase_entry_text, seq)


@router.operation(
    "GET", "/ledger/checkpoint", proofs.get_checkpoint, response_class=PlainTextResponse
)
async def get_checkpoint(door: Through) -> str:
    """The size and root of the ledger, over every committed entry, as a C2SP signed note."""
    return await door.run(proofs.get_checkpoint)


@router.operation("GET", "/ledger/proofs/inclusion", proofs.prove_inclusion)
async def prove_inclusion(
    door: Through, query: Annotated[InclusionQuery, Query()]
) -> InclusionProof:
    """That an entry is in the ledger."""
    return await door.run(proofs.prove_inclusion, query)


@router.operation("GET", "/ledger/proofs/consistency", proofs.prove_consistency)
async def prove_consistency(
    door: Through, query: Annotated[ConsistencyQuery, Query()]
) -> ConsistencyProof:
    """That the ledger extends its first `old_size` entries."""
    return await door.run(proofs.prove_consistency, query)
