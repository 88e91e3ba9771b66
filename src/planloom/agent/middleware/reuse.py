"""Middleware that serves replies and side effects from an earlier run, by the rules of `Recording`."""

import hashlib
import stat
from pathlib import Path
from weakref import WeakKeyDictionary

from planloom.agent.middleware.request_log import AttemptLog
from planloom.agent.outcomes import RunFailed
from planloom.agent.saving import save
from planloom.agent.session import ModelCallContext, NextModel, Session
from planloom.agent.tool_call import NextTool, Outcome, ToolCallContext
from planloom.common.concurrency import in_thread
from planloom.core.events import FileChange, Notice
from planloom.core.messages import Reply, Usage
from planloom.core.recording import Recording
from planloom.core.state import RunState
from planloom.errors import StoreError, ToolError
from planloom.tools.base import ToolOutput
from planloom.tools.files.changes import load_after, propose
from planloom.tools.files.workspace import Workspace

# By state and not by session, since a worker keeps a run's state from one step to the next
RECORDINGS: WeakKeyDictionary[RunState, Recording] = WeakKeyDictionary()
NOT_COPIED = {"run_id", "seq", "time", "step_id", "round", "version", "call_id", "tool", "ok"}


class WouldRun(RunFailed):
    """A dry run has come to a model call or a side effect that cannot be reused."""

    def __init__(self) -> None:
        super().__init__("The dry run ends here.")


def is_dry_run(session: Session) -> bool:
    return bool(session.state.options.reuse and session.state.options.reuse.dry_run)


async def recording_of(session: Session) -> Recording:
    state = session.state
    assert state.options.reuse
    if state not in RECORDINGS:
        stored = await session.journal.content(state.options.reuse.recording)
        RECORDINGS[state] = Recording.model_validate_json(stored)
    return RECORDINGS[state]


async def reuse_reply(call: ModelCallContext, inner: NextModel) -> Reply:
    session, work, log = call.session, call.work, AttemptLog(call, reused=True)
    step = session.state.current(work.round, work.step_id, work.version) if session.state.rounds else None
    if reply := (await recording_of(session)).reply(step, log.fingerprint):
        log.settle(call.request, Usage(), reply, None)
        call.listener.text(reply.text)
        return reply
    if is_dry_run(session):
        raise WouldRun
    return await inner()


async def reuse_effect(call: ToolCallContext, inner: NextTool) -> Outcome:
    if call.starts:
        return await inner()
    session, tool = call.session, call.tool
    state, earlier = session.state, await recording_of(session)
    # What sandboxed code does depends on the files that it reads, which its arguments do not show.
    sandboxed = tool.code_parameter and tool.approval is not True
    reads_inputs = "inputs" in str(call.arguments.get(tool.code_parameter or "")).lower()
    must_run = sandboxed or (reads_inputs and not earlier.has_same_inputs(state, call.step))
    result = None if must_run else earlier.effect(state, call.step, call.signature)
    if not result or not state.effects.written_anew.isdisjoint(result.files):
        if is_dry_run(session):
            raise WouldRun
        return await inner()
    text = result.content.removesuffix(result.note)
    if not set(state.options.unstored.hooks) <= set(earlier.hooks):
        text = await session.resources.hooks.apply("after_tool", call.name, text, run=session.context())
    changes = [await _restore(session, change) for change in result.changes if change.after]
    created = [each.path for each in changes if not each.before]
    session.record(call.start_event(side_effect=True, reused=True))
    own = {"content": text + result.note, "changes": changes, "created": created, "reused": True}
    return Outcome(True, ToolOutput(text), result.model_dump(exclude=NOT_COPIED) | own)


async def _restore(session: Session, change: FileChange) -> FileChange:
    """Rewrites the file if it is missing, or is again as the call found it. Returns the change for `undo`."""
    untouched = change.model_copy(update={"before": change.after, "before_mode": change.after_mode})
    try:
        workspace = Workspace(session.resources.workspace, session.resources.settings)
        path = workspace.resolve(change.path)
        if is_dry_run(session) or not stat.S_ISREG(change.after_mode):
            return untouched
        if (exists := path.exists()) and not await in_thread(_holds, path, change.before):
            return untouched
        after = await load_after(change, session.journal.content, workspace.settings)
        await save(session, propose(workspace, change.path, after.data if after else b""))
    except (OSError, StoreError, ToolError) as error:  # a version that holds a key is not stored
        session.record(Notice(message=f"{change.path} is gone, and could not be put back: {error}"))
        return untouched
    return change if exists else change.model_copy(update={"before": None, "before_mode": 0})


def _holds(path: Path, sha256: str | None) -> bool:
    if not sha256 or not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256
