"""Starts and resumes runs on a cluster: it writes to the log, and asks Temporal for a worker."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress

from planloom.agent.journal import Journal
from planloom.agent.session import Resources
from planloom.common.settings import Settings
from planloom.core.events import Event, Notice, RunResumed, RunStarted
from planloom.core.state import RunState
from planloom.errors import Fenced, PlanloomError, RunConflict, UsageError
from planloom.modes import state_from
from planloom.runtime.cluster.connection import Temporal, TemporalError
from planloom.runtime.driver import Driver
from planloom.runtime.runner import unfinished_state
from planloom.store import Log, Writer

NO_WORKER = "No worker has asked for work lately, so the run waits for one. Start `planloom worker`."
WORKER_CHECK_SECONDS = 60


class TemporalRunner:
    running: Collection[str] = ()

    def __init__(self, log: Log, settings: Settings, *, takes_contexts: bool = False) -> None:
        self._takes_contexts = takes_contexts  # the workers ask `context_for`
        self._log, self._temporal = log, Temporal(settings)
        self._next_worker_check = 0.0

    async def start(
        self,
        started: RunStarted,
        notices: Sequence[Event],
        resources: Resources,
        content: Sequence[bytes] = (),
    ) -> None:
        self._check_context(resources)
        notices = [*notices, *await self._no_worker_notice()]
        writer = self._log.create(started, placed=True, content=content)
        try:
            await _record_and_release(writer, state_from([started]), notices)
            await self._temporal.wake(started.run_id)
        except BaseException:
            with suppress(PlanloomError):  # nobody has learnt its id, so it must not run later
                await self._log.delete(started.run_id)
            raise

    async def wake(self, run_id: str, resources: Resources, first: Sequence[Event] = ()) -> int:
        self._check_context(resources)
        interrupted = (
            await self._log.summary(run_id)
        ).status == "interrupted"  # it began outside the cluster
        writer = await self._log.claim(run_id, placed=True)
        last = writer.seen
        state = await unfinished_state(writer, resuming=bool(first))
        try:
            if state.lifecycle.cancelled and not first:  # ending it takes no worker
                await Driver(writer, state, resources).drive()
                return last
            await _record_and_release(writer, state, first or ([RunResumed()] if interrupted else []))
        except Fenced:
            raise RunConflict(f"A worker has just taken up the run {run_id}.") from None
        try:
            await self._temporal.wake(run_id)
        except TemporalError as error:
            raise TemporalError(
                f"That is recorded, and the run continues once Temporal is back. {error}"
            ) from None
        return last

    async def settled(self, run_id: str) -> None:
        """This process drives nothing."""

    async def aclose(self) -> None:
        """Runs continue without this process."""

    def _check_context(self, resources: Resources) -> None:
        if resources.context is not None and not self._takes_contexts:
            raise UsageError(
                "`context=` stays in this process, so a cluster's workers cannot have it. Leave it out, or "
                "define `context_for(owner)` in the file that `planloom worker --tools` loads, and make "
                "this engine with `context_for=` too."
            )

    async def _no_worker_notice(self) -> list[Notice]:
        if time.monotonic() > self._next_worker_check:
            if not await self._temporal.has_workers():
                return [Notice(message=NO_WORKER)]
            self._next_worker_check = time.monotonic() + WORKER_CHECK_SECONDS
        return []


async def _record_and_release(writer: Writer, state: RunState, events: Sequence[Event]) -> None:
    Journal(writer, state).record(*events)
    await writer.release()
    if writer.error:
        raise writer.error
