"""The Temporal activity: loads a run or one step from the log, and drives it as a single process would."""

import asyncio
import hashlib
import logging
import math
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from typing import Protocol

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from planloom.agent.session import Resources, Session
from planloom.common.settings import Settings
from planloom.core.events import Halt
from planloom.core.options import Options
from planloom.core.state import RunState
from planloom.core.work import Work
from planloom.errors import Fenced, PlanloomError, RunConflict, StoreError, UnknownRun, UsageError
from planloom.modes import state_from
from planloom.runtime.cluster.budget import SharedBudgetTracker
from planloom.runtime.cluster.connection import Temporal
from planloom.runtime.cluster.workflow import ACTIVITY, Job
from planloom.runtime.driver import CLEAN_UP_SECONDS, Driver
from planloom.store import Log

MAX_ATTEMPTS = 10  # then the run fails, so that one which kills its workers cannot continue doing so
HEARTBEATS_A_TIMEOUT = 2  # each is a write to Temporal's database
CACHED_STATES = 64
logger = logging.getLogger("planloom.worker")


class WorkerEngine(Protocol):
    """What a worker needs of its engine."""

    settings: Settings

    @property
    def log(self) -> Log: ...

    def bare_resources(self) -> Resources: ...

    async def resources_for(self, run_id: str, options: Options) -> Resources: ...

    async def toolbox(self, options: Options | None = None) -> Collection[str]: ...


def scope_of(work: Work) -> str:
    """A step's name outside the log. Models write the steps' own ids, so those stay out of Temporal."""
    return hashlib.sha256(work.key.encode(errors="replace")).hexdigest()[:16]


class Activity:
    def __init__(
        self, engine: WorkerEngine, temporal: Temporal, name: str, barred_tools: Collection[str]
    ) -> None:
        self._engine, self._log, self._temporal = engine, engine.log, temporal
        self._name, self._barred_tools = name, barred_tools
        # With each state's last `seq`. Without these, a run of n steps would read its log n times.
        self._states: deque[tuple[RunState, int]] = deque(maxlen=CACHED_STATES)

    @activity.defn(name=ACTIVITY)
    async def work(self, job: Job) -> bool:
        """Returns whether the job is unfinished. Only a death, a fault or a lack costs an attempt."""
        heartbeat = asyncio.create_task(_heartbeat(job))
        try:
            return await self._drive_job(job)
        except (RunConflict, UnknownRun):
            return False
        except StoreError as error:
            if not isinstance(error, Fenced):
                logger.warning("Run %s will be tried again: %s", job.run_id, error)
            await asyncio.sleep(0.2 if isinstance(error, Fenced) else 5)
            return True
        except asyncio.CancelledError:  # Temporal has given up on this worker, or the worker's grace is over
            return True
        finally:
            heartbeat.cancel()

    async def _drive_job(self, job: Job) -> bool:
        state, seen = self._cached_state(job)
        # By Temporal's clock, so an attempt that was given up can never displace its successor.
        rank = activity.info().started_time.timestamp()
        writer = await self._log.claim_as_worker(job.run_id, job.step, rank, seen)
        try:
            for event in writer.past:
                state.apply(event)
            writer.past = []
            work = next((work for work in state.work if scope_of(work) == job.step), None)
            if job.step and not _is_due(work, state):
                return False
            resources, problem = await self._resources(state)
            tracker = SharedBudgetTracker(state, self._log, writer)
            driver = Driver(
                writer, state, resources, tracker=tracker, dispatch_step=None if work else self._dispatch
            )
            if problem:
                driver.journal.record(Halt(cause="error", error=problem))
            unfinished = await _drive(driver, work)
        finally:
            await writer.release()
        if work and not driver.session.acting and _can_cache(state, work):
            self._states.append((state, writer.seen))
        return unfinished

    def _cached_state(self, job: Job) -> tuple[RunState, int]:
        """A state that no other job uses, and the `seq` of its last event."""
        for cached in reversed(self._states) if job.step else ():
            if cached[0].run_id == job.run_id:
                self._states.remove(cached)
                return cached
        return state_from(), 0

    async def _resources(self, state: RunState) -> tuple[Resources, str | None]:
        """The run's resources, or why the run must fail. Raises if another worker should try first."""
        attempt, bare = activity.info().attempt, self._engine.bare_resources()
        if state.lifecycle.must_stop:
            return bare, None
        try:
            await self._check_tools(state.options)
            resources = await self._engine.resources_for(state.run_id, state.options)
        except PlanloomError as error:
            problem = bare.settings.redact(f"The worker {self._name} cannot do run {state.run_id}. {error}")
            logger.warning("%s", problem)
            if attempt < MAX_ATTEMPTS:
                raise ApplicationError("unfit worker", category=ApplicationErrorCategory.BENIGN) from None
            return bare, f"{problem} Then resume the run."
        if attempt > MAX_ATTEMPTS:
            return bare, f"{MAX_ATTEMPTS} workers in a row died or failed on this run. See their output."
        return resources, None

    async def _check_tools(self, options: Options) -> None:
        names, present = options.tools, await self._engine.toolbox(options)
        if missing := [name for name in names if name not in present or name in self._barred_tools]:
            raise UsageError(
                f"It lacks these tools: {', '.join(missing)}. "
                "Start every worker with the same tool options and settings as the servers."
            )

    async def _dispatch(self, session: Session, work: Work) -> None:
        """Hands a step to some worker, and waits until it ends. Its events come through the log."""
        state, scope = session.state, scope_of(work)
        try:
            await session.journal.flush()
            await self._temporal.wake(state.run_id, scope, patience=math.inf)
            await asyncio.Future()
        except asyncio.CancelledError:
            # That worker stops by itself. The run ends only then, so its last calls are counted.
            if state.lifecycle.must_stop and work in state.work:
                with suppress(TimeoutError):
                    async with asyncio.timeout(CLEAN_UP_SECONDS):
                        while await self._log.is_driven(state.run_id, scope):
                            await asyncio.sleep(0.02)
            raise


async def _drive(driver: Driver, work: Work | None) -> bool:
    async def suspend_on_shutdown() -> None:
        await activity.wait_for_worker_shutdown()
        driver.suspend(finish_calls=True)

    suspending = asyncio.create_task(suspend_on_shutdown())
    try:
        if not work:
            return await driver.drive() is None
        await driver.drive_step(work)
        return _is_due(work, driver.state)
    finally:
        suspending.cancel()


def _can_cache(state: RunState, done: Work) -> bool:
    # A driver applies its own events before they are numbered. That order differs from the log's in ways
    # that matter only if the step was cut short, or if steps raced to add one.
    graph = state.rounds[done.round - 1].graph
    step = graph.steps.get(done.step_id)
    return bool(step and step.status == "completed" and graph.unfinished and not state.mode.steps_add_steps)


def _is_due(step: Work | None, state: RunState) -> bool:
    return (
        step is not None
        and step in state.work
        and not (step.key in state.lifecycle.stalled or state.lifecycle.must_stop)
    )


async def _heartbeat(job: Job) -> None:
    while True:
        await asyncio.sleep(job.heartbeat_seconds / HEARTBEATS_A_TIMEOUT)
        activity.heartbeat()
