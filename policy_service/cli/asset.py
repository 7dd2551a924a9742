"""`spendgate asset`: the tokens that an account accepts prices in."""

from typing import Annotated

import typer

from policy_service.cli.connection import Need, connect
from policy_service.cli.options import AsJson, DataDir
from policy_service.cli.output import Table, say, say_json

app = typer.Typer(no_args_is_help=True, help="Manage the tokens that x402 prices may be in.")

Network = Annotated[str, typer.Argument(help="CAIP-2, such as eip155:56.")]
Address = Annotated[str, typer.Argument(help="The token's address.")]


@app.command()
def add(
    network: Network,
    address: Address,
    decimals: Annotated[int, typer.Option(help="Check this on the chain, not with a seller.")],
    currency: Annotated[str, typer.Option(help="One token is worth 1 of this.")] = "USD",
    testnet: Annotated[bool, typer.Option("--testnet", help="Mark it as test money.")] = False,
    as_json: AsJson = False,
    data_dir: DataDir = None,
) -> None:
    """List a token, or correct one that you listed.

    Example: spendgate asset add eip155:56 0x55d398326f99059fF775485246999027B3197955 --decimals 18
    """
    with connect(data_dir, Need.CHANGE) as link:
        asset = link.owner.set_asset(
            network, address, currency=currency, decimals=decimals, testnet=testnet
        )
    if as_json:
        say_json(asset)
    else:
        say(f"{10**asset.decimals:,} units of {asset.asset} now count as 1 {asset.currency}.")


@app.command()
def remove(
    network: Network, address: Address, as_json: AsJson = False, data_dir: DataDir = None
) -> None:
    """Stop valuing a token that you listed, so that payments in it are denied.

    Example: spendgate asset remove eip155:56 0x55d398326f99059fF775485246999027B3197955
    """
    with connect(data_dir, Need.CHANGE) as link:
        asset = link.owner.remove_asset(network, address)
    if as_json:
        say_json(asset)
    else:
        say(f"Payments in {asset.asset} on {asset.network} are now denied.")


@app.command("list")
def list_assets(as_json: AsJson = False, data_dir: DataDir = None) -> None:
    """Show every token that the gate can value.

    Example: spendgate asset list
    """
    with connect(data_dir, Need.READ) as link:
        assets = link.owner.assets()
    if as_json:
        say_json(assets)
        return
    Table("Network", "Address", "Currency", "Decimals", "Kind", "Source", right=["Decimals"]).show(
        (
            asset.network,
            asset.asset,
            asset.currency,
            asset.decimals,
            "testnet" if asset.testnet else "mainnet",
            "built in" if asset.built_in else "added",
        )
        for asset in assets
    )
