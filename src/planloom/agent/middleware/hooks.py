"""Middleware that runs the user's `before_model`, `before_tool` and `after_tool` hooks."""

from dataclasses import replace

from pydantic_core import to_jsonable_python

from planloom.agent.session import ModelCallContext, NextModel
from planloom.agent.tool_call import NextTool, Outcome, ToolCallContext
from planloom.core.messages import Reply


async def before_model(call: ModelCallContext, inner: NextModel) -> Reply:
    hooks = call.session.resources.hooks
    request = await hooks.apply("before_model", call.request, run=call.session.context())
    call.request = replace(request, round=call.request.round, step_id=call.request.step_id)
    return await inner()


async def before_tool(call: ToolCallContext) -> None:
    """The arguments are fixed once the user has seen them or the call has begun."""
    if fixed := call.approval.request if call.approval else next(iter(call.starts), None):
        call.arguments = fixed.arguments or {}
    else:
        hooks = call.session.resources.hooks
        changed = await hooks.apply("before_tool", call.name, call.arguments, run=call.tool_context())
        call.arguments = dict(to_jsonable_python(changed))


async def after_tool(call: ToolCallContext, inner: NextTool) -> Outcome:
    outcome, hooks = await inner(), call.session.resources.hooks
    text = await hooks.apply("after_tool", call.name, outcome.output.text, run=call.running_context())
    return replace(outcome, output=replace(outcome.output, text=text))
