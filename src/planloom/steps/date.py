"""Offers `today` to a step whose tools lack it, since the step has no other way to learn the date."""

from planloom.agent.calls import Action
from planloom.agent.tool_call import inputs_of
from planloom.core.values import TODAY
from planloom.models.protocol import Schema
from planloom.steps.context import Inner, StepContext, StepOutput
from planloom.tools.base import ToolContext
from planloom.tools.today import today

SCHEMA = Schema(TODAY, today.__doc__ or "", {"type": "object", "properties": {}})


async def offer_date(context: StepContext, inner: Inner) -> StepOutput:
    session, step, agent = context.session, context.step, context.agent
    if step.spec.kind != "react" and TODAY not in agent.tools:  # the prompt of `react` mode has the date
        action = Action(SCHEMA, lambda *_: today(ToolContext(inputs=inputs_of(session, step))), optional=True)
        agent.actions = [*agent.actions, action]
    return await inner()
