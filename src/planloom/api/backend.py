"""The engine's resources: settings, models, tools, the log, and the runner that runs are executed on."""

import asyncio
import copy
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Self
from weakref import WeakValueDictionary

from planloom.agent.hooks import HookChain, Hooks
from planloom.agent.middleware.owner_limits import OwnerLimits
from planloom.agent.session import Resources
from planloom.api.owners import Workspaces, checked_owner
from planloom.api.toolbox import McpConfig, Toolbox, ToolLike
from planloom.api.unstored import ContextFor, Contexts, OutputTypes
from planloom.common.concurrency import PerLoop
from planloom.common.settings import Settings
from planloom.core.options import USUAL_TURNS, Budget, Options, Rules
from planloom.errors import MissingExtra, UsageError
from planloom.models.protocol import ModelLike, Progress
from planloom.models.roles import Roles
from planloom.runtime.runner import LocalRunner, Runner
from planloom.store import Log, open_log
from planloom.tools.base import Tool

SAME: Any = object()


@dataclass
class Services:
    """What an engine keeps for each event loop."""

    log: Log
    runner: Runner
    # Cancel callbacks of the runs that stop when their caller disconnects
    bound: set[Callable[[], Awaitable[None]]] = field(default_factory=set)
    admitting: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    async def aclose(self) -> None:
        await asyncio.gather(*(cancel() for cancel in self.bound), return_exceptions=True)
        await self.runner.aclose()
        await self.log.aclose()


class Backend:
    def __init__(
        self,
        tools: Iterable[ToolLike] | None = None,
        *,
        extra_tools: Iterable[ToolLike] = (),
        mcp: McpConfig | None = None,
        model: ModelLike | None = None,
        models: Mapping[str, ModelLike] | None = None,
        workspace: str | PathLike[str] | None = None,
        instructions: str | None = None,
        project_instructions: bool = False,
        memory: bool = False,
        settings: Mapping[str, object] | None = None,
        progress: Progress | None = None,
        hooks: Iterable[Hooks] = (),
        context_for: ContextFor | None = None,
    ) -> None:
        self.settings = Settings(settings)
        self.workspace = _folder(workspace)
        self.owner: str | None = None
        self._is_view, self._context = False, None
        self._workspaces, self._limits = Workspaces(), OwnerLimits.of(self.settings)
        self.workspace_chosen, self._instructions = workspace is not None, instructions
        self.project_instructions, self.memory = project_instructions, memory
        self.moves_runs = False  # the user has asked for a stored run to resume in this workspace
        self.contexts, self.output_types = Contexts(context_for), OutputTypes()
        self.hooks = HookChain(hooks)
        self._rules = self.settings.read(Rules)
        general = {} if model is None else {"general": model}
        self.roles = Roles(self.settings, {**(models or {}), **general}, progress)
        if self._rules.dag_eager_answer is None and self.roles["smart"].serial:
            self._rules = self._rules.model_copy(update={"dag_eager_answer": False})
        if "react_max_iterations" not in self._rules.model_fields_set and self.roles["general"].small:
            self._rules = self._rules.model_copy(update={"react_max_iterations": USUAL_TURNS})
        # A worker would write to its own machine's memory, which no later run reads.
        remembers = memory and not self.settings.get("PLANLOOM_TEMPORAL_ADDRESS")
        self._tools = Toolbox(self.settings, self.workspace, tools, extra_tools, mcp, remembers)
        self._services = PerLoop(self._open, Services.aclose)

    def scoped(
        self, *, owner: str = SAME, workspace: str | PathLike[str] | None = None, context: Any = None
    ) -> Self:
        """A view that sees only one owner's runs, conversations, files and knowledge. It opens nothing.

        `workspace` is made if need be; by default it is the owner's own folder in planloom's home.
        `context` goes to the tools of each run that the view starts or takes up.
        """
        view = copy.copy(self)
        vars(view).pop("_handles", None)
        view._is_view, view._context = True, self._context if context is None else context
        if owner is not SAME and checked_owner(owner) != self.owner:
            if self.owner is not None:
                raise UsageError(f"This engine is scoped to {self.owner}. Call `scoped` on the whole one.")
            view.owner, view.settings = owner, self.settings.of_owner(owner)
        elif workspace is None:
            return view
        is_owned = view.owner is not None
        view.workspace = self._workspaces.assign(view.settings, workspace) if is_owned else _folder(workspace)
        view.workspace_chosen, view._tools = True, self._tools.of(view.owner, view.workspace)
        return view

    async def aclose(self) -> None:
        """Stops this loop's runs so that they can be resumed, and closes what the engine opened."""
        if self._is_view:
            return
        await self._services.aclose()
        await self._tools.aclose()
        await self.roles.aclose()

    # The rest is for planloom's own front ends and workers, and may change.

    @property
    def log(self) -> Log:
        log = self._services.get().log
        return log.of(self.owner) if self._is_view else log

    def tenant_view(self) -> Self:
        """For callers from outside: a scoped engine as it is, or else only the runs that have no owner."""
        return self if self._is_view else self.scoped()

    @asynccontextmanager
    async def admission(self) -> AsyncIterator[None]:
        """Wraps the start of a run. Raises `LimitReached` if the owner may not have one more."""
        if self.owner is not None:
            await self._limits.check_day(self.log)
        if self.owner is None or not self._limits.max_runs:
            yield
            return
        async with self._services.get().admitting.setdefault(self.owner, asyncio.Lock()):
            await self._limits.check_runs(self.log)
            yield

    @property
    def runner(self) -> Runner:
        return self._services.get().runner

    async def toolbox(self, options: Options | None = None) -> dict[str, Tool]:
        """This engine's tools, or those that a stored run would find here."""
        if options is None:
            return await self._tools.all()
        return await self._tools.of(options.owner, self.workspace_of(options)).all(options.tools)

    @property
    def tool_notices(self) -> list[str]:
        """Which MCP servers could not be reached."""
        return self._tools.notices

    def bare_resources(self) -> Resources:
        return Resources(self.roles, {}, self.settings, self.workspace, hooks=self.hooks, bare=True)

    def workspace_of(self, options: Options) -> Path:
        """A run stays in the folder that it began in, unless that is gone."""
        began_in = Path(options.workspace or self.workspace)
        if options.owner != self.owner and not (self.moves_runs or began_in.is_dir()):
            raise UsageError(
                f"The workspace of {options.owner}, {began_in}, is not here. Put it back or mount it."
            )
        return self.workspace if self.moves_runs or not began_in.is_dir() else began_in

    async def context_of(self, run_id: str, options: Options) -> Any:
        return await self.contexts.find(run_id, options, self._context)

    async def resources_for(self, run_id: str, options: Options, context: Any = None) -> Resources:
        """What a stored run needs to resume here. Raises `UsageError` if tools or the context are missing."""
        workspace = self.workspace_of(options)
        if missing := [name for name in options.unstored.hooks if name not in self.hooks.names]:
            raise UsageError(
                f"The run began with hooks that are missing here: {', '.join(missing)}. "
                "Resume it where they are given (`hooks=`, or in a --tools file)."
            )
        tools = await self._tools.of(options.owner, workspace).for_old_run(options.tools)
        if context is None:
            context = await self.context_of(run_id, options)
        if not options.plan or options.plan.needs_model:
            await self.roles.prepare()
        output_type = self.output_types.find(options)
        return Resources(self.roles, tools, self.settings, workspace, context, output_type, self.hooks)

    def model_names(self) -> dict[str, str]:
        return {name: self.roles[name].model.name for name in self.roles.names}

    def check_prices(self, budget: Budget) -> None:
        limited = budget.max_cost or (self.owner and self._limits.daily_cost)
        for role in (self.roles[name] for name in self.roles.names if limited):
            if not role.priced:
                raise UsageError(
                    f"The price of {role.model.name} is unknown, so a limit on cost cannot be kept. "
                    f"Set {role.config.setting('input_price')} and {role.config.setting('output_price')} "
                    "(US dollars for a million tokens), or limit tokens or calls instead."
                )

    def _open(self) -> Services:
        log = open_log(self.settings)
        if not self.settings.get("PLANLOOM_TEMPORAL_ADDRESS"):
            return Services(log, LocalRunner(log, self.contexts.forget))
        try:
            from planloom.runtime.cluster.runner import TemporalRunner
        except ImportError:
            raise MissingExtra("PLANLOOM_TEMPORAL_ADDRESS", "cluster") from None
        return Services(log, TemporalRunner(log, self.settings, takes_contexts=self.contexts.portable))


def _folder(workspace: str | PathLike[str] | None) -> Path:
    if not (folder := Path(workspace or ".").expanduser().resolve()).is_dir():
        raise UsageError(f"The workspace {workspace} is not a folder. Create it, or choose another.")
    return folder
