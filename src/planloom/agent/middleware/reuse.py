"""Middleware that serves replies and side effects from earlier runs, by the rules of `Recording`."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from weakref import WeakKeyDictionary

from planloom.agent.middleware.request_log import AttemptLog
from planloom.agent.outcomes import RunFailed
from planloom.agent.saving import save
from planloom.agent.session import ModelCallContext, NextModel, Session
from planloom.agent.tool_call import NextTool, Outcome, ToolCallContext
from planloom.core.events import StepProgress, ToolResult
from planloom.core.messages import Reply, Usage
from planloom.core.recording import RecordedEffect, Recording
from planloom.core.state import RunState
from planloom.core.values import TODAY
from planloom.tools.files import changes
from planloom.tools.files.workspace import Workspace

# By state and not by session, since a worker keeps a run's state from one step to the next
RECORDINGS: WeakKeyDictionary[RunState, Recording] = WeakKeyDictionary()
NO_CAUSE = "An earlier run had this step's side effect, and at most the date has changed since"
UNKNOWN_CONTEXT = "An earlier run made this call, perhaps with another context"
OVERRIDDEN = "An earlier run made this call, but this step's last call may have undone it"


class WouldRun(RunFailed):
    """A dry run has come to a model call or a side effect that cannot be reused."""

    def __init__(self) -> None:
        super().__init__("The dry run ends here.")


def is_dry_run(session: Session) -> bool:
    return bool(session.state.options.reuse and session.state.options.reuse.dry_run)


async def load_recording(sha256: str, get: Callable[[str], Awaitable[bytes | None]]) -> Recording:
    """The hash is that of a list of its chunks. Format 2 stored it in one piece."""
    stored = await get(sha256) or b"{}"
    if not stored.startswith(b"{"):
        stored = b"".join([await get(chunk) or b"" for chunk in stored.decode().split()])
    return await asyncio.to_thread(Recording.model_validate_json, stored)


async def recording_of(session: Session) -> Recording:
    """What the earlier runs stored. It is empty for a run that reuses none."""
    state = session.state
    if not (reuse := state.options.reuse):
        return Recording()
    if state not in RECORDINGS:
        stored = await session.once(
            "recording", lambda: load_recording(reuse.recording, session.journal.content)
        )
        RECORDINGS[state] = stored
    return RECORDINGS[state]


async def reuse_reply(call: ModelCallContext, inner: NextModel) -> Reply:
    session, work, log = call.session, call.work, AttemptLog(call, reused=True)
    step = session.state.current(work.round, work.step_id, work.version) if session.state.rounds else None
    if reply := (await recording_of(session)).reply(session.state, step, log.fingerprint):
        log.settle(call.request, Usage(), reply, None)
        call.listener.text(reply.text)
        return reply
    if is_dry_run(session):
        raise WouldRun
    return await inner()


async def reuse_effect(call: ToolCallContext, inner: NextTool) -> Outcome:
    if call.starts or call.tool.read_only:
        return await inner()
    state, earlier = call.session.state, await recording_of(call.session)
    same, reason = earlier.effect(state, call.step, call.signature), None
    if same is None:
        reason = NO_CAUSE if earlier.repeats_without_cause(state, call.step, call.name) else None
    elif call.tool.takes_context and "" in (same.context, state.options.unstored.context):
        reason = UNKNOWN_CONTEXT
    elif not (
        _reads_a_change(call, earlier, same) or (_follows_a_rival(call) and call.confirmed(OVERRIDDEN))
    ):
        return await _earlier_result(call, earlier, same.result)
    if is_dry_run(call.session):
        raise WouldRun
    if reason:
        call.answer_to("tool", reason=reason)  # `ask_approval` refuses the call after a denial
    return await inner()


def _reads_a_change(call: ToolCallContext, earlier: Recording, same: RecordedEffect) -> bool:
    """Whether something differs that the call can read, and that its arguments do not show."""
    state, code = call.session.state, str(call.arguments.get(call.tool.code_parameter or ""))
    if call.tool.takes_context and same.context != state.options.unstored.context:
        return True
    if "INPUTS" in code and not earlier.has_same_inputs(state, call.step):
        return True
    if (
        f"INPUTS/{TODAY}" in code
        and earlier.steps[earlier.key_of(state, call.step)].date != state.lifecycle.today
    ):
        return True
    return not state.effects.written_anew.isdisjoint(same.result.files)


def _follows_a_rival(call: ToolCallContext) -> bool:
    """Whether the step has just used this tool on what looks like the same thing, as in `set(key, value)`."""
    subject = list(call.tool.parameters.get("properties", {}))[:-1][:1]  # the first of several parameters
    made = (
        e for e in call.step.journal if isinstance(e, StepProgress) and e.tool == call.name and not e.reused
    )
    return any(
        all((e.arguments or {}).get(name) == call.arguments.get(name) for name in subject) for e in made
    )


async def _earlier_result(call: ToolCallContext, earlier: Recording, result: ToolResult) -> Outcome:
    session, text = call.session, result.content.removesuffix(result.note)
    if not set(session.state.options.unstored.hooks) <= set(earlier.hooks):
        text = await session.resources.hooks.apply("after_tool", call.name, text, run=session.context())
    workspace = Workspace(session.resources.workspace, session.resources.settings)
    for change in () if is_dry_run(session) else result.changes:  # the new files of a command on the host
        if not os.path.lexists(workspace.root / change.path):
            await save(session, [await changes.load(change, session.journal.content, workspace.settings)])
    return call.served_with(result.model_copy(update={"content": text + result.note}))
