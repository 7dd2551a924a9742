"""Making an x402 client ask the gate, and leave the limits to it."""

from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any, TypeVar

from x402 import x402Client, x402ClientSync
from x402.client_base import RequirementsView, SpendControls
from x402.http import x402HTTPClient, x402HTTPClientSync
from x402.http.clients.httpx import x402AsyncTransport
from x402.http.clients.requests import x402HTTPAdapter
from x402.mechanisms.evm.exact import register_exact_evm_client
from x402.mechanisms.evm.upto.client import UptoEvmScheme

from spendgate import InvalidInput
from spendgate.x402._purchase import Witness, authorize, authorize_async

Payer = x402Client | x402ClientSync
_Payer = TypeVar("_Payer", x402Client, x402ClientSync)

NOT_PAYING = "does not pay through x402 itself; make one with guarded_httpx or guarded_requests"


def payer_for(wallet: Any, kind: type[_Payer]) -> Any:
    """An x402 client of this kind: the one given, or a new one for an EVM signer."""
    http_kind = x402HTTPClient if kind is x402Client else x402HTTPClientSync
    if isinstance(wallet, kind | http_kind):
        return wallet
    if not (hasattr(wallet, "sign_typed_data") and hasattr(wallet, "address")):
        # The value may be a private key, so only its type is shown.
        wanted = f"an eth_account account, an EVM signer or an {kind.__name__}"
        raise InvalidInput(("wallet", f"must be {wanted}, not {type(wallet).__name__}"))
    payer = register_exact_evm_client(kind(), wallet)
    return payer.register("eip155:*", UptoEvmScheme(wallet))


def enlist(paying: x402AsyncTransport | x402HTTPAdapter) -> None:
    """From here on its x402 client signs nothing that the gate has not allowed."""
    http_client: Any = paying._http_client
    if isinstance(http_client, Witness):
        return
    payer = http_client._client
    for method in ("_select_requirements_v1", "_select_requirements_v2"):
        setattr(payer, method, partial(_select, payer, method))
    _ask_gate_last(payer)
    # Again at each 402, since its owner may go on adding hooks.
    witness: Any = Witness(http_client, partial(_ask_gate_last, payer))
    paying._http_client = witness


def _ask_gate_last(payer: Payer) -> None:
    # Last, so that it judges what other hooks have changed and counts nothing that they abort.
    ours: Any = authorize_async if isinstance(payer, x402Client) else authorize
    hooks: list[Any] = payer._before_payment_creation_hooks
    if hooks[-1:] != [ours]:
        payer._before_payment_creation_hooks = [hook for hook in hooks if hook != ours] + [ours]


def _select(payer: Payer, method: str, options: list[RequirementsView]) -> Any:
    """The client chooses as it would unguarded. Only if it takes nothing are defaults lifted."""
    select, own = getattr(type(payer), method), payer._spend_controls
    # A chosen dollar limit covers only default assets, so to admit others would get round it.
    if own is False or own.get("max_amount_per_payment", False) is not False:
        return select(payer, options)
    any_price: SpendControls = {**own, "max_amount_per_payment": False}
    for controls in (own, any_price):
        with suppress(Exception):  # a user's selector may raise anything when it finds no option
            if chosen := select(copy(payer).set_spend_controls(controls), options):
                return chosen
    return select(copy(payer).set_spend_controls({"allowed_assets": True, **any_price}), options)
