"""Starts and resumes runs. The local runner drives each one as an asyncio task in this process."""

import asyncio
import gc
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from planloom.agent.session import Resources
from planloom.core.events import Event, RunResumed, RunStarted
from planloom.core.state import RunState
from planloom.errors import RunConflict, StoreError
from planloom.modes import state_from
from planloom.runtime.driver import Driver
from planloom.store import Log, Writer

GRACE_SECONDS = 5.0
MANY_RUNS = 20  # runs at once
LARGE_PLAN = 500  # steps, which are as much to walk
GC_UNDER_LOAD = (30_000, 3, 3)  # higher ones would let ended runs pile up
GC_DEFAULTS = (700, 2000)  # the first threshold, up to 3.12 and after

_runs = 0
_before: tuple[int, int, int] | None = None


class Runner(Protocol):
    @property
    def running(self) -> Collection[str]:
        """The runs that this process drives now."""

    async def start(
        self,
        started: RunStarted,
        notices: Sequence[Event],
        resources: Resources,
        content: Sequence[bytes] = (),
    ) -> None: ...

    async def wake(self, run_id: str, resources: Resources, first: Sequence[Event] = ()) -> int:
        """Continues a run, and returns its last `seq` until then. Raises `RunConflict` if it is running.

        To resume, `first` is `run_resumed` and what goes with it; after the user's input it is empty.
        """

    async def settled(self, run_id: str) -> RunState | None:
        """Waits until this process has no task left for the run. Returns its state if that task ended it."""

    async def aclose(self) -> None: ...


async def unfinished_state(writer: Writer, *, resuming: bool) -> RunState:
    """The state of a run that has just been claimed. One that has ended is released again."""
    state = state_from(writer.past)
    writer.past = []
    if state.done and not (resuming and state.lifecycle.resumable):
        await writer.release()
        raise RunConflict(f"The run {writer.run_id} has ended ({state.done.status}). Start a new one.")
    return state


class LocalRunner:
    def __init__(self, log: Log, on_end: Callable[[str], None] = lambda run_id: None) -> None:
        """`on_end` is called for each run that ends here and cannot be resumed."""
        self._log, self._on_end = log, on_end
        self._drives: dict[str, tuple[Driver, asyncio.Task[None]]] = {}

    @property
    def running(self) -> Collection[str]:
        return self._drives.keys()

    async def start(
        self,
        started: RunStarted,
        notices: Sequence[Event],
        resources: Resources,
        content: Sequence[bytes] = (),
    ) -> None:
        self._drive(
            Driver(self._log.create(started, content=content), state_from([started]), resources), notices
        )

    async def wake(self, run_id: str, resources: Resources, first: Sequence[Event] = ()) -> int:
        writer = await self._log.claim(run_id)
        last = writer.seen
        state = await unfinished_state(writer, resuming=bool(first))
        if resources.bare and not state.lifecycle.cancelled:
            await writer.release()
            raise RunConflict(f"The run {run_id} has been resumed meanwhile.")
        if not (first or state.lifecycle.waiting or state.lifecycle.cancelled):
            first = [RunResumed()]  # it was interrupted
        self._drive(Driver(writer, state, resources), first)
        return last

    async def settled(self, run_id: str) -> RunState | None:
        if not (drive := self._drives.get(run_id)):
            return None
        driver, task = drive
        await asyncio.wait([task])
        return driver.state if driver.finished and not driver.journal.writer.altered else None

    async def aclose(self) -> None:
        for driver, _ in self._drives.values():
            driver.suspend()
        for timeout in (GRACE_SECONDS, None):
            if tasks := [task for _, task in self._drives.values()]:
                await asyncio.wait(tasks, timeout=timeout)
            for task in tasks:
                task.cancel()

    def _drive(self, driver: Driver, first: Sequence[Event]) -> None:
        run_id = driver.state.run_id

        async def drive() -> None:
            try:
                with _fewer_collections(len(plan.steps) if (plan := driver.state.options.plan) else 0):
                    await driver.drive()
            except StoreError as error:
                driver.journal.writer.report_failure(error)
            finally:
                if not driver.state.lifecycle.resumable:
                    self._on_end(run_id)
                if self._drives[run_id][0] is driver:
                    del self._drives[run_id]

        driver.journal.record(*first)
        self._drives[run_id] = driver, asyncio.create_task(drive(), name=f"planloom run {run_id}")


@contextmanager
def _fewer_collections(steps: int) -> Iterator[None]:
    """Under load, raises the garbage collector's default thresholds until the last run ends."""
    global _runs, _before
    _runs += 1
    if (_runs >= MANY_RUNS or steps >= LARGE_PLAN) and gc.get_threshold()[0] in GC_DEFAULTS:
        _before = gc.get_threshold()
        gc.set_threshold(*GC_UNDER_LOAD)
    try:
        yield
    finally:
        _runs -= 1
        if not _runs and _before:
            if gc.get_threshold()[0] == GC_UNDER_LOAD[0]:
                gc.set_threshold(*_before)
            _before = None
