"""`auto` mode: the router chooses `dag` or `react`, and that mode takes over."""

from planloom.core.events import Event, Routing, RunStarted
from planloom.core.rounds import Round
from planloom.core.state import RunState
from planloom.core.work import Work
from planloom.modes.dag import Dag
from planloom.modes.react.hedging import route_with_hedge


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
