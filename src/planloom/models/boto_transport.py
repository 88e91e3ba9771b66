"""Sends boto's requests over our own HTTP client.

boto waits in threads that cannot be cancelled and that the process joins at exit, so a stalled call would
hold both for an hour. Here a thread only waits for the event loop, and stops waiting when its call ends.
"""

import asyncio
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import httpx2

T = TypeVar("T")
_current: ContextVar["Exchange"] = ContextVar("exchange")  # anyio hands the context on to boto's thread


class Exchange:
    """One request, and its response's body as botocore reads one."""

    def __init__(self, http: httpx2.AsyncClient) -> None:
        self._http, self._loop = http, asyncio.get_running_loop()
        self._lock, self._ended = threading.Lock(), False
        self._waiting: Future[Any] | None = None
        self._response: httpx2.Response | None = None

    def send(self, request: Any) -> Any:
        from botocore.awsrequest import AWSResponse

        async def post() -> httpx2.Response:
            headers = dict(request.headers)
            built = self._http.build_request(
                request.method, request.url, headers=headers, content=request.body
            )
            self._response = await self._http.send(built, stream=True)
            return self._response

        response = self._on_loop(post)
        return AWSResponse(request.url, response.status_code, response.headers, self)

    def stream(self) -> Iterator[bytes]:
        assert self._response
        chunks = self._response.aiter_bytes()
        return iter(lambda: self._on_loop(lambda: anext(chunks, b"")), b"")

    def close(self) -> None:
        """botocore calls this from a thread; `end` does the work."""

    async def end(self) -> None:
        with self._lock:
            self._ended = True
        if self._waiting:
            self._waiting.cancel()
        if self._response:
            await self._response.aclose()

    def _on_loop(self, action: Callable[[], Awaitable[T]]) -> T:
        async def act() -> T:
            return await action()

        with self._lock:
            if self._ended:
                raise ConnectionAbortedError("The call has ended.")
            self._waiting = waiting = asyncio.run_coroutine_threadsafe(act(), self._loop)
        return waiting.result()


def send(request: Any, **_: Any) -> Any:
    """For botocore's `before-send` event, whose handler may supply the response."""
    return _current.get().send(request)


@asynccontextmanager
async def sending_over(http: httpx2.AsyncClient) -> AsyncIterator[None]:
    token = _current.set(exchange := Exchange(http))
    try:
        yield
    finally:
        _current.reset(token)
        await exchange.end()
