"""The one Temporal workflow, for a run or for a step. It carries only ids."""

from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

ACTIVITY = "work"


@dataclass(frozen=True)
class Job:
    run_id: str
    step: str = ""  # the hash that names a step; empty for the run itself
    heartbeat_seconds: float = 10


@workflow.defn(name="planloom")
class JobWorkflow:
    """Has a worker pick the job up from the log, and once more if that worker left it unfinished or it was
    woken in the meantime. A job that waits for the user has no workflow at all."""

    woken = False

    @workflow.signal
    def wake(self) -> None:
        self.woken = True

    @workflow.run
    async def run(self, job: Job) -> None:
        self.woken = False
        unfinished = await workflow.execute_activity(
            ACTIVITY,
            job,
            start_to_close_timeout=timedelta(days=365),  # time limits are the core's business
            heartbeat_timeout=timedelta(seconds=job.heartbeat_seconds),
            retry_policy=RetryPolicy(timedelta(seconds=0.1), maximum_interval=timedelta(seconds=2)),
        )
        if unfinished or self.woken:
            workflow.continue_as_new(job)
