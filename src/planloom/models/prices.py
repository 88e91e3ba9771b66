"""A model's price and context window, from the settings or the list that ships with genai-prices."""

import asyncio
import re
from functools import cache
from typing import TYPE_CHECKING

from planloom.core.messages import Reply, Usage
from planloom.models.config import ModelConfig

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

# What the price list lacks, by how a model's name begins: the window and the longest reply, in tokens.
# OpenAI and Bedrock count a request's allowance against the rate limit, so theirs keep the usual one.
FAMILIES: dict[re.Pattern[str], tuple[int | None, int | None]] = {
    re.compile(r"(google/|models/)?gemini-(2\.5|[3-9]).*(pro|flash)(?!.*(image|tts|live))"): (
        1_048_576,
        65_536,
    ),
    re.compile(r"~?anthropic/claude-(sonnet|haiku|opus)-(4\.[5-9]|[5-9])"): (200_000, 64_000),
    re.compile(r"gpt-[5-9](?!.*(chat|image))"): (272_000, None),
}


@cache
def _look_up(price_list: str, model: str) -> "PriceCalculation | None":
    import genai_prices

    try:
        return genai_prices.calc_price(genai_prices.Usage(input_tokens=1), model, provider_id=price_list)
    except LookupError:
        return None


class Price:
    """The list is slow to import, so it is read off the loop, if it applies at all."""

    def __init__(self, config: ModelConfig) -> None:
        options = config.options
        self._list, self._model = config.price_list, config.model
        self._loaded = self._list is None
        known = (limits for name, limits in FAMILIES.items() if self._list and name.match(config.model))
        self._window, self.output_limit = next(known, (None, None))
        self._rates: tuple[float, float, float] | None = None
        if options.input_price is not None and options.output_price is not None:
            cached_price = options.input_price if options.cached_price is None else options.cached_price
            self._rates = options.input_price, options.output_price, cached_price
        elif config.provider.adapter == "embedded":
            self._rates = 0, 0, 0

    async def load(self) -> None:
        if not self._loaded:
            await asyncio.to_thread(self._listing)

    def _listing(self) -> "PriceCalculation | None":
        found = _look_up(self._list, self._model) if self._list else None
        self._loaded = True
        return found

    @property
    def window(self) -> int | None:
        """None until the list has been read, and for a model that it lacks."""
        listing = self._listing() if self._loaded else None
        return (listing and listing.model.context_window) or self._window

    @property
    def known(self) -> bool:
        return self._rates is not None or self._listing() is not None

    async def with_cost(self, reply: Reply, cache_writes: int) -> Reply:
        """Writing to a cache has a price of its own, and `Usage` does not count it."""
        await self.load()
        usage = reply.usage.model_copy(update={"cost": self.cost(reply.usage, cache_writes)})
        return reply.model_copy(update={"usage": usage})

    def cost(self, usage: Usage, cache_writes: int = 0) -> float | None:
        """In US dollars."""
        cached = min(usage.cached_tokens, usage.input_tokens)
        if self._rates:
            tokens = usage.input_tokens - cached, usage.output_tokens, cached
            return sum(count * rate for count, rate in zip(tokens, self._rates, strict=True)) / 1e6
        if (listing := self._listing()) is None:
            return None
        import genai_prices

        used = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=cached,
            cache_write_tokens=min(cache_writes, usage.input_tokens - cached),
        )
        return float(listing.model.calc_price(used, listing.provider).total_price)
