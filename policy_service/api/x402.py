"""Routes for x402: assets and settlements."""

from typing import Annotated

from fastapi import Query

from policy_service.api.routing import OperationRouter, Through
from policy_service.gate import assets, settlements
from spendgate.models import (
    Asset,
    AssetInput,
    AssetName,
    Collectable,
    Page,
    Settlement,
    SettlementInput,
)

router = OperationRouter(prefix="/v1", tags=["x402"])


@router.operation("POST", "/settlements", settlements.report_settlement, 404, 409)
async def report_settlement(door: Through, report: SettlementInput) -> Settlement:
    """Record what the seller said of a payment. A repeat writes nothing and returns the first."""
    return await door.run(settlements.report_settlement, report)


@router.operation("GET", "/collectable", settlements.get_collectable, 404)
async def get_collectable(
    door: Through, credential: Annotated[str | None, Query(max_length=64)] = None
) -> Collectable:
    """What sellers could still collect of all that was allowed. An agent sees only its own."""
    return await door.run(settlements.get_collectable, credential)


@router.operation("GET", "/assets", assets.list_assets)
async def list_assets(door: Through) -> Page[Asset]:
    """The tokens that the gate can value: the account's own, then the built-in ones."""
    return await door.run(assets.list_assets)


@router.operation("PUT", "/assets", assets.set_asset, 409)
async def set_asset(door: Through, asset: AssetInput) -> Asset:
    """Add a token to the account's table, or correct one that was added."""
    return await door.run(assets.set_asset, asset)


@router.operation("POST", "/assets/remove", assets.remove_asset, 404, 409)
async def remove_asset(door: Through, name: AssetName) -> Asset:
    """Take an added token off the table. Payments in it are denied from then on."""
    return await door.run(assets.remove_asset, name)
