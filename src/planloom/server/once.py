"""Idempotency keys: a request that is sent again, because its reply was lost, takes effect once."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Annotated

from fastapi import Header

IdempotencyKey = Annotated[str | None, Header(max_length=200)]
MAX_KEYS = 10_000


class Once:
    def __init__(self) -> None:
        self._outcomes: dict[Hashable, asyncio.Future[str]] = {}

    async def do(self, key: str | None, scope: Hashable, act: Callable[[], Awaitable[str]]) -> str:
        """What `act` gave, or will give, for this key. One that failed is tried again."""
        if not key:
            return await act()
        outcome = self._outcomes.get((scope, key))
        if not outcome or (outcome.done() and (outcome.cancelled() or outcome.exception())):
            outcome = self._outcomes[scope, key] = asyncio.ensure_future(act())
            if len(self._outcomes) > MAX_KEYS:
                del self._outcomes[next(iter(self._outcomes))]
        return await asyncio.shield(outcome)
