"""Direct steps: one tool call whose output is the step's result."""

from planloom.agent.calls import Calls
from planloom.agent.outcomes import StepFailed
from planloom.agent.session import Session
from planloom.agent.tool_call import DENIED, inputs_of
from planloom.core.events import ToolResult
from planloom.core.messages import ToolCall
from planloom.core.steps import StepState
from planloom.errors import ToolError
from planloom.steps.context import Inner, StepContext, StepOutput
from planloom.steps.references import with_inputs
from planloom.steps.typed_output import typed
from planloom.tools.base import Tool

PLANNED = "direct"


def result_of(step: StepState, call_id: str) -> ToolResult | None:
    return next((e for e in step.journal if isinstance(e, ToolResult) and e.call_id == call_id), None)


async def direct_call(context: StepContext, inner: Inner) -> StepOutput:
    """An agent takes over if the planned call fails, unless the step has no `fallback`."""
    session, step = context.session, context.step
    tool, arguments = context.agent.tools.get(step.spec.tool_hint or ""), step.spec.tool_arguments
    if not tool or arguments is None:
        return await inner()
    result = result_of(step, PLANNED) or await _planned_call(session, step, tool, arguments)
    if result.content == DENIED and not result.ok:  # with no comment to act on, an agent would only ask again
        raise StepFailed(f"The user denied the call of {tool.name}.")
    try:
        if not result.ok:
            raise StepFailed(result.content)
        doubts = None if result.whole else result.note.strip()
        return typed(context, StepOutput(result.content.removesuffix(result.note), doubts))
    except StepFailed:
        if not step.spec.fallback:
            raise
    return await inner()


async def _planned_call(session: Session, step: StepState, tool: Tool, written: str) -> ToolResult:
    try:
        written = with_inputs(written, inputs_of(session, step), tool)
    except ToolError as error:
        session.record(step.event(ToolResult, call_id=PLANNED, tool=tool.name, ok=False, content=str(error)))
    return await call_once(session, step, ToolCall(id=PLANNED, name=tool.name, arguments=written))


async def call_once(session: Session, step: StepState, call: ToolCall) -> ToolResult:
    if not result_of(step, call.id):
        await Calls(session, step, session.resources.tools, direct=call.id == PLANNED).run([call])
    result = result_of(step, call.id)
    assert result
    return result
