"""What calls cost: the policy file's prices first, then those that genai-prices ships with."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

import genai_prices
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, TieredPrices

from spendgate_supervisor.environment import Upstream
from spendgate_supervisor.gateway.calls import Call
from spendgate_supervisor.gateway.usage import Usage
from spendgate_supervisor.limits import Price

_MILLION = 1_000_000
_UNKNOWN_WINDOW_TOKENS = 1_000_000
_SEARCHES_KCOUNT = Decimal(10)  # what both providers ask for a thousand


class Rates(NamedTuple):
    """The most that one token can cost, in US dollars."""

    input: Decimal
    output: Decimal


@lru_cache(maxsize=1024)
def _listed(upstream: Upstream, model: str) -> ModelInfo | None:
    catalogue = get_snapshot()
    places: list[tuple[str | None, str | None]] = [(None, upstream.url)]
    try:
        catalogue.find_provider(None, None, upstream.url)
    except LookupError:  # a proxy, which may serve any provider's models
        places = [(upstream.provider, None), (None, None)]
    for provider_id, url in places:
        with suppress(LookupError):
            return catalogue.find_provider_model(model, None, provider_id, url)[1]
    return None


def window_tokens(upstream: Upstream, model: str) -> int:
    listed = _listed(upstream, model)
    return (listed and listed.context_window) or _UNKNOWN_WINDOW_TOKENS


class Prices:
    def __init__(self, own: Mapping[str, Price]) -> None:
        self._own = {
            model: ModelPrice(**dict(price), web_searches_kcount=_SEARCHES_KCOUNT)
            for model, price in own.items()
        }
        # Load the catalogue now, and not during the first call.
        genai_prices.calc_price(genai_prices.Usage(input_tokens=1), "gpt-4o", provider_id="openai")

    def find(
        self, upstream: Upstream, names: list[str], about: Mapping[str, Any]
    ) -> ModelPrice | None:
        """The price of a model that goes by these names, at the tier and speed in `about`."""
        for name in names:
            if name in self._own:
                return self._own[name]
        context = {name: str(about[name]) for name in ("service_tier", "speed") if name in about}
        for name in names:
            if listed := _listed(upstream, name):
                price = listed.get_prices(datetime.now(UTC), context)
                if price.input_mtok is not None:
                    return price
        return None

    def dearest_rates(self, upstream: Upstream, call: Call, input_tokens: int) -> Rates | None:
        """None if any of its models has no price."""
        input_keys, output_keys = ["input_mtok"], ["output_mtok"]
        if call.api != "messages" or b'"cache_control"' in call.body:
            input_keys.append("cache_write_mtok")
            if b'"1h"' in call.body:
                input_keys.append("cache_write_1h_mtok")
        if call.open_ended:
            input_keys.append("input_audio_mtok")
            output_keys.append("output_audio_mtok")
        prices = [self.find(upstream, [model], call.fields) for model in call.models]
        if not prices or None in prices:
            return None
        return Rates(
            *(
                max(_rate(getattr(price, key), input_tokens) for price in prices for key in keys)
                for keys in (input_keys, output_keys)
            )
        )

    def cost_usd(
        self, upstream: Upstream, call: Call, usage: list[Usage], about: Mapping[str, str]
    ) -> Decimal | None:
        own_names = [name for name in (about.get("model"), call.models[0]) if name]
        total, context = Decimal(0), {**call.fields, **about}
        for part in usage:
            price = self.find(upstream, [part.model], context) if part.model else None
            if price is None and (price := self.find(upstream, own_names, context)) is None:
                return None
            total += _cost_usd(price, part)
        return total


def _rate(price: Decimal | TieredPrices | None, input_tokens: int) -> Decimal:
    if isinstance(price, TieredPrices):
        reached = [tier.price for tier in price.tiers if tier.start <= input_tokens]
        price = max([price.base, *reached])
    return (price or Decimal(0)) / _MILLION


def _cost_usd(price: ModelPrice, usage: Usage) -> Decimal:
    counts = {name: count for name, count in usage._asdict().items() if count}
    for name in ("model", "reasoning_tokens"):
        counts.pop(name, None)
    try:
        return price.calc_price(genai_prices.Usage(**counts))["total_price"]
    except ValueError:  # the details contradict the totals, so no discount is given
        totals = {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
        return price.calc_price(genai_prices.Usage(**totals))["total_price"]
