"""The Temporal client: its settings, its errors, and starting a job's workflow."""

import asyncio
import logging
import re
from datetime import timedelta
from functools import cache
from typing import Literal

from pydantic import Field, FilePath, field_validator
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig, TelemetryFilter
from temporalio.service import GrpcCompression, RPCError, RPCStatusCode, TLSConfig

from planloom.common.settings import Section, Settings
from planloom.errors import PlanloomError, UsageError
from planloom.runtime.cluster.workflow import Job, JobWorkflow

PATIENCE_SECONDS = 60  # how long a server that has answered before may stay away
REFUSALS: dict[RPCStatusCode | None, str] = {
    RPCStatusCode.NOT_FOUND: "Check PLANLOOM_TEMPORAL_NAMESPACE.",
    RPCStatusCode.UNAUTHENTICATED: "Check PLANLOOM_TEMPORAL_API_KEY.",
    RPCStatusCode.PERMISSION_DENIED: "Check PLANLOOM_TEMPORAL_API_KEY and PLANLOOM_TEMPORAL_NAMESPACE.",
    RPCStatusCode.INVALID_ARGUMENT: "Check the PLANLOOM_TEMPORAL_ settings.",
}


class TemporalError(PlanloomError):
    """Temporal cannot be reached, or refuses."""


class TemporalSettings(Section):
    """Each is read with the prefix PLANLOOM_TEMPORAL_."""

    address: str
    namespace: str = "default"
    queue: str = "planloom"
    api_key: str | None = None
    tls: bool = False
    tls_ca_file: FilePath | None = None
    tls_cert_file: FilePath | None = None
    tls_key_file: FilePath | None = None
    tls_server_name: str | None = None
    heartbeat_seconds: float = Field(10, ge=3, le=3600)

    @field_validator("address")
    @classmethod
    def _host_and_port(cls, address: str) -> str:
        if not re.fullmatch(r"([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}", address):
            raise ValueError("write it as HOST:7233, with no scheme; PLANLOOM_TEMPORAL_TLS=true turns TLS on")
        return address

    def tls_config(self) -> TLSConfig | Literal[False]:
        files = self.tls_ca_file, self.tls_cert_file, self.tls_key_file
        if not (self.tls or self.api_key or self.tls_server_name or any(files)):
            return False
        authority, certificate, key = (path.read_bytes() if path else None for path in files)
        return TLSConfig(authority, self.tls_server_name, certificate, key)


class Temporal:
    def __init__(self, settings: Settings) -> None:
        for name in ("PLANLOOM_TEMPORAL_ADDRESS", "PLANLOOM_DATABASE_URL"):
            if not settings.get(name):
                raise UsageError(
                    f"{name} is not set. A cluster needs both PLANLOOM_TEMPORAL_ADDRESS (HOST:7233) and "
                    "PLANLOOM_DATABASE_URL (postgresql://…); see docs/reference/deployment.md."
                )
        self.settings = settings.read(TemporalSettings, "PLANLOOM_TEMPORAL_")
        if bool(self.settings.tls_cert_file) != bool(self.settings.tls_key_file):
            raise UsageError(
                "Set PLANLOOM_TEMPORAL_TLS_CERT_FILE and PLANLOOM_TEMPORAL_TLS_KEY_FILE together."
            )
        # Two queues, so that runs can never take all the slots that their own steps need.
        self.run_queue, self.step_queue = f"{self.settings.queue}-runs", f"{self.settings.queue}-steps"
        self._client: Client | None = None
        self._connecting = asyncio.Lock()

    async def client(self) -> Client:
        async with self._connecting:
            self._client = self._client or await self._connect()
        return self._client

    async def has_workers(self) -> bool:
        """Whether any has asked for work in the last few minutes."""
        try:
            return await self._has_pollers(await self.client())
        except RPCError:
            return True  # `wake` rides out a restart, or explains

    async def wake(
        self, run_id: str, step: str = "", *, signal: bool = True, patience: float | None = None
    ) -> None:
        """Makes sure that a worker looks at this run or step after now. Doing so twice does no harm.

        Without `signal`, a job that Temporal already has is left as it is.
        """
        client = await self.client()
        deadline = asyncio.get_running_loop().time() + (patience or PATIENCE_SECONDS)
        while True:
            try:
                await client.start_workflow(
                    JobWorkflow.run,
                    Job(run_id, step, self.settings.heartbeat_seconds),
                    id=f"{run_id}/{step}" if step else run_id,
                    task_queue=self.step_queue if step else self.run_queue,
                    # Not shorter: on a busy server, tasks that time out and come again make it busier.
                    task_timeout=timedelta(seconds=min(self.settings.heartbeat_seconds, 120)),
                    id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                    start_signal="wake" if signal else None,
                    rpc_timeout=timedelta(seconds=20),
                )
                return
            except RPCError as error:
                if error.status in REFUSALS or asyncio.get_running_loop().time() > deadline:
                    raise self.explain(error) from None
            await asyncio.sleep(0.5)

    async def _connect(self) -> Client:
        try:
            client = await Client.connect(
                self.settings.address,
                namespace=self.settings.namespace,
                api_key=self.settings.api_key,
                tls=self.settings.tls_config(),
                runtime=_runtime(),
                connect_timeout=timedelta(seconds=10),
                grpc_compression=GrpcCompression.NONE,  # messages are a few ids long
            )
            await self._has_pollers(client)  # proves the namespace and the key
        except (RuntimeError, ValueError, RPCError) as error:
            raise self.explain(error) from None
        return client

    async def _has_pollers(self, client: Client) -> bool:
        request = DescribeTaskQueueRequest(
            namespace=self.settings.namespace,
            task_queue=TaskQueue(name=self.run_queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        described = await client.workflow_service.describe_task_queue(
            request, retry=True, timeout=timedelta(seconds=10)
        )
        return bool(described.pollers)

    def explain(self, error: BaseException) -> TemporalError:
        # While connecting, the SDK gives only a dump of its own error, with the code and the cause inside.
        text = str(error)
        status = (
            RPCStatusCode.UNAUTHENTICATED if re.search("Unauthenticated|PermissionDenied", text) else None
        )
        fix = REFUSALS.get(error.status if isinstance(error, RPCError) else status)
        cause = re.findall(r'(?:message|error): "?([A-Za-z][^"{}]+[^"{} ])', text) or [text]
        return TemporalError(
            f"Temporal at {self.settings.address} cannot be used ({cause[-1]}). "
            + (fix or "Check PLANLOOM_TEMPORAL_ADDRESS, the TLS settings, and that the server is up.")
        )


@cache
def _runtime() -> Runtime:
    """Sends the SDK's warnings through `logging`; by default they go to the terminal, in colour."""
    forwarded = LogForwardingConfig(logging.getLogger("temporalio"))
    return Runtime(
        telemetry=TelemetryConfig(logging=LoggingConfig(TelemetryFilter("WARN", "ERROR"), forwarded))
    )
