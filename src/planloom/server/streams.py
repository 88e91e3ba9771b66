"""Server-sent event streams, and runs that are cancelled when their client disconnects."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Any

import anyio
from sse_starlette import EventSourceResponse
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Scope, Send

from planloom.api.run import Run
from planloom.core.events import Event, Halt
from planloom.errors import PlanloomError, RunConflict, StoreError, UnknownRun
from planloom.server.service import Service

logger = logging.getLogger("planloom.server")
SIGNED_OUT = "You are no longer signed in."
STREAM: dict[int | str, dict[str, Any]] = {
    200: {"description": "Server-sent events.", "content": {"text/event-stream": {}}}
}


@dataclass
class BoundRun:
    """A run that lasts only as long as the request that started it."""

    run: Run
    after: int = 0
    detached: bool = False  # the run has ended, or is meant to stay

    async def events(self) -> AsyncGenerator[Event, None]:
        async with aclosing(self.run.events(self.after)) as events:
            async for event in events:
                self.detached = event.type == "done"
                yield event

    async def aclose(self) -> None:
        """Cancels the run. This is mostly called while the request itself is being cancelled."""
        if not self.detached:
            with anyio.CancelScope(shield=True), suppress(RunConflict, StoreError, UnknownRun):
                await self.run.cancel()


class Stream(EventSourceResponse):
    """Sends frames, with keep-alives. However it ends, it cancels the run that is bound to it."""

    def __init__(
        self,
        service: Service,
        frames: AsyncGenerator[bytes, None],
        bound: BoundRun | None = None,
        error_frame: Callable[[str], bytes] | None = None,
    ) -> None:
        async def to_the_end() -> AsyncGenerator[bytes, None]:
            try:
                async with aclosing(frames):
                    async for each in frames:
                        yield each
            except PlanloomError as error:  # the status has been sent, so only a last frame can tell
                logger.warning("A stream broke off: %s", error)
                yield self._error_frame(service.engine.settings.redact(str(error)))

        super().__init__(to_the_end(), ping=service.settings.planloom_keepalive_seconds, sep="\n")
        self._service, self._bound, self._error_frame = service, bound, error_frame or _halt_frame

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if self._service.sign_in_again:
                await self._while_signed_in(scope, receive, send)
            else:
                await super().__call__(scope, receive, send)
        finally:
            if self._bound:
                await self._bound.aclose()

    async def _while_signed_in(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_open = False

        async def noting(message: Message) -> None:
            nonlocal is_open
            is_open = message.get("more_body", True)
            await send(message)

        with anyio.CancelScope() as streaming:
            watching = asyncio.create_task(self._on_sign_out(streaming.cancel))
            try:
                await super().__call__(scope, receive, noting)
            finally:
                watching.cancel()
        if streaming.cancel_called and is_open:
            await send({"type": "http.response.body", "body": self._error_frame(SIGNED_OUT)})

    async def _on_sign_out(self, end: Callable[[], None]) -> None:
        service = self._service
        while service.sign_in_again:
            await asyncio.sleep(service.settings.planloom_sign_in_check_seconds)
            try:
                if (await service.sign_in_again()).owner != service.engine.owner:
                    break
            except HTTPException:
                break
            except Exception as error:  # a database that is away for a moment signs nobody out
                logger.warning("A stream's sign-in cannot be checked: %r", error)
        end()


def frame(json: str, head: str = "") -> bytes:
    # JSON may hold these three as they are, but many clients split lines at them.
    line = json.replace("\x85", r"\u0085").replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")
    return f"{head}data: {line}\n\n".encode()


def _halt_frame(message: str) -> bytes:
    """It is not in the log, so it has no id, and a client that rejoins misses nothing."""
    return frame(Halt(cause="error", error=message, time=time.time()).model_dump_json(), "event: halt\n")


async def event_frames(events: AsyncGenerator[Event, None]) -> AsyncGenerator[bytes, None]:
    async with aclosing(events):
        async for event in events:
            yield frame(event.model_dump_json(), f"id: {event.seq}\nevent: {event.type}\n")
