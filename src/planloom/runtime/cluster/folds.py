"""States that a worker keeps between the steps of a run, so that each step reads only the new events.

Without them, a run of n steps would read its log n times.
"""

from collections import deque

from planloom.core.state import RunState
from planloom.core.work import Work
from planloom.modes import state_from

KEPT = 64


class Folds:
    def __init__(self) -> None:
        self._kept: deque[tuple[RunState, int]] = deque(maxlen=KEPT)

    def take(self, run_id: str) -> tuple[RunState, int]:
        """A state that nobody else uses, and the `seq` up to which it is folded."""
        kept = next((each for each in reversed(self._kept) if each[0].run_id == run_id), None)
        if not kept:
            return state_from(), 0
        self._kept.remove(kept)
        return kept

    def keep(self, state: RunState, seen: int, done: Work) -> None:
        # A driver applies its own events before they are numbered. That order differs from the log's in ways
        # that matter only if the step was cut short, or if steps raced to add one.
        graph = state.rounds[done.round - 1].graph
        step = graph.steps.get(done.step_id)
        if step and step.status == "completed" and graph.unfinished and not state.mode.steps_add_steps:
            self._kept.append((state, seen))
