"""Where runs are driven. In one process, each is a task that the host owns."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from typing import Protocol

from planloom.agent.session import Resources
from planloom.core.events import Event, RunResumed, RunStarted
from planloom.core.state import RunState
from planloom.errors import RunConflict, StoreError
from planloom.modes import state_from
from planloom.runtime.collector import counted_run
from planloom.runtime.driver import Driver
from planloom.store import Log, Writer

GRACE_SECONDS = 5.0


class Host(Protocol):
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
        """Goes on with a run, and returns its last `seq` before that. `RunConflict` if it is being driven.

        To resume, `first` is `run_resumed` and what goes with it; after the user's input it is empty.
        """

    async def settled(self, run_id: str) -> RunState | None:
        """Waits until this process has no task left for the run. Gives its state if that task ended it."""

    async def aclose(self) -> None: ...


async def unfinished_state(writer: Writer, *, resuming: bool) -> RunState:
    """The state of a run that has just been claimed. One that cannot go on is let go again."""
    state = state_from(writer.past)
    writer.past = []
    if state.done and not (resuming and state.lifecycle.resumable):
        await writer.release()
        raise RunConflict(f"The run {writer.run_id} has ended ({state.done.status}). Start a new one.")
    return state


class LocalHost:
    def __init__(self, log: Log, on_over: Callable[[str], None] = lambda run_id: None) -> None:
        """`on_over` hears of each run that ends here for good."""
        self._log, self._on_over = log, on_over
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
            driver.leave()
        for patience in (GRACE_SECONDS, None):
            if tasks := [task for _, task in self._drives.values()]:
                await asyncio.wait(tasks, timeout=patience)
            for task in tasks:
                task.cancel()

    def _drive(self, driver: Driver, first: Sequence[Event]) -> None:
        run_id = driver.state.run_id

        async def drive() -> None:
            try:
                with counted_run(len(plan.steps) if (plan := driver.state.options.plan) else 0):
                    await driver.drive()
            except StoreError:
                pass  # the run's listeners get it from the log
            finally:
                if not driver.state.lifecycle.resumable:
                    self._on_over(run_id)
                if self._drives[run_id][0] is driver:
                    del self._drives[run_id]

        driver.journal.record(*first)
        self._drives[run_id] = driver, asyncio.create_task(drive(), name=f"planloom run {run_id}")
