"""Tool middleware that skips a side effect that the same task has already had."""

from planloom.agent.tool_call import NextTool, Outcome, ToolCallContext
from planloom.core.events import StepNote, StepProgress
from planloom.core.steps import StepState
from planloom.errors import ToolError
from planloom.tools.base import ToolOutput


async def skip_repeats(call: ToolCallContext, inner: NextTool) -> Outcome:
    step = call.step
    is_file_tool = call.tool.builtin and call.tool.approval is not True  # a file is to be corrected too
    if not is_file_tool and _used_before_correction(step, call.name):
        raise ToolError(f"Not run: {call.name} has had its effect already. Correct your text only.")
    # In team mode, another teammate may have had this task before.
    for effect in (
        call.session.state.effects.calls.values() if step.earlier and not step.spec.repetition else ()
    ):
        same_task = effect.step is not step and (effect.step.round, effect.step.id) == (step.round, step.id)
        if same_task and effect.result and effect.result.ok and effect.signature == call.signature:
            text = f"Not run again: an earlier attempt did this, and got:\n{effect.result.content}"
            return Outcome(True, ToolOutput(text))
    return await inner()


def _used_before_correction(step: StepState, tool: str) -> bool:
    """Whether the step used this tool before it was asked to correct its citations."""
    used = False
    for entry in step.journal:
        if isinstance(entry, StepNote) and entry.kind == "citations":
            return used
        used |= isinstance(entry, StepProgress) and entry.tool == tool
    return False
