"""The agent's first turn, begun beside the router, so that a short errand does not wait for the route."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from planloom.agent.loop import Agent
from planloom.agent.session import Session
from planloom.core.budget import limits_calls
from planloom.core.rounds import Round
from planloom.core.steps import StepState
from planloom.models.roles import is_remote
from planloom.modes.react import only_step
from planloom.modes.react.agent import whole_goal
from planloom.steps.chain import carry_out
from planloom.steps.context import StepContext, StepOutput


@asynccontextmanager
async def hedged_first_turn(session: Session) -> AsyncIterator[bool]:
    """Gives whether it began. No tool runs and nothing is shown until the step makes the same call."""
    state, role = session.state, session.resources.roles["general"]
    begun = []

    async def ask(context: StepContext) -> StepOutput:
        if request := await Agent(session, context.step, context.agent).first_request():
            begun.append(session.prefetch(role, context.step.work, "turn", request))
        return StepOutput("")

    # A call that may be wasted is not made under a budget, or where it would hold up the router's.
    wasteful = limits_calls(state.budget) or role.config.options.max_requests == 1
    if is_remote(role) and not (
        wasteful or session.places_steps or session.resources.hooks.has("before_model")
    ):
        step = StepState(only_step(state, Round(1, len(state.follow_ups), own=True)), role=role.name)
        await carry_out(session, step, whole_goal, ask)
    try:
        yield bool(begun)
    finally:
        session.prefetched = None
        for call in begun:
            await call.drop()
