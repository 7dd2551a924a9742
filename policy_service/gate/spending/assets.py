"""The account's table of tokens."""

from policy_service.assets import BUILT_IN, normal_network
from policy_service.gate.access import (
    AGENT,
    OWNER,
    READERS,
)
from policy_service.gate.account import AccountView, AccountWriter
from policy_service.gate.operations import Lane, Subject
from policy_service.gate.refusals import Conflict, NotFound
from policy_service.rules import tokens
from policy_service.rules.entries import AssetRemoved, AssetSet, Terms
from policy_service.rules.state import AccountState
from policy_service.rules.terms import network_of
from policy_service.store import accounts
from spendgate.errors import InvalidInput
from spendgate.models import Asset, AssetInput, AssetName, Page
from spendgate.models.fields import parse_field

_TOKEN = {"network": "eip155:56", "asset": "0x55d398326f99059fF775485246999027B3197955"}

declare = Subject("x402")


@declare.write(
    Lane.CONTROL,
    OWNER,
    "PUT /v1/assets",
    errors=(409,),
    examples={"an_18_decimal_dollar": {**_TOKEN, "currency": "USD", "decimals": 18}},
)
def set_asset(account: AccountWriter, wanted: AssetInput) -> Asset:
    """Add a token to the account's table, or correct one that was added."""
    asset = tokens.Asset(_own_id(wanted), wanted.currency, wanted.decimals, wanted.testnet)
    shown = _shown(asset)
    if account.state.assets.find(asset.id) != asset:
        entry = AssetSet(
            **account.stamp(),
            kind="asset_set",
            network=shown.network,
            asset=shown.asset,
            currency=asset.currency,
            decimals=asset.decimals,
            testnet=asset.testnet,
        )
        account.append(entry)
    return shown


@declare.write(
    Lane.CONTROL,
    OWNER,
    "POST /v1/assets/remove",
    errors=(404, 409),
    examples={"by_address": _TOKEN},
)
def remove_asset(account: AccountWriter, name: AssetName) -> Asset:
    """Take an added token off the table. Payments in it are denied from then on."""
    asset = account.state.assets.find(_own_id(name))
    if asset is None or asset.removed:
        raise NotFound(f"This account has not added {name.asset} on {name.network}.")
    shown = _shown(asset)
    account.append(
        AssetRemoved(
            **account.stamp(), kind="asset_removed", network=shown.network, asset=shown.asset
        )
    )
    return shown


@declare.read(READERS + AGENT, "GET /v1/assets")
def list_assets(account: AccountView) -> Page[Asset]:
    """The tokens that the gate can value: the account's own, then the built-in ones."""
    added = [asset for asset in accounts.assets(account.tx, account.id) if not asset.removed]
    return Page(items=[_shown(asset) for asset in (*added, *BUILT_IN.values())], next=None)


def listed_asset(state: AccountState, terms: Terms) -> tokens.Asset | None:
    wanted = tokens.asset_id(network_of(terms), terms["asset"] or "")
    asset = state.assets.find(wanted) or BUILT_IN.get(wanted)
    return None if asset is None or asset.removed else asset


def _own_id(name: AssetName) -> str:
    network = parse_field("network", normal_network, name.network)
    if not tokens.is_address(network, name.asset):
        raise InvalidInput(("asset", f"must be the token's address on {network}"))
    wanted = tokens.asset_id(network, name.asset)
    if wanted in BUILT_IN:
        raise Conflict("built_in_asset", f"{name.asset} on {network} is built in, and is fixed.")
    return wanted


def _shown(asset: tokens.Asset) -> Asset:
    network, _, address = asset.id.partition(" ")
    return Asset(
        network=network,
        asset=address,
        currency=asset.currency,
        decimals=asset.decimals,
        testnet=asset.testnet,
        built_in=asset.id in BUILT_IN,
    )
