"""Prices and context windows, from the list that ships with genai-prices."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

Cost = Callable[[int, int, int], float]  # input, output and cached tokens to US dollars


@dataclass(frozen=True)
class Listing:
    window: int | None = None
    cost: Cost | None = None


def flat_cost(input_price: float, output_price: float, cached_price: float | None = None) -> Cost:
    cached_rate = input_price if cached_price is None else cached_price
    return lambda read, written, cached: (
        ((read - cached) * input_price + cached * cached_rate + written * output_price) / 1e6
    )


@cache
def listing(price_list: str, model: str) -> Listing:
    import genai_prices

    try:
        found = genai_prices.calc_price(genai_prices.Usage(input_tokens=1), model, provider_id=price_list)
    except LookupError:
        return Listing()

    def cost(read: int, written: int, cached: int) -> float:
        usage = genai_prices.Usage(input_tokens=read, output_tokens=written, cache_read_tokens=cached)
        return float(found.model.calc_price(usage, found.provider).total_price)

    return Listing(found.model.context_window, cost)
