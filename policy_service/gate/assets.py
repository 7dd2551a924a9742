"""The account's table of tokens."""

from policy_service.gate.access import AGENT, OWNER, READERS, Lane, reading, sequenced
from policy_service.gate.account import AccountView, AccountWriter
from policy_service.gate.refusals import Conflict, NotFound
from policy_service.rules import assets
from policy_service.store import accounts
from spendgate.errors import InvalidInput
from spendgate.models import Asset, AssetInput, AssetName, Page
from spendgate.models.fields import parse_field


@sequenced(Lane.CONTROL, OWNER)
def set_asset(account: AccountWriter, wanted: AssetInput) -> Asset:
    asset = assets.Asset(_own_id(wanted), wanted.currency, wanted.decimals, wanted.testnet)
    shown = _shown(asset)
    if account.state.assets.find(asset.id) != asset:
        account.append("asset_set", shown.model_dump(exclude={"built_in"}))
    return shown


@sequenced(Lane.CONTROL, OWNER)
def remove_asset(account: AccountWriter, name: AssetName) -> Asset:
    asset = account.state.assets.find(_own_id(name))
    if asset is None or asset.removed:
        raise NotFound(f"This account has not added {name.asset} on {name.network}.")
    shown = _shown(asset)
    account.append("asset_removed", {"network": shown.network, "asset": shown.asset})
    return shown


@reading(READERS + AGENT)
def list_assets(account: AccountView) -> Page[Asset]:
    added = [asset for asset in accounts.assets(account.tx, account.id) if not asset.removed]
    return Page(items=[_shown(asset) for asset in (*added, *assets.BUILT_IN.values())], next=None)


def _own_id(name: AssetName) -> str:
    network = parse_field("network", assets.normal_network, name.network)
    if not assets.is_address(network, name.asset):
        raise InvalidInput(("asset", f"must be the token's address on {network}"))
    wanted = assets.asset_id(network, name.asset)
    if wanted in assets.BUILT_IN:
        raise Conflict("built_in_asset", f"{name.asset} on {network} is built in, and is fixed.")
    return wanted


def _shown(asset: assets.Asset) -> Asset:
    network, _, address = asset.id.partition(" ")
    return Asset(
        network=network,
        asset=address,
        currency=asset.currency,
        decimals=asset.decimals,
        testnet=asset.testnet,
        built_in=asset.id in assets.BUILT_IN,
    )
