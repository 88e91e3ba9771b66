"""Marks a step as reused when all its calls were served from the earlier run. In a dry run, says why not."""

from dataclasses import replace

from planloom.agent.middleware.reuse import WouldRun, is_dry_run, recording_of
from planloom.agent.outcomes import StepFailed
from planloom.steps.context import Inner, StepContext, StepOutput


async def reuse(context: StepContext, inner: Inner) -> StepOutput:
    session, step = context.session, context.step
    earlier = await recording_of(session)
    try:
        if is_dry_run(session) and any(need.status == "failed" for need in step.needs):
            raise WouldRun
        output = await inner()
        if is_dry_run(session) and any(child.status == "failed" for child in step.children):
            raise WouldRun
    except WouldRun:
        why = earlier.difference(session.state, step) or "its instructions, tools or model differ"
        raise StepFailed(why) from None
    return replace(output, reused=earlier.kept(session.state, step, output.text))
