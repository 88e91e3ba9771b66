"""Runs users' async tools, warns when one blocks the event loop, and abandons one that ignores a cancel."""

import asyncio
import logging
import threading
import time
import types
from collections.abc import Awaitable, Generator
from dataclasses import dataclass
from typing import Any

from planloom.tools.base import OutcomeUnknown

BLOCKED_SECONDS = 2.0
GRACE_SECONDS = 3.0  # for a cancelled tool to clean up

logger = logging.getLogger("planloom")
_running: dict[int, "Call"] = {}  # by thread: the call whose code is running at this moment
_watching = threading.Lock()


class Interrupted(BaseException):
    """Raised inside a tool that holds the loop when the process is told to stop."""


@dataclass
class Call:
    name: str
    resumed: float = 0
    reported: bool = False
    abandoned: bool = False


def interrupt_running_tool() -> None:
    """The last thing for a signal handler to call: the loop cannot act on a signal while a tool holds it."""
    if _running.pop(threading.get_ident(), None):
        raise Interrupted


async def supervise(name: str, work: Awaitable[Any]) -> Any:
    """Awaits a tool's work, and raises `CancelledError` on a cancel whatever the tool does with it."""
    call, steps = Call(name), [work.__await__()]
    del work  # `_drive` must hold the last reference

    async def run() -> tuple[Any, BaseException | None]:
        try:
            return await _drive(call, steps.pop()), None
        except BaseException as error:  # a SystemExit in a task would end the loop
            return None, error

    def abandon() -> None:
        if not task.done():
            logger.warning("The tool '%s' ignored its cancellation, and was abandoned.", name)
            call.abandoned = True
            task.cancel()

    task = asyncio.create_task(run())
    try:
        result, error = await asyncio.shield(task)
    except asyncio.CancelledError:
        task.cancel()
        timer = task.get_loop().call_later(GRACE_SECONDS, abandon)
        task.add_done_callback(lambda _: timer.cancel())
        await asyncio.wait([task])
        raise
    if isinstance(error, Interrupted):
        await asyncio.sleep(GRACE_SECONDS)  # the signal's own cancel is on its way
        raise OutcomeUnknown(f"The tool '{name}' was interrupted by a signal.")
    if error is not None:
        raise error
    return result


@types.coroutine
def _drive(call: Call, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    """Like `yield from`, but it notes when the tool's code runs, and can leave it unfinished."""
    thread = threading.get_ident()
    thrown: BaseException | None = None
    while not call.abandoned:
        call.resumed = time.monotonic()
        try:
            _running[thread] = call
            if _watching.acquire(blocking=False):
                threading.Thread(target=_watch, daemon=True).start()
            awaited = steps.send(None) if thrown is None else steps.throw(thrown)
        except StopIteration as end:
            return end.value
        finally:
            _running.pop(thread, None)
        try:
            thrown = None
            yield awaited
        except GeneratorExit:
            raise
        except BaseException as error:  # a cancel, or the failure of what it awaited
            thrown = error
    # Finalised now, it parks on the loop. At exit there is none, and a loop round a bare `except` would spin.
    del steps
    return None


def _watch() -> None:
    while True:
        time.sleep(BLOCKED_SECONDS / 2)
        for call in _running.copy().values():
            if not call.reported and time.monotonic() - call.resumed > BLOCKED_SECONDS:
                call.reported = True
                logger.warning(
                    "The tool '%s' is blocking the event loop, so every run waits for it. "
                    "Make it a plain `def`, which runs in a thread, or await its slow calls.",
                    call.name,
                )
        if not _running:
            _watching.release()
            if not _running or not _watching.acquire(blocking=False):
                return
