"""The table of modes. The API, the terminal, the server and the web UI all take their choices from it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from planloom.core.events import Event
from planloom.core.state import Mode, RunState
from planloom.errors import UsageError
from planloom.modes.auto import Auto
from planloom.modes.dag import Dag
from planloom.modes.direct import Direct
from planloom.modes.plan import PlanMode
from planloom.modes.react import React
from planloom.modes.spec import Spec
from planloom.modes.team import Team

MODES: dict[str, type[Mode]] = {mode.name: mode for mode in (Auto, Dag, React, Direct, PlanMode, Spec, Team)}

if TYPE_CHECKING:
    ModeName = str
else:
    ModeName = Literal[tuple(MODES)]


def state_from(events: Iterable[Event] = ()) -> RunState:
    """The state of a run after these events."""
    state = RunState(MODES)
    for event in events:
        state.apply(event)
    return state


def choose_mode(name: str | None, *, saved_plan: bool, approve: bool) -> str:
    if not (mode := MODES.get(name or Auto.name)):
        raise UsageError(f"Unknown mode {name!r}. Choose one of: {', '.join(MODES)}.")
    if saved_plan and mode not in (Auto, Dag):
        raise UsageError(f"A saved plan runs in dag mode, not {name}. Leave the mode out.")
    if approve and mode.first_phase != "planning":
        raise UsageError(f"{name} mode makes no plan to approve. Use dag or plan mode.")
    # The router might choose a mode with no plan, which would then run unapproved.
    return Dag.name if mode is Auto and (saved_plan or approve) else mode.name
