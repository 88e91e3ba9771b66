"""`auto` mode: the router chooses `dag` or `react`, and that mode takes over."""

from planloom.agent.middleware.hedging import Hedge, can_hedge
from planloom.agent.session import Session
from planloom.core.events import Event, Routing, RunStarted
from planloom.core.rounds import Round
from planloom.core.state import RunState
from planloom.core.work import Work
from planloom.modes.dag import Dag
from planloom.modes.react import FIRST_STEP, React
from planloom.modes.react.agent import first_turn
from planloom.stages.router import route


async def route_with_hedge(session: Session, work: Work) -> None:
    """Asks for the `react` agent's first turn beside the router, so that short tasks finish sooner."""
    state, role = session.state, session.resources.roles["general"]
    request = await first_turn(session, role)
    if not (request and can_hedge(session, role, request)):
        return await route(session, work)

    def wanted() -> bool:
        return isinstance(state.mode, React) and not state.domain

    hedge = Hedge(session, role, FIRST_STEP, "turn", request)
    try:
        await route(session, work, on_route=lambda: None if wanted() else hedge.cancel())
        if wanted():  # the hedge lives only as long as this task
            await session.journal.until(lambda: any(step.finished for step in state.steps))
    finally:
        await hedge.aclose()


class Auto(Dag):
    """A stored run may have begun to plan before its route was known, so this mode can hold a round."""

    name = "auto"
    work = {**Dag.work, "route": route_with_hedge}

    def apply(self, state: RunState, event: Event) -> None:
        if isinstance(event, RunStarted):
            state.work.begin(Work("route"))
        elif isinstance(event, Routing):
            state.work.stop_all("route", *(() if event.mode == Dag.name else ("plan",)))

    def ready(self, state: RunState) -> bool:
        return False

    def released(self, state: RunState, round_: Round) -> bool:
        return False
