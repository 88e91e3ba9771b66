"""Keeps enough of a table's requests waiting to fill the limiter, without holding every item in memory."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Self

from planloom.errors import BudgetSpent

MAX_REQUESTS = 300  # a little more than the limiter ever sends at once


class Window:
    """Runs tasks side by side. Its size grows with each one that ends, and the first error ends them all."""

    def __init__(self, size: int) -> None:
        self._size, self._held = size, 0
        self._tasks: dict[asyncio.Task[None], int] = {}  # each with its number of requests
        self._error: BaseException | None = None
        self._changed = asyncio.Event()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            # Under a spent budget, the requests that are under way are paid for, so they may finish.
            while self._tasks and isinstance(error or self._error, BudgetSpent | None):
                await self._next_change()
        finally:
            for task in self._tasks:
                task.cancel()
            if self._tasks:
                await asyncio.wait(self._tasks)
        if self._error and not error:
            raise self._error

    async def wait_for_room(self) -> None:
        while self._held >= self._size and not self._error:
            await self._next_change()
        if self._error:
            raise self._error

    def start(self, work: Callable[[], Coroutine[Any, Any, None]], requests: int = 1) -> None:
        task = asyncio.create_task(work())
        self._tasks[task], self._held = requests, self._held + requests
        task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._held -= self._tasks.pop(task)
        self._size = min(self._size + 1, MAX_REQUESTS)
        error = asyncio.CancelledError() if task.cancelled() else task.exception()
        self._error = self._error or error
        self._changed.set()

    async def _next_change(self) -> None:
        self._changed.clear()
        await self._changed.wait()
