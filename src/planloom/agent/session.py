"""The handle that stages and agents get on a live run: its state, log, models and tools."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from planloom.agent.budget import BudgetTracker
from planloom.agent.hooks import HookChain
from planloom.agent.journal import Journal
from planloom.agent.memory import Memory, memory_of
from planloom.common.settings import Settings
from planloom.core.events import Event, ModelCall, Notice
from planloom.core.messages import Reply
from planloom.core.state import RunState
from planloom.core.work import Work
from planloom.models.failures import Overflow
from planloom.models.protocol import Listener, ModelError, Request
from planloom.models.retries import Meter
from planloom.models.roles import Role, Roles
from planloom.models.structured import Ask, structured
from planloom.models.tokens import request_tokens
from planloom.tools.base import Tool, ToolContext

T = TypeVar("T")
Build = Callable[[int], Request]  # makes a request that fits so many tokens
MIN_PROMPT_TOKENS = 1000  # beside the tools; one odd refusal of a short prompt must not starve later ones
SMALL_WINDOW = 8000  # tokens
NO_LISTENER = Listener()


def fixed_request(request: Request) -> Build:
    """For a request that has nothing to cut."""
    return lambda _: request


@dataclass(frozen=True)
class Resources:
    """The live objects of a run, which cannot be stored in the log."""

    roles: Roles
    tools: Mapping[str, Tool]
    settings: Settings
    workspace: Path
    context: Any = None
    output_type: Any = None
    hooks: HookChain = field(default_factory=HookChain)
    step_types: Mapping[str, TypeAdapter[Any]] = field(default_factory=dict)  # by `type_key`
    bare: bool = False  # it lacks the run's tools and context, so it can only end the run


@dataclass(eq=False)
class ModelCallContext:
    """One model call on its way through the middleware, which may replace its request and its meter."""

    session: "Session"
    role: Role
    work: Work
    key: str  # names the call in the log
    request: Request
    listener: Listener
    record: Callable[[ModelCall], None]
    logged: list[Reply] = field(default_factory=list)  # replies from before the run was resumed
    meter: Meter = field(init=False)  # is told of each attempt


NextModel = Callable[[], Awaitable[Reply]]  # the rest of the model middleware
ModelMiddleware = Callable[[ModelCallContext, NextModel], Awaitable[Reply]]


@dataclass(eq=False)
class Session:
    resources: Resources
    journal: Journal
    tracker: BudgetTracker
    call_model: Callable[[ModelCallContext], Awaitable[Reply]]
    mode_middleware: list[ModelMiddleware] = field(default_factory=list)  # a mode adds and removes its own
    acting: set[Work] = field(default_factory=set)  # steps with a side effect under way
    finishing: set[asyncio.Task[Any]] = field(default_factory=set)  # cancelled, but their sync tools run on
    closing: bool = False  # the process is shutting down, so nothing new may start
    remote_steps: bool = False  # steps run in other processes
    memory: Memory = field(default_factory=Memory)  # empty until `load_memory`
    _shared: dict[object, Any] = field(default_factory=dict)
    _locks: dict[str, asyncio.Lock] = field(default_factory=dict)
    _token_budgets: dict[str, int] = field(default_factory=dict)

    @property
    def state(self) -> RunState:
        return self.journal.state

    def record(self, *events: Event) -> None:
        self.journal.record(*events)

    def notify_once(self, message: str) -> None:
        if self._shared.setdefault(f"notice:{message}", marker := object()) is marker:
            self.record(Notice(message=message))

    def instance(self, kind: type[T]) -> T:
        """The session's one instance of a class. Middleware keeps its state there between calls."""
        value: T = self._shared[kind] if kind in self._shared else self._shared.setdefault(kind, kind())
        return value

    async def once(self, name: str, make: Callable[[], Awaitable[T]]) -> T:
        """Shares a value among the run's tasks. If the one that makes it is stopped, the next takes over."""
        async with self._locks.setdefault(name, asyncio.Lock()):
            if name not in self._shared:
                self._shared[name] = await make()
        value: T = self._shared[name]
        return value

    async def load_memory(self) -> Memory:
        """Reads the conversation from the store."""
        state = self.state

        async def read() -> Memory:
            turns = await self.journal.log.turns_before(
                state.run_id, state.conversation_id or "", state.lifecycle.started
            )
            before = state.options.reuse.first_asked if state.options.reuse else None
            return memory_of(turns, self.resources.workspace, before)

        if state.conversation_id:
            self.memory = await self.once("memory", read)
        return self.memory

    def context(self) -> ToolContext[Any]:
        return ToolContext(self.resources.context, self.resources.workspace, self.state.run_id)

    def checkpoint(self) -> None:
        """Stops work that should have stopped, even if a tool swallowed its cancellation."""
        task = asyncio.current_task()
        if self.closing or self.state.lifecycle.cancelled or (task and task.cancelling()):
            raise asyncio.CancelledError

    def token_budget(self, role: Role) -> int:
        """The tokens that a prompt may have, less a margin for the error of our estimates."""
        return min(role.budget * 9 // 10, self._token_budgets.get(role.name, role.budget))

    def asker(self, role: Role, work: Work, name: str, begun: Reply | None = None) -> Ask:
        """Returns a function that calls the model through the middleware. `name` is unique within `work`."""
        key = f"{work.key}#{name}"
        logged = [begun] if begun else list(self.state.replies.get(key, ()))

        async def ask(request: Request, listener: Listener) -> Reply:
            self.checkpoint()
            request = replace(request, round=work.round, step_id=work.step_id or None)
            return await self.call_model(
                ModelCallContext(self, role, work, key, request, listener, self.record, logged)
            )

        return ask

    def shrink(self, role: Role, request: Request, error: ModelError) -> None:
        """After "context too long". There are few more tries, so with no stated limit the cut is deep."""
        size = request_tokens(request)
        window = error.window if isinstance(error, Overflow) else None
        token_budget = min(size, window) * 6 // 10 if window else size // 4
        least = MIN_PROMPT_TOKENS + request_tokens(Request([], tools=request.tools))
        self._token_budgets[role.name] = min(max(token_budget, least), self.token_budget(role))

    async def within_window(self, role: Role, build: Build, send: Callable[[Request], Awaitable[T]]) -> T:
        request = build(self.token_budget(role))
        try:
            return await send(request)
        except ModelError as error:
            if error.kind != "overflow":
                raise
            token_budget = self.token_budget(role)
            self.shrink(role, request, error)
        if SMALL_WINDOW < self.token_budget(role) < token_budget:  # the real window may be smaller still
            return await self.within_window(role, build, send)
        return await send(build(self.token_budget(role)))

    async def text(
        self, role: Role, work: Work, name: str, build: Build, listener: Listener = NO_LISTENER
    ) -> Reply:
        ask = self.asker(role, work, name)
        return await self.within_window(role, build, lambda request: ask(request, listener))

    async def value(
        self,
        role: Role,
        work: Work,
        name: str,
        build: Build,
        parse: Callable[[Any], T],
        *,
        listener: Listener = NO_LISTENER,
        fallback: Callable[[str], T | None] | None = None,
    ) -> T:
        ask = self.asker(role, work, name)

        async def send(request: Request) -> T:
            return (await structured(ask, role, request, parse, listener=listener, fallback=fallback)).value

        return await self.within_window(role, build, send)
