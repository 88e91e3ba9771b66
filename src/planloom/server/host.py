"""The server's share of the engine: which runs it lets in, and which it takes up after a restart."""

import asyncio
import logging
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import Depends, Request

from planloom.arguments import matching_tools
from planloom.core.events import Event, RunStarted
from planloom.engine import Engine
from planloom.errors import PlanloomError, RunConflict, UnknownRun, UsageError
from planloom.lifetime import PerLoop
from planloom.run import Run
from planloom.server.settings import ServerSettings
from planloom.store import RunSummary

SWEEP_SECONDS = 5
MAX_FRUITLESS_RESUMES = 5  # a run that keeps taking the process down is left to the user
logger = logging.getLogger("planloom.server")


class Busy(PlanloomError):
    """As many runs are in flight as the server allows."""


@dataclass
class Host:
    engine: Engine
    token: str = field(repr=False)
    launch: Mapping[str, Any] = field(default_factory=dict)  # how `planloom resume` sets the engine up
    allow_tools: Sequence[str] | None = None  # requests can narrow these two, never widen them
    deny_tools: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.settings = self.engine.settings.read(ServerSettings)
        self.new_conversations: deque[str] = deque(maxlen=1000)  # ids given out, perhaps with no run yet
        self._entering = 0
        self._left_alone: set[str] = set()
        self._recovery = PerLoop(lambda: asyncio.create_task(self._keep_recovering()), _stop)

    def wake(self) -> None:
        """Begins recovery, once. Requests call this too, because a mounted app gets no lifespan."""
        if not self.engine.settings.get("PLANLOOM_TEMPORAL_ADDRESS"):
            self._recovery.get()

    async def aclose(self) -> None:
        await self._recovery.aclose()
        await self.engine.aclose()

    async def start(self, goal: str, *, outlives_server: bool = False, **options: Any) -> Run:
        options.setdefault("allow_tools", self.allow_tools)
        options["deny_tools"] = [*await self.barred_tools(), *options.get("deny_tools", ())]
        launch = {**self.launch, "outlives_server": outlives_server}
        self.check_room()
        self._entering += 1
        try:
            return await self.engine.start(goal, launch=launch, **options)
        finally:
            self._entering -= 1

    async def steer(self, run_id: str) -> Run:
        """A handle for what may set a run going again. One log holds the runs of many folders."""
        run = self.engine.handle(run_id)
        if (await self.engine.log.summary(run_id)).status != "running":
            options = (await run.state()).options
            if options.workspace != str(self.engine.workspace_of(options)):
                raise RunConflict(
                    f"Run {run_id} began in the workspace {options.workspace}, not in this server's. "
                    f"Go on with it by `planloom resume {run_id}`."
                )
        return run

    async def barred_tools(self) -> set[str]:
        if self.allow_tools is None and not self.deny_tools:
            return set()
        tools = await self.engine.toolbox()
        allowed = tools.keys() if self.allow_tools is None else matching_tools(self.allow_tools, tools)
        return (tools.keys() - allowed) | matching_tools(self.deny_tools, tools)

    def check_room(self) -> None:
        limit = self.settings.planloom_max_runs
        if len(self.engine.host.running) + self._entering >= limit:
            raise Busy(f"The limit of {limit} runs in flight is reached (PLANLOOM_MAX_RUNS). Try again soon.")

    async def _keep_recovering(self) -> None:
        # Not only at the start: a run's last owner may still be on its way out, or be another server.
        while True:
            try:
                await self._recover()
            except Busy:
                pass
            except PlanloomError as error:
                logger.warning("Interrupted runs cannot go on yet: %s", error)
            await asyncio.sleep(SWEEP_SECONDS)

    async def _recover(self) -> None:
        interrupted = [run.run_id for run in await every_run(self.engine, status="interrupted")]
        self._left_alone.intersection_update(interrupted)
        for run_id in interrupted:
            if run_id in self._left_alone:
                continue
            try:
                if self._should_go_on(await self.engine.log.read(run_id)):
                    self.check_room()
                    await self.engine.handle(run_id).resume()
                else:
                    self._left_alone.add(run_id)
            except (RunConflict, UnknownRun):
                pass  # someone else was quicker
            except UsageError as error:
                self._left_alone.add(run_id)
                logger.warning("Run %s cannot go on in this server: %s", run_id, error)

    def _should_go_on(self, events: Sequence[Event]) -> bool:
        started = events[0]
        assert isinstance(started, RunStarted)
        resumes = 0
        for event in events:
            if event.type == "run_resumed":
                resumes += 1
            elif event.type in ("model_call", "tool_result"):
                resumes = 0
        return (
            bool(started.options.launch.get("outlives_server"))
            and started.options.workspace == str(self.engine.workspace)
            and resumes < MAX_FRUITLESS_RESUMES
        )


async def every_run(engine: Engine, **filters: Any) -> list[RunSummary]:
    """Oldest first."""
    runs: list[RunSummary] = []
    while page := await engine.log.runs(limit=500, before=runs[-1].run_id if runs else None, **filters):
        runs += page
    return runs[::-1]


async def _stop(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])


async def host_of(request: Request) -> Host:
    host: Host = request.app.state.host
    return host


Hosted = Annotated[Host, Depends(host_of)]
