"""Tool middleware that keeps a call's staged file changes in the log until the user has reviewed them."""

from dataclasses import replace
from typing import Final

from planloom.agent.tool_call import DENIED, NextTool, Outcome, ToolCallContext
from planloom.common.concurrency import in_thread
from planloom.core.events import Approval, ToolResult
from planloom.errors import ToolError
from planloom.tools.base import Change, ToolOutput
from planloom.tools.files import changes, git
from planloom.tools.files.workspace import Workspace

REVIEW: Final = ("tool", 1)  # a call's second approval


async def review_changes(call: ToolCallContext, inner: NextTool) -> Outcome:
    session = call.session
    if not (review := call.asked(*REVIEW)):
        outcome = await inner()
        if not outcome.output.diff:
            return outcome
        _refuse_keys(call, outcome.output)
        arguments = call.arguments | {"diff": outcome.output.diff}
        review = call.ask(*REVIEW, held=call.result_event(outcome), arguments=arguments)
    answer = call.answer_to(*REVIEW)
    assert review.request.held
    session.acting.add(call.step.work)
    try:
        await session.journal.flush(durable=True)
        ok, output = await _save(call, review.request.held, answer)
    finally:
        session.acting.discard(call.step.work)
    if call.direct and answer.status == "denied" and not answer.comment:  # no agent is to take over
        output = replace(output, text=DENIED, note="")
    return Outcome(ok, output)


def _refuse_keys(call: ToolCallContext, output: ToolOutput) -> None:
    """A file that holds an API key cannot wait in the log."""
    settings = call.session.resources.settings
    if names := [
        c.path for c in output.changes if any(changes.holds_key(v, settings) for v in (c.before, c.after))
    ]:
        raise ToolError(
            f"No file was saved: there is a key in {changes.listed(names)}. Change that with edit_file."
        )


async def _save(call: ToolCallContext, held: ToolResult, answer: Approval) -> tuple[bool, ToolOutput]:
    """Saves all changes if they were granted, and otherwise those that need no approval. It is idempotent."""
    resources, own = call.session.resources, call.tool_context().created
    get, granted = call.session.journal.content, answer.status == "granted"
    staged = [
        Change(
            each.path,
            await changes.load(each.before, each.before_mode, get),
            await changes.load(each.after, each.after_mode, get),
        )
        for each in held.changes
    ]
    made = [
        each for each in staged if granted or (changes.is_free(each, own) and not git.is_in_git(each.path))
    ]
    notes = [held.note.strip()]
    if not granted:
        paths = {each.path for each in staged if not each.is_folder} - {each.path for each in made}
        names = changes.listed(sorted({".git" if git.is_in_git(path) else path for path in paths}))
        notes.append(f"[The user denied the changes to {names}. {answer.comment or ''}".strip() + "]")
    output = ToolOutput(
        held.content.removesuffix(held.note), held.sources, note="\n".join(notes).strip(), whole=held.whole
    )
    try:
        await in_thread(changes.apply, Workspace(resources.workspace, resources.settings), made)
    except ToolError as error:
        return False, replace(output, note=f"{output.note}\n[{error}]".strip())
    return granted, changes.with_changes(output, made)
