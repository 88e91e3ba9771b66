"""Tool middleware that saves the changes that a call proposes, after a review where they need one."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Final

from planloom.agent.grants import grant_for_changes
from planloom.agent.overwrites import refuse_lost_writes
from planloom.agent.saving import save
from planloom.agent.tool_call import DENIED, NextTool, Outcome, ToolCallContext
from planloom.common.concurrency import in_thread
from planloom.core.events import Approval, FileChange, Notice, ToolResult
from planloom.errors import ToolError
from planloom.tools.base import Change, ToolOutput
from planloom.tools.files import changes, git
from planloom.tools.files.instructions import holds_instructions
from planloom.tools.files.workspace import Workspace

REVIEW: Final = ("tool", 1)  # a call's second approval
HALF_SAVED = "Saving was cut off, and cannot be finished: {} Undo puts back the files that it changed."


class FileLocks(defaultdict[str, asyncio.Lock]):
    """Parallel edits of one file take turns, so that each starts from the last one's result."""

    def __init__(self) -> None:
        super().__init__(asyncio.Lock)


async def review_changes(call: ToolCallContext, inner: NextTool) -> Outcome:
    if begun := call.session.state.outputs.saving.get((call.step.work.key, call.id)):
        assert begun.result
        return await _save(call, _output_of(begun.result), await _load(call, begun.changes), begun=True)
    if not call.asked(*REVIEW):
        async with AsyncExitStack() as locks:
            for name in sorted(call.targets):
                await locks.enter_async_context(call.session.instance(FileLocks)[name])
            outcome = await inner()
            if not (output := outcome.output).changes or output.saved:
                return outcome
            refuse_lost_writes(call, output.changes)
            unapproved = _unapproved(call, output.changes)
            grant = grant_for_changes(call, unapproved)
            if not unapproved or call.session.state.approvals.covers(grant):
                return await _save(call, output, output.changes)
        await _ask(call, outcome, grant)
    answer, review = call.answer_to(*REVIEW), call.asked(*REVIEW)
    held = review and review.request.held
    assert held
    if answer.status != "granted":
        return _denied(call, held, answer)
    return await _save(call, _output_of(held), await _load(call, held.changes))


def _unapproved(call: ToolCallContext, proposed: Sequence[Change]) -> list[Change]:
    """An approval of the call covers the files that it names, unless someone else has changed them since."""
    own, written = call.tool_context().created, call.session.state.outputs.written
    approved = call.approval.request.targets if call.approval else {}

    def is_approved(change: Change) -> bool:
        if change.path not in approved:
            return change.is_folder and any(name.startswith(f"{change.path}/") for name in approved)
        now, last = change.before.sha256 if change.before else None, written.get(change.path)
        return now == approved[change.path] or bool(last and last.led(approved[change.path], now))

    def is_free(change: Change) -> bool:
        instructs = holds_instructions(call.session.resources.workspace, change.path)
        return changes.is_free(change, own) and not (instructs and change.before != change.after)

    return [change for change in proposed if not (is_free(change) or is_approved(change))]


async def _ask(call: ToolCallContext, outcome: Outcome, grant: str | None) -> None:
    from planloom.tools.files.diffs import summarize

    resources, output = call.session.resources, outcome.output
    shown = [change for change in output.changes if not change.is_date_only]
    review = await in_thread(
        summarize, shown, Workspace(resources.workspace, resources.settings), output.commits
    )
    arguments = call.arguments | {"diff": review.text}
    call.ask(*REVIEW, held=call.result_event(outcome), arguments=arguments, review=review, grant=grant)


async def _save(
    call: ToolCallContext, output: ToolOutput, proposed: Sequence[Change], *, begun: bool = False
) -> Outcome:
    session, is_code = call.session, bool(call.tool.code_parameter)
    output = replace(output, changes=())

    async def outcome() -> Outcome:
        try:
            await save(session, proposed, result=call.result_event(Outcome(True, output)), begun=begun)
        except ToolError as error:
            problem = HALF_SAVED.format(str(error).removeprefix(changes.NOT_SAVED)) if begun else str(error)
            if begun or call.approval or call.asked(*REVIEW):  # the user takes these changes for saved
                session.record(Notice(message=session.resources.settings.redact(problem)))
            if not is_code:  # its text says that it has written
                return Outcome(False, ToolOutput(problem))
            return Outcome(False, replace(output, files=(), note=f"{output.note}\n[{problem}]".strip()))
        return Outcome(True, changes.with_changes(output, proposed, summarize=is_code and not output.edits))

    session.acting.add(call.step.work)
    saving = asyncio.create_task(outcome())
    try:
        return await asyncio.shield(saving)
    except asyncio.CancelledError:  # files may be changing, so the call gets its result first
        session.record(call.result_event(await saving))
        raise
    finally:
        session.acting.discard(call.step.work)


def _denied(call: ToolCallContext, held: ToolResult, answer: Approval) -> Outcome:
    """Nothing is saved, not even new files: they may be half of a move."""
    if call.direct and not answer.comment:  # no agent is to take over
        return Outcome(False, ToolOutput(DENIED))
    paths = [change.path for change in held.changes]
    names = changes.listed(sorted({".git" if git.is_in_git(path) else path for path in paths}))
    note = f"[The user denied the changes to {names}. {answer.comment or ''}".strip() + " No file was saved.]"
    output = _output_of(held) if call.tool.code_parameter else ToolOutput("")
    return Outcome(False, replace(output, files=(), note=f"{output.note}\n{note}".strip()))


def _output_of(held: ToolResult) -> ToolOutput:
    text = held.content.removesuffix(held.note)
    return ToolOutput(
        text, held.sources, note=held.note.strip(), whole=held.whole, files=held.files, edits=held.edits
    )


async def _load(call: ToolCallContext, recorded: Sequence[FileChange]) -> list[Change]:
    session = call.session
    return [
        await changes.load(each, session.journal.content, session.resources.settings) for each in recorded
    ]
