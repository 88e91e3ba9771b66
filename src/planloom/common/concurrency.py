"""Helpers for threads and event loops: daemon threads, sync wrappers, per-loop resources and deadlines."""

import asyncio
import contextvars
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, Generic, ParamSpec, TypeVar

from planloom.errors import UsageError

P = ParamSpec("P")
T = TypeVar("T")


async def in_thread(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Like `asyncio.to_thread`, but on a daemon thread of its own.

    The loop's shared pool has few threads and is joined at exit, so one stuck call there would hold up
    other steps and the process. A cancelled call is abandoned: Python cannot stop a thread.
    """
    return await outcome_of(start_thread(function, *args, **kwargs))


def start_thread(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(function(*args, **kwargs))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return outcome


async def outcome_of(outcome: Future[T]) -> T:
    """Unlike `asyncio.wrap_future`, this never cancels it, and takes any exception."""
    loop, finished = asyncio.get_running_loop(), asyncio.Event()

    def wake(_: object) -> None:
        with suppress(RuntimeError):  # the loop has closed meanwhile
            loop.call_soon_threadsafe(finished.set)

    outcome.add_done_callback(wake)
    await finished.wait()
    return outcome.result()


async def together(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Like `gather`, but an error is raised only once the other calls, which are paid for, have ended."""
    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, BaseException):
            raise outcome
    return [outcome for outcome in outcomes if not isinstance(outcome, BaseException)]


def run_sync(name: str, call: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """For the `*_sync` twins of async methods."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        raise UsageError(f"{name}_sync cannot be used inside an event loop. Use `await {name}(…)`.")
    return asyncio.run(call())


class PerLoop(Generic[T]):
    """Makes a value on first use in each loop, and closes it when that loop shuts down."""

    def __init__(self, make: Callable[[], T], close: Callable[[T], Awaitable[object]]) -> None:
        self._make, self._close = make, close
        self._held: dict[asyncio.AbstractEventLoop, tuple[T, AsyncGenerator[None, None]]] = {}

    def get(self) -> T:
        loop = asyncio.get_running_loop()
        if loop not in self._held:
            value = self._make()
            # `asyncio.run` closes started generators on its way out; unlike a task, one costs nothing idle.
            keeper = self._keep(loop, value)
            self._held[loop] = value, keeper
            next(keeper.asend(None).__await__(), None)
        return self._held[loop][0]

    async def aclose(self) -> None:
        if held := self._held.get(asyncio.get_running_loop()):
            await held[1].aclose()

    async def _keep(self, loop: asyncio.AbstractEventLoop, value: T) -> AsyncGenerator[None, None]:
        try:
            yield
        finally:
            del self._held[loop]
            await self._close(value)


class Deadline:
    """Calls back after so many seconds, not counting those that its task spends `off_the_clock`."""

    def __init__(self, seconds: float, expire: Callable[[], object]) -> None:
        self._loop, self._expire, self._pauses = asyncio.get_running_loop(), expire, 0
        self._left = seconds

    def __enter__(self) -> "Deadline":
        self._timer = self._loop.call_later(self._left, self._expire)
        self._token = _deadline.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._pauses = -1  # a task that outlives it must not start it again
        self._timer.cancel()
        self._expire = lambda: None  # copies of the context outlive it, and must not keep the run alive
        _deadline.reset(self._token)

    @contextmanager
    def paused(self) -> Iterator[None]:
        if not self._pauses:
            self._left = self._timer.when() - self._loop.time()
            self._timer.cancel()
        self._pauses += self._pauses >= 0
        try:
            yield
        finally:
            self._pauses -= self._pauses > 0
            if not self._pauses:
                self._timer = self._loop.call_later(self._left, self._expire)


_deadline: contextvars.ContextVar[Deadline | None] = contextvars.ContextVar("deadline", default=None)


def off_the_clock() -> AbstractContextManager[None]:
    """For a wait that is not the task's own work, such as one for a rate limit."""
    return deadline.paused() if (deadline := _deadline.get()) else nullcontext()
