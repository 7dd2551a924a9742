"""The networks and tokens that the rules know.

A replay reads both tables, so they never change. `policy_service/assets.py` takes additions.
"""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

# Without story, educhain and skale-base-sepolia, for which the official SDKs sign on different
# chains.
V1_NETWORKS = {
    "base": "eip155:8453",
    "base-sepolia": "eip155:84532",
    "ethereum": "eip155:1",
    "polygon": "eip155:137",
    "polygon-amoy": "eip155:80002",
    "avalanche": "eip155:43114",
    "avalanche-fuji": "eip155:43113",
    "abstract": "eip155:2741",
    "abstract-testnet": "eip155:11124",
    "iotex": "eip155:4689",
    "sei": "eip155:1329",
    "sei-testnet": "eip155:1328",
    "peaq": "eip155:3338",
    "megaeth": "eip155:4326",
    "monad": "eip155:143",
    "monad-testnet": "eip155:10143",
    "stable": "eip155:988",
    "stable-testnet": "eip155:2201",
    "celo": "eip155:42220",
    "flare": "eip155:14",
    "solana": "solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp",
    "solana-devnet": "solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1",
    "solana-testnet": "solana:4uhcVJyU9pJkvQyS88uRDiswHXSCkY3z",
}

_ADDRESSES = {
    "eip155": re.compile(r"0x[0-9a-fA-F]{40}"),
    "solana": re.compile(r"[1-9A-HJ-NP-Za-km-z]{32,44}"),
}


@dataclass(slots=True)
class Asset:
    id: str
    """The CAIP-2 network, a space, and the address in its normal form."""
    currency: str
    decimals: int
    testnet: bool
    removed: bool = False


def is_address(network: str, address: str) -> bool:
    """On a kind of network that the gate does not know, anything may be an address."""
    pattern = _ADDRESSES.get(network.partition(":")[0])
    return pattern is None or pattern.fullmatch(address) is not None


def normal_address(address: str) -> str:
    """Case does not matter in an EVM address, and does in others."""
    return address.lower() if _ADDRESSES["eip155"].fullmatch(address) else address


def asset_id(network: str, address: str) -> str:
    return f"{network} {normal_address(address)}"


def _read_tokens() -> dict[str, Asset]:
    """The default assets of the official x402 SDK, all of which are dollars."""
    table = Path(__file__).with_name("tokens.csv").read_text(encoding="utf-8")
    assets = (
        Asset(
            asset_id(row["network"], row["asset"]),
            "USD",
            int(row["decimals"]),
            row["kind"] == "testnet",
        )
        for row in csv.DictReader(table.splitlines())
    )
    return {asset.id: asset for asset in assets}


TOKENS = _read_tokens()
