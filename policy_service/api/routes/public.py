"""Routes that need no key."""

from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel

from policy_service.api.problems import documented_problems
from policy_service.gate.service import GateService
from spendgate.models import KeySet

router = APIRouter(tags=["Public"])


class Health(BaseModel):
    status: Literal["ok"]


@router.get(
    "/.well-known/jwks.json", operation_id="get_key_set", responses=documented_problems(503)
)
async def get_key_set(request: Request) -> KeySet:
    """The public keys that verify receipts, entries and checkpoints. The first is in use."""
    gate: GateService = request.app.gate
    return await gate.key_set()


@router.get("/healthz", operation_id="check_health", responses=documented_problems(503))
async def check_health(request: Request) -> Health:
    """This process is up, and its writer answers."""
    gate: GateService = request.app.gate
    await gate.writer_status()
    return Health(status="ok")


@router.get("/readyz", operation_id="check_ready", responses=documented_problems(503))
async def check_ready(request: Request) -> Health:
    """The gate holds its signing key, and its database answers and takes writes."""
    gate: GateService = request.app.gate
    await gate.check_ready()
    return Health(status="ok")
