"""Routes for an owner's word on single purchases: approvals and releases."""

from typing import Annotated

from fastapi import Query

from policy_service.api.routing import OperationRouter, Through
from policy_service.gate import approvals, releases
from spendgate.models import Approval, ApprovalQuery, Page, Release, ReleaseInput

router = OperationRouter(prefix="/v1", tags=["Approvals"])


@router.operation("GET", "/approvals", approvals.list_approvals)
async def list_approvals(door: Through, query: Annotated[ApprovalQuery, Query()]) -> Page[Approval]:
    """Requests for approval, newest first."""
    return await door.run(approvals.list_approvals, query)


@router.operation("GET", "/approvals/{approval_id}", approvals.get_approval)
async def get_approval(door: Through, approval_id: str) -> Approval:
    """One request. An agent can read its own, and must ask to spend again once it is approved."""
    return await door.run(approvals.get_approval, approval_id)


@router.operation("POST", "/approvals/{approval_id}/approve", approvals.approve_spend, 409)
async def approve_spend(door: Through, approval_id: str) -> Approval:
    """Approve these exact terms, once. Caps and stops still apply."""
    return await door.run(approvals.approve_spend, approval_id)


@router.operation("POST", "/approvals/{approval_id}/reject", approvals.reject_spend, 409)
async def reject_spend(door: Through, approval_id: str) -> Approval:
    """Reject a request, or withdraw an approval that has not been used."""
    return await door.run(approvals.reject_spend, approval_id)


@router.operation("POST", "/decisions/{receipt_id}/release", releases.release_spend, 409)
async def release_spend(
    door: Through, receipt_id: str, wanted: ReleaseInput | None = None
) -> Release:
    """Give back all or part of an allow that was not paid. A repeat writes nothing."""
    return await door.run(releases.release_spend, receipt_id, wanted or ReleaseInput())
