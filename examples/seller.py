"""A local seller on the official x402 middleware. Nothing touches a chain.

    python examples/seller.py [--port N] [--price 1.00]

It prints its address. GET /search costs the price in Base Sepolia test USDC, and GET /signatures
says how many signed payments have arrived, valid or not.
"""

import argparse
import re
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

import uvicorn
from eth_account import Account
from eth_account.messages import encode_typed_data
from fastapi import FastAPI, Request, Response
from x402 import x402ResourceServer
from x402.http.middleware.fastapi import payment_middleware
from x402.http.types import PaymentOption, RouteConfig
from x402.mechanisms.evm.eip712 import build_typed_data_for_signing
from x402.mechanisms.evm.exact import register_exact_evm_server
from x402.mechanisms.evm.types import ExactEIP3009Payload
from x402.schemas import (
    PaymentPayload,
    PaymentRequirements,
    SettleResponse,
    SupportedKind,
    SupportedResponse,
    VerifyResponse,
)

CHAIN_ID = 84532
NETWORK = f"eip155:{CHAIN_ID}"
PAYEE = "0x" + "1" * 40


class OfflineFacilitator:
    """Checks a payment as the token's contract would, but for the balance. It moves no money."""

    def __init__(self) -> None:
        self._used_nonces: set[str] = set()

    def get_supported(self) -> SupportedResponse:
        kind = SupportedKind(x402_version=2, scheme="exact", network=NETWORK)
        return SupportedResponse(kinds=[kind])

    async def verify(
        self, payload: PaymentPayload, requirements: PaymentRequirements
    ) -> VerifyResponse:
        try:
            fault = self._fault(ExactEIP3009Payload.from_dict(payload.payload), requirements)
        except Exception:  # the eth libraries' errors have no common base
            fault = "invalid_payload"
        return VerifyResponse(is_valid=fault is None, invalid_reason=fault)

    async def settle(
        self, payload: PaymentPayload, requirements: PaymentRequirements
    ) -> SettleResponse:
        nonce = payload.payload["authorization"]["nonce"].lower()
        if nonce in self._used_nonces:
            return SettleResponse(
                success=False, error_reason="nonce_already_used", transaction="", network=NETWORK
            )
        self._used_nonces.add(nonce)
        # There is no transaction, and the nonce looks like one's hash.
        return SettleResponse(success=True, transaction=nonce, network=NETWORK)

    def _fault(self, payment: ExactEIP3009Payload, terms: PaymentRequirements) -> str | None:
        transfer = payment.authorization
        name, version = terms.extra["name"], terms.extra["version"]
        _, types, _, message = build_typed_data_for_signing(
            transfer, CHAIN_ID, terms.asset, name, version
        )
        domain = {
            "name": name,
            "version": version,
            "chainId": CHAIN_ID,
            "verifyingContract": terms.asset,
        }
        signed = encode_typed_data(domain, types, message)
        signer = Account.recover_message(signed, signature=payment.signature)
        if signer.lower() != transfer.from_address.lower():
            return "invalid_signature"
        if transfer.to.lower() != terms.pay_to.lower() or transfer.value != terms.amount:
            return "wrong_payee_or_amount"
        if not int(transfer.valid_after) < time.time() < int(transfer.valid_before):
            return "not_valid_now"
        return None


def shop(price_usd: str) -> FastAPI:
    app = FastAPI()
    # Always name the facilitator: the default is a public service.
    server = register_exact_evm_server(x402ResourceServer(OfflineFacilitator()), NETWORK)
    option = PaymentOption(scheme="exact", pay_to=PAYEE, price=f"${price_usd}", network=NETWORK)
    charge = payment_middleware({"GET /search": RouteConfig(accepts=option)}, server)
    received = 0

    @app.middleware("http")
    async def count_and_charge(
        request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        nonlocal received
        received += "payment-signature" in request.headers or "x-payment" in request.headers
        return await charge(request, call_next)

    @app.get("/search")
    async def search() -> dict[str, list[str]]:
        return {"results": ["Nothing new. Try searching again."]}

    @app.get("/signatures")
    async def signatures() -> dict[str, int]:
        return {"signatures": received}

    return app


def dollars(text: str) -> str:
    if not re.fullmatch(r"[0-9]+(\.[0-9]{1,6})?", text):
        raise argparse.ArgumentTypeError("must be a number of dollars, such as 0.25")
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description="A local x402 seller. Nothing touches a chain.")
    parser.add_argument("--port", type=int, default=4021, help="0 takes any free port")
    parser.add_argument("--price", type=dollars, default="1.00", help="of a search, in dollars")
    options = parser.parse_args()
    config = uvicorn.Config(shop(options.price), log_level="warning")
    try:
        listener = socket.create_server(("127.0.0.1", options.port))
    except (OSError, OverflowError) as error:
        parser.error(f"cannot listen on port {options.port}: {error}")
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    main()
