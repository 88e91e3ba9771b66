"""A process that takes runs and steps from Temporal."""

import asyncio
import logging
import os
import socket
import time
from collections.abc import Collection
from datetime import timedelta

from pydantic import Field
from temporalio import worker
from temporalio.client import Client

from planloom.common.settings import Section
from planloom.errors import PlanloomError
from planloom.runtime.cluster.activity import Activity, WorkerEngine
from planloom.runtime.cluster.connection import Temporal
from planloom.runtime.cluster.workflow import JobWorkflow

REMINDER_SECONDS = 20
REMINDERS_AT_ONCE = 100
logger = logging.getLogger("planloom.worker")


class WorkerSettings(Section):
    """Each is read with the prefix PLANLOOM_WORKER_."""

    runs: int = Field(100, ge=1)
    steps: int = Field(200, ge=1)
    grace_seconds: float = Field(25, ge=0, le=86_400)


class Worker:
    def __init__(self, engine: WorkerEngine, barred_tools: Collection[str] = ()) -> None:
        self.name = f"{os.getpid()}@{socket.gethostname()}"  # as Temporal's own tools show it
        self._temporal = Temporal(engine.settings)
        self._settings = engine.settings.read(WorkerSettings, "PLANLOOM_WORKER_")
        self._log, self._activity = engine.log, Activity(engine, self._temporal, self.name, barred_tools)
        self._stopping = asyncio.Event()

    async def connect(self) -> None:
        """Reports a wrong address now, and not at the first run."""
        await self._log.runs(limit=1)
        await self._temporal.client()

    def stop(self) -> None:
        """Takes no more work, lets the calls under way finish, and hands the rest on."""
        self._stopping.set()

    async def run(self) -> None:
        temporal, client = self._temporal, await self._temporal.client()
        capacities = {temporal.run_queue: self._settings.runs, temporal.step_queue: self._settings.steps}
        pollers = [self._poller(client, queue, capacity) for queue, capacity in capacities.items()]
        tasks = [asyncio.create_task(poller.run()) for poller in pollers]
        reminding, stopped = asyncio.create_task(self._remind()), asyncio.create_task(self._stopping.wait())
        try:
            await asyncio.wait([*tasks, stopped], return_when=asyncio.FIRST_COMPLETED)
        finally:
            reminding.cancel()
            stopped.cancel()
            # Not awaited: it never returns for a poller that failed to start.
            shutdowns = [asyncio.create_task(poller.shutdown()) for poller in pollers]
            outcomes = await asyncio.gather(*tasks, return_exceptions=True)
            for shutdown in shutdowns:
                shutdown.cancel()
        for failure in outcomes:
            if isinstance(failure, Exception):
                raise temporal.explain(failure.__cause__ or failure)

    def _poller(self, client: Client, queue: str, capacity: int) -> worker.Worker:
        few = worker.PollerBehaviorSimpleMaximum(2)  # what a frozen worker has asked for is lost for a while
        return worker.Worker(
            client,
            task_queue=queue,
            workflows=[JobWorkflow],
            activities=[self._activity.work],
            workflow_runner=worker.UnsandboxedWorkflowRunner(),
            max_cached_workflows=0,  # so that no workflow is tied to a dead worker; a history is short
            max_concurrent_workflow_tasks=8,
            max_concurrent_activities=capacity,
            disable_eager_activity_execution=True,  # else only retries would meet a frozen worker's requests
            workflow_task_poller_behavior=few,
            activity_task_poller_behavior=few,
            max_heartbeat_throttle_interval=timedelta(seconds=0.5),
            graceful_shutdown_timeout=timedelta(seconds=self._settings.grace_seconds),
        )

    async def _remind(self) -> None:
        """A server may die between writing to the log and telling Temporal, so workers say it again."""
        while True:
            try:
                for run_id in await self._log.unclaimed(time.time() - REMINDER_SECONDS, REMINDERS_AT_ONCE):
                    await self._temporal.wake(run_id, signal=False)
            except PlanloomError as error:
                logger.warning("%s", error)
            await asyncio.sleep(REMINDER_SECONDS)
