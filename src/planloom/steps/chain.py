"""What a step is: a chain of wrappers round its agent."""

from functools import partial

from planloom.agent.loop import Agent, AgentConfig
from planloom.agent.session import Session
from planloom.core.steps import StepState
from planloom.steps.citations import citation_check
from planloom.steps.context import Inner, StepContext, StepOutput, Wrapper
from planloom.steps.date import offer_date
from planloom.steps.direct_call import direct_call
from planloom.steps.fan_out import fan_out
from planloom.steps.grounding import grounding
from planloom.steps.item_source import read_own_file
from planloom.steps.messages import task_messages
from planloom.steps.own_setup import own_setup
from planloom.steps.repeat import repeat_until
from planloom.steps.reuse import reuse
from planloom.steps.table import table_step
from planloom.steps.typed_output import typed_output


async def run_chain(session: Session, step: StepState, own: Wrapper | None) -> StepOutput:
    await session.load_memory()
    outermost_first: list[Wrapper | None] = [
        repeat_until,
        reuse if session.state.options.reuse else None,
        own_setup,
        table_step,
        fan_out,
        direct_call,
        read_own_file,
        typed_output,
        own,  # the mode's
        offer_date,
        grounding,
        citation_check,
    ]
    messages, turns = partial(task_messages, session, step), session.state.rules.dag_step_max_iterations
    agent = AgentConfig(messages, session.resources.tools, turns)
    context = StepContext(session, step, agent)
    inner: Inner = partial(_run_agent, context)
    for wrapper in filter(None, reversed(outermost_first)):
        inner = partial(wrapper, context, inner)
    return await inner()


async def _run_agent(context: StepContext) -> StepOutput:
    return StepOutput(await Agent(context.session, context.step, context.agent).run())
