"""x402 terms for one cent of USDC on Base."""

TERMS = {
    "scheme": "exact",
    "network": "eip155:8453",
    "amount": "10000",
    "asset": "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913",
    "payTo": "0x" + "1" * 40,
    "maxTimeoutSeconds": 300,
}


def offer(version=2, **changes):
    """The fields that make `Agent.ask` send these terms in place of a price."""
    x402 = {"version": version, "requirements": TERMS | changes}
    return {"amount": None, "currency": None, "x402": x402}
