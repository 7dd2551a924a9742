"""Making an x402 client ask the gate, and leave the limits to it."""

from functools import partial
from typing import Any, TypeVar

from x402 import x402Client, x402ClientSync
from x402.client_base import RequirementsView
from x402.http import x402HTTPClient, x402HTTPClientSync
from x402.http.clients.httpx import x402AsyncTransport
from x402.http.clients.requests import x402HTTPAdapter
from x402.mechanisms.evm.exact import register_exact_evm_client
from x402.mechanisms.evm.upto.client import UptoEvmScheme
from x402.schemas import find_schemes_by_network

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
    _take_charge(payer)
    # Again at each 402, since its owner may go on adding hooks and limits.
    witness: Any = Witness(http_client, partial(_take_charge, payer))
    paying._http_client = witness


def _take_charge(payer: Payer) -> None:
    # Last, so that it judges what other hooks have changed and counts nothing that they abort.
    ours: Any = authorize_async if isinstance(payer, x402Client) else authorize
    hooks: list[Any] = payer._before_payment_creation_hooks
    if hooks[-1:] != [ours]:
        payer._before_payment_creation_hooks = [hook for hook in hooks if hook != ours] + [ours]
    _lift_default_limits(payer)


def _lift_default_limits(payer: Payer) -> None:
    """Drop x402's $1 limit and list of assets, but nothing that the client's owner chose."""
    if payer._spend_controls is False:
        return
    controls = payer._spend_controls.copy()
    # A chosen dollar limit covers only default assets, so to admit others would get round it.
    if controls.setdefault("max_amount_per_payment", False) is False:
        controls.setdefault("allowed_assets", True)
    payer.set_spend_controls(controls)
    if not any(isinstance(policy, _UsualFirst) for policy in payer._policies):
        payer._policies = [_UsualFirst(payer), *payer._policies]


class _UsualFirst:
    """Options within x402's default limits go first, so lifting them never worsens the choice."""

    def __init__(self, payer: Payer) -> None:
        self._schemes: dict[int, Any] = {1: payer._schemes_v1, 2: payer._schemes}

    def __call__(self, version: int, options: list[RequirementsView]) -> list[RequirementsView]:
        return sorted(options, key=partial(self._unusual, version))

    def _unusual(self, version: int, option: RequirementsView) -> tuple[bool, bool]:
        """Whether the asset is not a default one, and whether the price is over $1."""
        schemes = find_schemes_by_network(self._schemes[version], option.network) or {}
        find_asset = getattr(schemes.get(option.scheme), "find_default_asset", None)
        asset = find_asset and find_asset(option.asset, option.network)
        if not asset:
            return True, True
        amount = option.get_amount()
        return False, not amount.isdecimal() or int(amount) > 10 ** asset["decimals"]
