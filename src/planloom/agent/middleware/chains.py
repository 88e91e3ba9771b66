"""The ordered lists of middleware that every model call and every tool call goes through.

Each entry is an `async def (call, inner)`. It may change `call`, await `inner()` or not, and change the
result. An entry that does not apply to a call is left out, so that it costs nothing.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from planloom.agent.middleware import hooks
from planloom.agent.middleware.approval import ask_approval, wait_for_plan
from planloom.agent.middleware.budget import within_budget
from planloom.agent.middleware.continuation import continue_cut_text
from planloom.agent.middleware.images import load_images
from planloom.agent.middleware.owner_limits import within_owner_limits
from planloom.agent.middleware.repeats import skip_repeats
from planloom.agent.middleware.request_log import log_attempts
from planloom.agent.middleware.reuse import reuse_effect, reuse_reply
from planloom.agent.middleware.reuse_files import reuse_files
from planloom.agent.middleware.review import review_changes
from planloom.agent.middleware.side_effects import at_most_once
from planloom.agent.middleware.url_provenance import check_url
from planloom.agent.outcomes import Paused
from planloom.agent.session import ModelCallContext, NextModel
from planloom.agent.tool_call import NextTool, Outcome, ToolCallContext
from planloom.core.budget import limits_calls
from planloom.core.messages import Reply
from planloom.errors import ToolError
from planloom.models.limiter import Caller
from planloom.models.retries import complete
from planloom.tools import lingering
from planloom.tools.base import AwaitsReply, OutcomeUnknown
from planloom.tools.call import call_tool as run_tool

C = TypeVar("C")
R = TypeVar("R")
Middleware = Callable[[C, Callable[[], Awaitable[R]]], Awaitable[R]]


async def call_model(call: ModelCallContext) -> Reply:
    session, options = call.session, call.session.state.options
    outermost_first: list[tuple[Middleware[ModelCallContext, Reply], object]] = [
        # The embedded model is slow, and passes its limit only when it rambles.
        (continue_cut_text, not call.request.max_tokens and call.role.config.provider.adapter != "embedded"),
        (_replay, call.logged),
        *((each, True) for each in session.mode_middleware),  # such as a hedge
        (hooks.before_model, session.resources.hooks.has("before_model")),
        (reuse_reply, options.reuse),
        (log_attempts, True),
        (within_budget, limits_calls(session.state.budget)),
        (within_owner_limits, options.owner),
        (load_images, call.request.images),
    ]
    return await _chain(call, outermost_first, _send)


async def check_tool_call(call: ToolCallContext) -> None:
    """Runs for each of a turn's calls before any of them starts. A check refuses with `ToolError`."""
    if call.session.resources.hooks.has("before_tool"):
        await hooks.before_tool(call)
    call.validated = call.tool.validate(call.arguments)
    if call.tool.builtin and call.validated.get("network"):  # its effects are not confined to the workspace
        call.tool = replace(call.tool, approval=True)
    call.needs_approval = bool(call.approval) or call.tool.needs_approval(call.validated, call.tool_context())
    if call.tool.builtin and call.name == "web_fetch":
        await check_url(call)


async def call_tool(call: ToolCallContext) -> Outcome:
    """Middleware refuses a call by raising `ToolError`, and makes its step wait by raising `Paused`."""
    session, side_effect = call.session, not call.tool.read_only
    outermost_first: list[tuple[Middleware[ToolCallContext, Outcome], object]] = [
        (wait_for_plan, not call.parallel),
        (review_changes, side_effect),
        (skip_repeats, side_effect),
        (reuse_files if call.tool.confined else reuse_effect, session.state.options.reuse),
        (ask_approval, not call.parallel),
        (at_most_once if side_effect else _log_read, True),
        (hooks.after_tool, session.resources.hooks.has("after_tool")),
    ]
    return await _chain(call, outermost_first, _execute)


def _chain(
    call: C, entries: list[tuple[Middleware[C, R], object]], innermost: Callable[[C], Awaitable[R]]
) -> Awaitable[R]:
    inner = partial(innermost, call)
    for middleware, applies in reversed(entries):
        if applies:
            inner = partial(middleware, call, inner)
    return inner()


async def _replay(call: ModelCallContext, inner: NextModel) -> Reply:
    """A resumed run gets the replies that are in its log already."""
    return call.logged.pop(0) if call.logged else await inner()


async def _send(call: ModelCallContext) -> Reply:
    state = call.session.state
    caller = Caller(state.options.owner, state.run_id, notify=call.session.notify_once)
    return await complete(call.role, call.request, call.listener, call.meter, caller)


async def _log_read(call: ToolCallContext, inner: NextTool) -> Outcome:
    if (
        call.step,
        call.id,
    ) not in call.session.state.approvals.asking:  # it was logged before it asked its question
        await call.record_start(side_effect=False)
    try:
        return await inner()
    except OutcomeUnknown as error:
        raise ToolError(str(error)) from None


async def _execute(call: ToolCallContext) -> Outcome:
    context, settings = call.running_context(), call.session.resources.settings
    try:
        with lingering.kept_under(None if call.tool.read_only else context.idempotency_key):
            return Outcome(*await run_tool(call.tool, call.validated, context, settings))
    except AwaitsReply as question:
        raise Paused("approval", *question.args) from None
