"""Prompt caching for providers that cache only up to a breakpoint, and charge extra for writing there."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from planloom.common.concurrency import off_the_clock
from planloom.models.protocol import Request

LEAST_CHARS = 4096  # providers cache no prefix under 1,024 tokens
LIFETIME = 300  # seconds, of a provider's cache entry


def breakpoints(request: Request) -> dict[int, int]:
    """For each message that ends a shared prefix worth caching: its index, and the prefix's length in it."""
    found, chars = {}, 0
    for index, message in enumerate(request.messages):
        if message.shared and (message.images or chars + message.shared >= LEAST_CHARS):
            found[index] = message.shared
        chars += len(message.content)
    return found


def caches_whole(request: Request) -> bool:
    return bool(request.tools) and request.grows


class WarmUps:
    """An entry can be read only once the reply that writes it has begun, so others wait for that."""

    def __init__(self) -> None:
        from cachetools import TTLCache

        self._begun: TTLCache[int, asyncio.Event] = TTLCache(1000, LIFETIME)

    @asynccontextmanager
    async def turn(self, model: str, request: Request) -> AsyncIterator[Callable[[], None]]:
        """Gives the function to call when the reply begins."""
        if not (points := breakpoints(request)):
            yield lambda: None
            return
        index = max(points)
        texts = (
            each.content[: points[index] if n == index else None]
            for n, each in enumerate(request.messages[: index + 1])
        )
        key = hash(
            (
                model,
                *texts,
                *(tool.name for tool in request.tools),
                *(image.sha256 for image in request.images),
            )
        )
        if first := self._begun.get(key):
            with off_the_clock():
                await first.wait()
        self._begun[key] = begun = first or asyncio.Event()
        try:
            yield begun.set
        finally:
            begun.set()
