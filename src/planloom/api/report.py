"""Where a run's time and money went."""

from collections import defaultdict
from collections.abc import Iterable

from planloom.api.timeline import Timeline
from planloom.core.events import Event, ModelCall, StepProgress
from planloom.core.messages import Usage
from planloom.core.steps import StepState
from planloom.modes import fold


class Report:
    """A run's state, with its accounts. Times are seconds at work, so a night spent waiting leaves no gap."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.state = fold()
        self.timeline = Timeline(self.state)
        self.began: dict[StepState, float] = {}
        self.ended: dict[StepState, float] = {}
        self.by_role: dict[tuple[str, str], Usage] = defaultdict(Usage)  # by role and model
        self.by_step: dict[tuple[int, str], Usage] = defaultdict(Usage)  # by round and id
        self.by_stage: dict[str, Usage] = defaultdict(Usage)  # calls outside steps, by purpose
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        self.state.apply(event)
        self.timeline.apply(event)
        if isinstance(event, ModelCall):
            self.by_role[event.role, event.model] += event.usage
            if event.step_id is None:
                self.by_stage[event.purpose] += event.usage
            else:
                self.by_step[event.round, event.step_id] += event.usage
        elif isinstance(event, StepProgress) and (step := self.step_of(event)):
            if event.event == "started":
                self.began.setdefault(step, self.state.lifecycle.elapsed)
            elif event.event == "completed":
                self.ended.setdefault(step, self.state.lifecycle.elapsed)

    def step_of(self, event: StepProgress) -> StepState | None:
        """None if the step has since been withdrawn or replaced."""
        return self.state.current(event.round, event.step_id, event.version)

    def span(self, step: StepState, now: float | None = None) -> tuple[float, float] | None:
        """When the step began and ended. One that has not ended lasts until `now`, or the last event."""
        if step not in self.began:
            return None
        return self.began[step], self.ended.get(step, self.state.lifecycle.elapsed if now is None else now)

    def seconds(self, step: StepState, now: float | None = None) -> float:
        """How long it, or its items or sub-plan, worked. Waits for the user or a slot are left out."""
        busy = (each for each in self.timeline.intervals(step) if each.kind in ("work", "children"))
        return sum(each.seconds(self.state.lifecycle.elapsed if now is None else now) for each in busy)

    def critical_path(self) -> dict[StepState, float]:
        """The plans' own steps on it, each with the seconds that it, or its items or sub-plan, added."""
        path: dict[StepState, float] = defaultdict(float)
        for work in self.timeline.critical():
            top = work.step
            while top.parent:
                top = top.parent
            if step := self.state.rounds[top.round - 1].graph.steps.get(top.id):  # a loop's last pass
                path[step] += work.seconds(self.state.lifecycle.elapsed)
        return dict(path)
