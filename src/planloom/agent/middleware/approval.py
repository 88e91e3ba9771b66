"""Tool middleware that holds a call back until its plan is accepted and the user has approved it."""

from planloom.agent.grants import grant_for_call
from planloom.agent.outcomes import Paused
from planloom.agent.tool_call import DENIED, NextTool, Outcome, ToolCallContext
from planloom.common.concurrency import in_thread
from planloom.core.events import Notice
from planloom.core.review import Review
from planloom.errors import ToolError
from planloom.tools.files.changes import NOT_SAVED
from planloom.tools.files.workspace import Workspace

STALE = "Not run: the user has sent a follow-up. Read it, and call again only if that is still wanted."


async def wait_for_plan(call: ToolCallContext, inner: NextTool) -> Outcome:
    state = call.session.state
    if not (state.mode.released(state, state.rounds[call.step.round - 1]) or call.step.spec.kind == "draft"):
        raise Paused("plan")
    return await inner()


async def ask_approval(call: ToolCallContext, inner: NextTool) -> Outcome:
    if _must_ask(call) and not refusal(call):
        # The hashes come before the preview, so that a change between the two is noticed.
        unasked = [each for each in call.turn if not each.approval and _must_ask(each)]
        questions = [(each, each.targets, await _preview(each)) for each in unasked]
        for each, targets, review in questions:  # the user sees all of the turn's questions at once
            each.ask("tool", targets=targets, review=review, grant=grant_for_call(each))
        call.answer_to("tool")
    # A side effect that has begun before is in doubt, which no refusal may hide.
    if (call.tool.read_only or not call.tries) and (reason := refusal(call)):
        raise ToolError(reason)
    outcome = await inner()
    if not outcome.ok and call.tool.preview and call.approval:  # the user takes the change for saved
        call.session.record(Notice(message=NOT_SAVED + outcome.output.text.removeprefix(NOT_SAVED)))
    return outcome


def _must_ask(call: ToolCallContext) -> bool:
    approvals = call.session.state.approvals
    return call.needs_approval and bool(call.approval or not approvals.covers(grant_for_call(call)))


async def _preview(call: ToolCallContext) -> Review | None:
    """What the call would change, if its tool can tell."""
    if not call.tool.preview:
        return None
    from planloom.tools.files.diffs import summarize

    resources = call.session.resources
    try:
        changes = await in_thread(call.tool.preview, call.validated, call.tool_context())
    except ToolError:  # it may build on an earlier call of its turn, so the user sees its arguments
        return None
    return await in_thread(summarize, changes, Workspace(resources.workspace, resources.settings))


def refusal(call: ToolCallContext) -> str | None:
    """Why the call must not run: the user has denied it, or has sent a follow-up since."""
    answer = call.approval and call.approval.answer
    if answer and answer.status == "denied" and not answer.withdrawn:
        return f"{DENIED} {answer.comment or ''}".strip()
    return STALE if call.session.state.unread(call.step) else None
