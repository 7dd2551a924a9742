"""Routes for runs and their leases."""

from typing import Annotated

from fastapi import Query

from policy_service.api.routing import OperationRouter, Through
from policy_service.gate import leases, runs
from spendgate.models import (
    ClosedLease,
    Lease,
    LeaseInput,
    LeaseUse,
    Orders,
    OrdersQuery,
    Page,
    Run,
    RunInput,
    RunQuery,
    RunReport,
)

router = OperationRouter(prefix="/v1/runs", tags=["Runs"])


@router.operation("POST", "", runs.start_run, 409, status_code=201)
async def start_run(door: Through, wanted: RunInput) -> Orders:
    """Record that a run begins. Under a freeze or a revocation it must not."""
    return await door.run(runs.start_run, wanted)


@router.operation("POST", "/{run_id}/report", runs.report_run)
async def report_run(door: Through, run_id: str, report: RunReport) -> Orders:
    """Say that the run is alive, what it has used, or how it ended."""
    return await door.run(runs.report_run, run_id, report)


@router.operation("GET", "/{run_id}/orders", runs.get_run_orders)
async def get_run_orders(
    door: Through, run_id: str, query: Annotated[OrdersQuery, Query()]
) -> Orders:
    """What the run must do. With `seen` and `wait_s`, the answer waits for a change."""
    return await door.gate.order_watch.orders(door.caller, run_id, query)


@router.operation("POST", "/{run_id}/leases", leases.take_lease, 409, 429, status_code=201)
async def take_lease(door: Through, run_id: str, wanted: LeaseInput) -> Lease:
    """Draw on the credential's daily cap on model costs."""
    return await door.run(leases.take_lease, run_id, wanted)


@router.operation("POST", "/{run_id}/leases/{lease_id}/close", leases.close_lease)
async def close_lease(door: Through, run_id: str, lease_id: int, use: LeaseUse) -> ClosedLease:
    """Say what was used of a lease, and give back the rest. A repeat writes nothing."""
    return await door.run(leases.close_lease, run_id, lease_id, use)


@router.operation("GET", "", runs.list_runs, 404)
async def list_runs(door: Through, query: Annotated[RunQuery, Query()]) -> Page[Run]:
    """The account's latest 100,000 runs, newest first."""
    return await door.run(runs.list_runs, query)


@router.operation("GET", "/{run_id}", runs.get_run)
async def get_run(door: Through, run_id: str) -> Run:
    """One run, with its usage and signals."""
    return await door.run(runs.get_run, run_id)


@router.operation("POST", "/{run_id}/pause", runs.pause_run, 409)
async def pause_run(door: Through, run_id: str) -> Run:
    """Hold the run's new model calls and checkpoints."""
    return await door.run(runs.pause_run, run_id)


@router.operation("POST", "/{run_id}/resume", runs.resume_run, 409)
async def resume_run(door: Through, run_id: str) -> Run:
    """Lift a pause."""
    return await door.run(runs.resume_run, run_id)


@router.operation("POST", "/{run_id}/stop", runs.stop_run, 409)
async def stop_run(door: Through, run_id: str) -> Run:
    """End the run and its whole process tree."""
    return await door.run(runs.stop_run, run_id)
