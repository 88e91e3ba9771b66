"""The engine: models, tools and a log, from which runs are started."""

import asyncio
import math
import secrets
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from functools import cached_property, partial
from typing import Any, Self, TypeVar, Unpack, get_args, overload
from weakref import WeakValueDictionary

from planloom.agent.session import Resources
from planloom.api import arguments as check
from planloom.api.arguments import ResumeArguments, RunArguments, UntypedResumeArguments, UntypedRunArguments
from planloom.api.attachments import Attached, attach
from planloom.api.backend import Backend
from planloom.api.background import read_background
from planloom.api.plan_checks import check_sources
from planloom.api.plan_file import as_parameter, check_runnable
from planloom.api.result import RunResult
from planloom.api.reuse import read_earlier
from planloom.api.run import Run
from planloom.api.unstored import context_digest, step_types, with_output_type
from planloom.common.concurrency import run_sync
from planloom.core.events import Done, Event, Notice, RunStarted, RunStatus
from planloom.core.messages import Message
from planloom.core.options import Options, Unstored
from planloom.core.values import fill
from planloom.errors import PlanloomError, StoreError, UsageError
from planloom.modes import choose_mode
from planloom.runtime.documents import documents_folder
from planloom.store import RunSummary

T = TypeVar("T")


class Engine(Backend):
    """Turns goals into answers. It is made with no running loop, and serves any number of runs at once."""

    @overload
    async def run(
        self, goal: str, *, output_type: type[T], **arguments: Unpack[UntypedRunArguments]
    ) -> RunResult[T]: ...
    @overload
    async def run(self, goal: str, **arguments: Unpack[RunArguments]) -> RunResult: ...
    async def run(self, goal: str, **arguments: Any) -> RunResult:
        """Runs until the goal is answered, or until the run waits for the user."""
        async with self._bound(await self.begin(goal, **arguments)) as run:
            return await run.result()

    @overload
    def run_sync(
        self, goal: str, *, output_type: type[T], **arguments: Unpack[UntypedRunArguments]
    ) -> RunResult[T]: ...
    @overload
    def run_sync(self, goal: str, **arguments: Unpack[RunArguments]) -> RunResult: ...
    def run_sync(self, goal: str, **arguments: Any) -> RunResult:
        return run_sync("engine.run", lambda: self.run(goal, **arguments))

    async def stream(self, goal: str, **arguments: Unpack[RunArguments]) -> AsyncGenerator[Event, None]:
        """The run's events, up to `done`. Leaving the loop before that cancels the run."""
        # A loop that does not expect a question would wait for ever.
        started = await self.begin(goal, questions=bool(arguments.get("approvals")), **arguments)
        async with self._bound(started) as run, aclosing(run.events()) as events:
            async for event in events:
                if isinstance(event, Done):
                    self._services.get().bound.discard(run.cancel)
                yield event

    async def start(self, goal: str, **arguments: Unpack[RunArguments]) -> Run:
        """Starts a run in the background, and returns a handle to watch and steer it."""
        return await self.stored(await self.begin(goal, **arguments))

    def handle(self, run_id: str) -> Run:
        """A handle on any run in the log, whichever process started it."""
        return self._handles.setdefault(run_id, Run(self, run_id))

    async def runs(
        self,
        *,
        status: RunStatus | None = None,
        conversation_id: str | None = None,
        limit: int = 50,
        before: str | None = None,
    ) -> list[RunSummary]:
        """Newest first; `before` is the last run of the page before. The whole engine lists every owner's."""
        if status is not None and status not in get_args(RunStatus):
            raise UsageError(f"The status must be one of {', '.join(get_args(RunStatus))}, not {status!r}.")
        return await self.log.runs(status=status, conversation_id=conversation_id, limit=limit, before=before)

    @overload
    async def resume(
        self, run_id: str, *, output_type: type[T], **arguments: Unpack[UntypedResumeArguments]
    ) -> RunResult[T]: ...
    @overload
    async def resume(self, run_id: str, **arguments: Unpack[ResumeArguments]) -> RunResult: ...
    async def resume(self, run_id: str, **arguments: Any) -> RunResult:
        """Resumes a run from its log. One that is over for good just gives its result."""
        check.check_arguments(arguments, ResumeArguments.__annotations__)
        run = self.handle(run_id)
        if not (await run.state()).lifecycle.resumable and arguments.get("reply") is None:
            run.with_arguments(self.bare_resources(), arguments)
            return await run.result()
        await run.resume(**arguments)
        async with self._bound(run):
            return await run.result()

    @overload
    def resume_sync(
        self, run_id: str, *, output_type: type[T], **arguments: Unpack[UntypedResumeArguments]
    ) -> RunResult[T]: ...
    @overload
    def resume_sync(self, run_id: str, **arguments: Unpack[ResumeArguments]) -> RunResult: ...
    def resume_sync(self, run_id: str, **arguments: Any) -> RunResult:
        return run_sync("engine.resume", lambda: self.resume(run_id, **arguments))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    # The rest is for planloom's own front ends and workers, and may change.

    @cached_property
    def _handles(self) -> WeakValueDictionary[str, Run]:
        return WeakValueDictionary()

    async def begin(self, goal: str, *, questions: bool = True, **arguments: Unpack[RunArguments]) -> Run:
        """Starts a run without waiting for the log. `questions`: it gets `ask_user` without naming it."""
        check.check_arguments(arguments, RunArguments.__annotations__)
        goal = self.settings.mask(check.checked_text(goal, "goal"))
        if arguments.get("context") is None:
            arguments["context"] = self._context
        earlier, given_plan = (
            await read_earlier(self.log, arguments, self.workspace),
            arguments.get("plan") is not None,
        )
        arguments = earlier.arguments(arguments) if earlier else arguments
        saved_plan, approve = arguments.get("plan") is not None, bool(arguments.get("approve"))
        keeps_mode = earlier is not None and earlier.keeps_mode(arguments)
        mode = choose_mode(arguments.get("mode"), saved_plan=saved_plan and not keeps_mode, approve=approve)
        options = await self._options(arguments)
        needs_model = not options.plan or options.plan.needs_model
        notices = await self.roles.prepare() if needs_model else []
        self.check_prices(options.budget)
        tools = await self._tools.for_new_run(
            arguments.get("allow_tools"), arguments.get("deny_tools") or (), questions=questions
        )
        if plan := options.plan:
            if given_plan:  # a planner's may have flaws that its agents fixed
                await asyncio.to_thread(check_runnable, goal, plan, options.parameters, tools)
            await check_sources(plan, options.parameters, tools, self.workspace, self.settings)
            goal = fill(goal, options.parameters)
        options = earlier.options(options, arguments) if earlier else options
        if needs_model:
            background, left_out = await read_background(self, has_shell="shell" in tools)
            options, notices = options.model_copy(update={"background": background}), notices + left_out
        attached = Attached()
        if given := arguments.get("attachments"):
            vision = self.roles["smart" if mode == "direct" else "general"].vision
            reach = {"may_read": "read_file" in tools, "has_tools": mode != "direct"}
            barred = partial(self._workspaces.is_foreign, self.owner)
            attached = await attach(given, self.workspace, self.settings, barred, vision=vision, **reach)
            options = options.model_copy(update={"attachments": attached.attachments})
        started = RunStarted(
            run_id=secrets.token_hex(6),
            time=await self._start_time(arguments.get("conversation_id")),
            goal=attached.goal(goal),
            mode=mode,
            conversation_id=arguments.get("conversation_id"),
            options=options.model_copy(
                update={"tools": tuple(tools), "models": self.model_names() if needs_model else {}}
            ),
        )
        started = earlier.with_original_history(started) if earlier else started
        types = self.output_types.of_steps(earlier.state.run_id) if earlier and not given_plan else {}
        self.output_types.keep_steps(started.run_id, {**types, **step_types(plan)})
        run = self.handle(started.run_id)
        resources = run.with_arguments(
            Resources(self.roles, tools, self.settings, self.workspace, hooks=self.hooks),
            arguments,
        )
        told = [Notice(message=text) for text in notices + self._tools.notices + attached.notices]
        routed, kept = (earlier.routing(mode), earlier.content) if earlier else ([], [])
        async with self.admission():
            self.contexts.keep(run.id, resources.context)
            await self.runner.start(started, [*routed, *told], resources, [*attached.content, *kept])
        return run

    async def stored(self, run: Run) -> Run:
        """Waits until other processes can find a new run, so that its id can be given out."""
        async with self._bound(run):
            await self.log.commit_pending(run.id)
        return run

    @asynccontextmanager
    async def _bound(self, run: Run) -> AsyncIterator[Run]:
        bound = self._services.get().bound
        bound.add(run.cancel)
        try:
            yield run
        except (GeneratorExit, asyncio.CancelledError):
            if run.cancel in bound:
                with suppress(PlanloomError):
                    await run.cancel()
            # Not reached if the loop is shutting down; `Services.aclose` then cancels the run.
            bound.discard(run.cancel)
            raise
        except Exception:
            bound.discard(run.cancel)
            raise
        bound.discard(run.cancel)

    async def _options(self, arguments: RunArguments) -> Options:
        plan = with_output_type(
            await check.read_saved_plan(arguments.get("plan")), arguments.get("output_type")
        )
        parameters = {
            name: self.settings.mask(as_parameter(value))
            for name, value in (arguments.get("parameters") or {}).items()
        }
        if parameters and not plan:
            raise UsageError("Parameters belong to a saved plan. Give one, or leave them out.")
        history = check.read_history(arguments.get("history") or ())
        instructions = "\n\n".join(filter(None, [self._instructions, arguments.get("instructions")]))
        check.check_length(instructions, "The instructions have")
        in_doubt, grants = await self._handed_on(arguments.get("conversation_id"))
        return Options(
            instructions=self.settings.mask(instructions) or None,
            history=tuple(
                Message(role=turn.role, content=self.settings.redact(turn.content)) for turn in history
            ),
            approve=arguments.get("approve", False),
            confirm_tokens=arguments.get("confirm_tokens"),
            approvals=arguments.get("approvals") or "ask",
            budget=check.read_budget(arguments),
            rules=self._rules,
            plan=plan,
            parameters=(plan.parameters if plan else {}) | parameters,
            output_schema=check.output_schema(arguments.get("output_type")),
            unstored=Unstored(
                output_type=self.output_types.register(arguments.get("output_type")),
                hooks=self.hooks.names,
                context=context_digest(arguments.get("context")),
            ),
            in_doubt=in_doubt,
            grants=grants,
            owner=self.owner,
            workspace=str(self.workspace),
            documents_folder=documents_folder(self.workspace, self.settings),
            launch=dict(arguments.get("launch") or {}),
        )

    async def _handed_on(self, conversation_id: str | None) -> tuple[dict[str, str], tuple[str, ...]]:
        """The calls in doubt, and the grants. Each run hands on those it was given, so the last has all."""
        for last in await self._last_turn(conversation_id):
            with suppress(StoreError, UsageError):  # an unreadable run must not end its conversation
                state = await self.handle(last.run_id).state()
                grants = state.approvals.grants if state.options.workspace == str(self.workspace) else ()
                return state.effects.in_doubt(state.run_id), tuple(sorted(grants))
        return {}, ()

    async def _last_turn(self, conversation_id: str | None) -> list[RunSummary]:
        log = self.log.of(self.owner)
        return await log.runs(limit=1, conversation_id=conversation_id) if conversation_id else []

    async def _start_time(self, conversation_id: str | None) -> float:
        """A turn comes after the one before it, even by a coarse clock or that of another machine."""
        before = await self._last_turn(conversation_id)
        return max([time.time(), *(math.nextafter(run.created, math.inf) for run in before)])
