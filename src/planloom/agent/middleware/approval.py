"""Tool middleware that holds a call back until its plan is accepted and the user has approved it."""

from planloom.agent.outcomes import Paused
from planloom.agent.tool_call import DENIED, NextTool, Outcome, ToolCallContext
from planloom.errors import ToolError

STALE = "Not run: the user has sent a follow-up. Read it, and call again only if that is still wanted."


async def wait_for_plan(call: ToolCallContext, inner: NextTool) -> Outcome:
    state = call.session.state
    if not (state.mode.released(state, state.rounds[call.step.round - 1]) or call.step.spec.kind == "draft"):
        raise Paused("plan")
    return await inner()


async def ask_approval(call: ToolCallContext, inner: NextTool) -> Outcome:
    if call.needs_approval and not refusal(call):
        for each in call.turn:  # the user sees all of the turn's questions at once
            if each.needs_approval:
                each.ask("tool")
        call.answer_to("tool")
    # A side effect that has begun before is in doubt, which no refusal may hide.
    if (call.tool.read_only or not call.tries) and (reason := refusal(call)):
        raise ToolError(reason)
    return await inner()


def refusal(call: ToolCallContext) -> str | None:
    """Why the call must not run: the user has denied it, or has sent a follow-up since."""
    answer = call.approval and call.approval.answer
    if answer and answer.status == "denied" and not answer.withdrawn:
        return f"{DENIED} {answer.comment or ''}".strip()
    return STALE if call.session.state.unread(call.step) else None
