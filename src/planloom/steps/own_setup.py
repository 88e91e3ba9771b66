"""`tools` and `instructions`: what makes one step a specialist."""

from planloom.core.plan import allowed_tools
from planloom.steps.context import Inner, StepContext, StepOutput


async def own_setup(context: StepContext, inner: Inner) -> StepOutput:
    spec, agent = context.step.spec, context.agent
    agent.tools = allowed_tools(spec.tools, agent.tools)
    if spec.instructions:
        agent.instructions.append(spec.instructions)
    return await inner()
