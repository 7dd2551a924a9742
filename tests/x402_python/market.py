"""A local seller that counts the signatures it receives, and a wallet that counts its own."""

import base64
import json
import threading
from http.server import ThreadingHTTPServer

from eth_account import Account
from x402.mechanisms.evm.signers import EthAccountSigner

from tests.sdk.middleman import Exchange
from tests.support.terms import TERMS

TRANSACTION = "0x" + "ab" * 32
TOKEN_DOMAIN = {"name": "USD Coin", "version": "2"}


def option(version, price="1000000", **changes):
    """One entry of `accepts`: a dollar of USDC on Base, with these changes."""
    terms = {name: value for name, value in TERMS.items() if name != "amount"}
    if version == 1:
        terms |= {"network": "base", "maxAmountRequired": price, "resource": "/declared"}
    else:
        terms |= {"amount": price}
    return terms | {"extra": TOKEN_DOMAIN} | changes


def encoded(value):
    return base64.b64encode(json.dumps(value).encode()).decode()


class Wallet(EthAccountSigner):
    def __init__(self):
        super().__init__(Account.create())
        self.signed = []

    def sign_typed_data(self, domain, types, primary_type, message):
        self.signed.append(message)
        return super().sign_typed_data(domain, types, primary_type, message)


class Sale(Exchange):
    def sell(self):
        seller = self.server
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if payment := self.headers["payment-signature"] or self.headers["x-payment"]:
            payload = json.loads(base64.b64decode(payment))
            seller.payments.append({"host": self.headers["host"], "body": body, **payload})
            (seller.when_paid.pop(0) if seller.when_paid else deliver)(self)
        elif seller.moved_to:
            self.answer(302, b"", location=seller.moved_to)
        else:
            challenge = {"x402Version": seller.version, "accepts": seller.accepts}
            challenge |= seller.declares
            if seller.version == 1:
                self.answer(402, json.dumps(challenge).encode())
            else:
                self.answer(402, b"{}", **{"payment-required": encoded(challenge)})

    do_GET = do_POST = sell  # noqa: N815


def deliver(sale, status=200, **headers):
    name = "x-payment-response" if sale.server.version == 1 else "payment-response"
    sale.answer(status, b'"goods"', **{name: sale.server.settlement}, **headers)


class Seller(ThreadingHTTPServer):
    """Each payment takes the next step of `when_paid`. Once that is empty, it delivers."""

    request_queue_size = 128

    def __init__(self, version):
        super().__init__(("127.0.0.1", 0), Sale)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.unlisted_url = f"http://localhost:{self.server_port}"
        self.version, self.accepts, self.declares = version, [option(version)], {}
        self.settlement = encoded({"success": True, "transaction": TRANSACTION, "network": "base"})
        self.moved_to, self.when_paid, self.payments = None, [], []
        self.closed = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,)).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()
