"""An agent stuck in a loop: it buys the same search until the gate says no.

    python examples/buyer.py SELLER_URL

It needs SPENDGATE_AGENT_KEY, and SPENDGATE_URL unless the gate is at its default address.
"""

import argparse
import sys

from eth_account import Account

from spendgate import SpendDenied, SpendgateError
from spendgate.x402 import guarded_requests, receipt_of


def buy_until_denied(seller_url: str) -> None:
    wallet = Account.create()  # thrown away, and never funded
    with guarded_requests(wallet) as session:
        while True:
            try:
                response = session.get(f"{seller_url}/search", timeout=10)
            except SpendDenied as denied:
                print(f"Denied, and nothing was signed: {denied}")
                return
            response.raise_for_status()
            receipt = receipt_of(response)
            if receipt is None:
                sys.exit("This seller asks for no payment.")
            print(f"Paid {receipt.amount} {receipt.currency}; {receipt.remaining} left", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Buy the same search until the gate says no.")
    parser.add_argument("seller_url", help="the address that examples/seller.py printed")
    try:
        buy_until_denied(parser.parse_args().seller_url.rstrip("/"))
    except SpendgateError as error:
        sys.exit(f"Nothing was signed: {error}")
