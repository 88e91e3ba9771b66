"""Tool middleware that skips a side effect that the run has already had."""

from planloom.agent.tool_call import NextTool, Outcome, ToolCallContext
from planloom.core.events import ToolResult
from planloom.core.steps import StepState
from planloom.errors import ToolError
from planloom.tools.base import ToolOutput

DONE_BEFORE = "This run made the same call before its plan or request changed"


async def skip_repeats(call: ToolCallContext, inner: NextTool) -> Outcome:
    step = call.step
    if not call.tool.confined and _used_before_correction(step, call.name):  # a file is to be corrected too
        raise ToolError(f"Not run: {call.name} has had its effect already. Correct your text only.")
    # In team mode, another teammate may have had this task before.
    for effect in (
        call.session.state.effects.calls.values() if step.earlier and not step.spec.repetition else ()
    ):
        same_task = effect.step is not step and (effect.step.round, effect.step.id) == (step.round, step.id)
        if same_task and effect.result and effect.result.ok and effect.signature == call.signature:
            text = f"Not run again: an earlier attempt did this, and got:\n{effect.result.content}"
            return Outcome(True, ToolOutput(text))
    if (earlier := _made_before_replanning(call)) and not call.confirmed(DONE_BEFORE):
        note = f"{earlier.note}\n[Not run again: this is the result of the same call, made earlier.]"
        content = earlier.content.removesuffix(earlier.note) + note
        return call.served_with(earlier.model_copy(update={"content": content, "note": note}))
    return await inner()


def _made_before_replanning(call: ToolCallContext) -> ToolResult | None:
    """Within one plan, equal calls are meant, as in a loop. A later plan may list one by mistake."""
    first, step = call.session.state.effects.first.get(call.signature), call.step
    if not first or call.tool.confined or call.starts or call.session.state.unread(step):
        return None
    is_later = first.step.round < step.round or (first.step is step and first.follow_ups < step.follow_ups)
    return first.result if is_later else None


def _used_before_correction(step: StepState, tool: str) -> bool:
    """Whether the step used this tool before it was asked to correct its citations."""
    used = False
    for entry in step.journal:
        if entry.type == "step_note" and entry.kind == "citations":
            return used
        used |= entry.type == "step_progress" and entry.tool == tool
    return False
