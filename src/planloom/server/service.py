"""The server's settings and shared state: who is signed in, and which runs and tools are allowed."""

import copy
from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any

from fastapi import Depends, Request
from pydantic import Field, field_validator

from planloom.api.arguments import barred_tools
from planloom.api.engine import Engine
from planloom.api.run import Run
from planloom.common.settings import Section
from planloom.core.events import RunStarted
from planloom.core.options import Options
from planloom.errors import LimitReached, RunConflict
from planloom.server.auth import Authenticate, has_token, signed_in
from planloom.server.once import Once
from planloom.store import RunSummary

MEGABYTE = 1024 * 1024


class ServerSettings(Section):
    planloom_max_runs: int = Field(500, ge=1)
    planloom_max_body_mb: float = Field(16, gt=0)
    planloom_max_upload_mb: float = Field(200, gt=0)
    planloom_keepalive_seconds: float = Field(15, gt=0)
    planloom_sign_in_check_seconds: float = Field(2, gt=0)
    planloom_allowed_origins: tuple[str, ...] = ()

    @field_validator("planloom_allowed_origins", mode="before")
    @classmethod
    def _as_browsers_write_them(cls, written: Any) -> Any:
        origins = written.replace(",", " ").split() if isinstance(written, str) else written
        if not isinstance(origins, list | tuple) or not all("://" in str(origin) for origin in origins):
            raise ValueError("write each origin in full, such as https://chat.example.com")
        return [str(origin).lower().rstrip("/") for origin in origins]


class Busy(LimitReached):
    """As many runs are in flight as the server allows."""


@dataclass
class Service:
    """The app's instance has the whole engine. Each request gets a copy scoped to its caller."""

    engine: Engine
    token: str | None = field(repr=False)
    launch: Mapping[str, Any] = field(default_factory=dict)  # how `planloom resume` sets the engine up
    allow_tools: Sequence[str] | None = None  # requests can narrow these two, never widen them
    deny_tools: Sequence[str] = ()
    on_loopback: bool = False
    authenticate: Authenticate | None = None

    def __post_init__(self) -> None:
        self.settings = self.engine.settings.read(ServerSettings)
        # The ids given out, perhaps with no run yet, each after its owner
        self.new_conversations: deque[tuple[str | None, str]] = deque(maxlen=10_000)
        self.sign_in_again: Callable[[], Awaitable[Engine]] | None = None  # for what outlasts a sign-in
        self.folder = str(self.engine.workspace)  # tells this server's runs from others' in the same log
        self.once = Once()
        self._entering: set[object] = set()
        self._for_token = self.engine.tenant_view()

    async def sign_in(self, request: Request) -> None:
        own = copy.copy(self)
        if has_token(request, self.token):
            own.engine = self._for_token
        else:
            own.sign_in_again = partial(signed_in, request, self.authenticate)
            own.engine = await own.sign_in_again()
        request.scope["planloom.service"] = own

    async def start(
        self, goal: str, *, outlives_server: bool = False, key: str | None = None, **options: Any
    ) -> Run:
        options.setdefault("allow_tools", self.allow_tools)
        options["deny_tools"] = [*await self.barred_tools(), *options.get("deny_tools", ())]
        launch = {**self.launch, "outlives_server": outlives_server}
        if key:
            launch["idempotency_key"] = key
        if self.engine.owner is not None:
            launch["server"] = self.folder
        self.check_capacity()
        self._entering.add(entry := object())
        try:
            run = await self.engine.begin(goal, launch=launch, **options)
        finally:
            self._entering.remove(entry)
        # Apart from `begin`: the run is now among those running, and `check_capacity` would count it twice.
        return await self.engine.stored(run)

    async def turn_begun_with(self, key: str | None, conversation_id: str | None) -> str | None:
        """The conversation's last run, if it began with this key. The log knows it after a restart too."""
        log = self.engine.log
        for last in (
            await log.runs(limit=1, conversation_id=conversation_id) if key and conversation_id else ()
        ):
            started = await log.first_event(last.run_id)
            if isinstance(started, RunStarted) and started.options.launch.get("idempotency_key") == key:
                return last.run_id
        return None

    async def resumable_handle(self, run_id: str) -> Run:
        """A handle for an action that may resume the run, if this server is allowed to."""
        run = self.engine.handle(run_id)
        if (await self.engine.log.summary(run_id)).status != "running":
            options = (await run.state()).options
            if reason := await self.reason_to_refuse(options):
                raise RunConflict(f"Run {run_id} {reason}. Resume it with `planloom resume {run_id}`.")
        return run

    async def reason_to_refuse(self, options: Options) -> str | None:
        """Why a stored run must not resume here. One log holds the runs of many folders and commands."""
        engine = self.engine
        if options.owner is None and options.workspace != str(
            engine.workspace if engine.workspace_chosen else engine.workspace_of(options)
        ):
            return f"began in the workspace {options.workspace}, not in this server's"
        if barred := (await self.barred_tools()).intersection(options.tools):
            return f"began with tools that this server does not allow: {', '.join(sorted(barred))}"
        return None

    async def barred_tools(self) -> set[str]:
        if self.allow_tools is None and not self.deny_tools:
            return set()
        return barred_tools(self.allow_tools, self.deny_tools, await self.engine.toolbox())

    def check_capacity(self) -> None:
        limit = self.settings.planloom_max_runs
        if len(self.engine.runner.running) + len(self._entering) >= limit:
            raise Busy(f"The limit of {limit} runs in flight is reached (PLANLOOM_MAX_RUNS). Try again soon.")

    async def every_run(self, **filters: Any) -> list[RunSummary]:
        """Oldest first."""
        runs: list[RunSummary] = []
        log = self.engine.log
        while page := await log.runs(limit=500, before=runs[-1].run_id if runs else None, **filters):
            runs += page
        return runs[::-1]


async def service_of(request: Request) -> Service:
    service: Service = request.scope["planloom.service"]  # so a route that is not guarded gets none
    return service


CallerService = Annotated[Service, Depends(service_of)]
