"""Runs sync tools in threads. A thread cannot be stopped, so a cancelled call's result is kept for resume."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar

from planloom.common.concurrency import outcome_of, start_thread

P = ParamSpec("P")
T = TypeVar("T")
MAX_KEPT = 1000

_key: ContextVar[str | None] = ContextVar("idempotency_key", default=None)
_kept: dict[str, Future[Any]] = {}  # of the process, since any engine in it may resume the run


def has(key: str) -> bool:
    return key in _kept


@contextmanager
def kept_under(key: str | None) -> Iterator[None]:
    token = _key.set(key)
    try:
        yield
    finally:
        _key.reset(token)


async def in_tool_thread(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Runs a sync tool, or reattaches to the cancelled call that had the same key."""
    key = _key.get()
    outcome: Future[T] = _kept.pop(key) if key in _kept else start_thread(function, *args, **kwargs)
    try:
        return await outcome_of(outcome)
    except asyncio.CancelledError:
        if key:
            _kept[key] = outcome
            if len(_kept) > MAX_KEPT:
                del _kept[next(iter(_kept))]
        raise
