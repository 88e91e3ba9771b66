"""Resumes the runs that a stopped or crashed server left unfinished."""

import asyncio
import logging
from collections.abc import Sequence
from contextvars import Context

from planloom.common.concurrency import PerLoop
from planloom.core.events import Event, RunStarted
from planloom.errors import PlanloomError, RunConflict, UnknownRun, UsageError
from planloom.server.service import Busy, Service

SWEEP_SECONDS = 5
MAX_RESUMES_WITHOUT_PROGRESS = 5  # a run that keeps taking the process down is left to the user
logger = logging.getLogger("planloom.server")


class Recovery:
    def __init__(self, service: Service) -> None:
        self._service, self._engine = service, service.engine
        self._left_alone: dict[str, int] = {}  # each with its last `seq`, so that it is read only once
        self._warnings: set[str] = set()
        # In a context of its own, or the runs would inherit the trace of whichever request came first.
        self._sweeping = PerLoop(lambda: asyncio.create_task(self._keep_sweeping(), context=Context()), _stop)

    def begin(self) -> None:
        """Requests call this too, because a mounted app gets no lifespan."""
        if not self._engine.settings.get("PLANLOOM_TEMPORAL_ADDRESS"):  # there, workers see to it
            self._sweeping.get()

    async def aclose(self) -> None:
        await self._sweeping.aclose()

    async def _keep_sweeping(self) -> None:
        # Not only at the start: a run's last owner may still be on its way out, or be another server.
        while True:
            try:
                await self._sweep()
            except Busy:
                pass
            except PlanloomError as error:
                self._warn_once(f"Interrupted runs cannot be looked for: {error}")
            await asyncio.sleep(SWEEP_SECONDS)

    async def _sweep(self) -> None:
        # Waiting runs too: the process that recorded the user's answer may have died before resuming.
        stopped = {
            run.run_id: run.last_seq
            for status in ("interrupted", "waiting")
            for run in await self._service.every_run(status=status)
        }
        self._left_alone = dict(self._left_alone.items() & stopped.items())
        for run_id in [run_id for run_id in stopped if run_id not in self._left_alone]:
            self._service.check_capacity()
            try:
                if not await self._recover(run_id):
                    self._left_alone[run_id] = stopped[run_id]
            except (RunConflict, UnknownRun):
                pass  # someone else was quicker
            except PlanloomError as error:  # an MCP server or a model may be back by the next sweep
                self._warn_once(f"Run {run_id} cannot continue in this server: {error}")

    async def _recover(self, run_id: str) -> bool:
        events = await self._engine.log.read(run_id)
        started = events[0]
        if not isinstance(started, RunStarted) or not started.options.launch.get("outlives_server"):
            return False
        began_here = started.options.launch.get("server", started.options.workspace) == self._service.folder
        if not began_here or events[-1].type == "run_waiting":
            return False
        if _resumes_without_progress(events) >= MAX_RESUMES_WITHOUT_PROGRESS:
            self._warn_once(f"Run {run_id} is left interrupted: it keeps stopping with no progress.")
            return False
        if reason := await self._service.reason_to_refuse(started.options):
            raise UsageError(f"It {reason}.")
        # Not `Run.resume`, which is the user's decision: it would undo a cancel and renew a spent budget.
        await self._engine.runner.wake(run_id, await self._engine.resources_for(run_id, started.options))
        return True

    def _warn_once(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            logger.warning("%s", self._engine.settings.redact(message))


def _resumes_without_progress(events: Sequence[Event]) -> int:
    resumes = 0
    for event in events:
        if event.type == "run_resumed":
            resumes += 1
        elif event.type == "tool_result" or (event.type == "model_call" and event.reply):
            resumes = 0
    return resumes


async def _stop(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])
