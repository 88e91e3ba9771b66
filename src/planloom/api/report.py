"""Where a run's time and money went: when each step worked, what it waited for, and the critical path."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from planloom.core import events as ev
from planloom.core.messages import Usage
from planloom.core.state import RunState
from planloom.core.steps import StepState
from planloom.modes import state_from

Activity = Literal["work", "slot", "approval", "plan", "children", "lead", "repeat", "provider"]


@dataclass(eq=False, repr=False, slots=True)
class Interval:
    """A step works, or waits for something. Times are on the run's `elapsed` clock."""

    step: StepState
    kind: Activity
    start: float
    end: float | None = None
    after: "Interval | None" = None  # the work whose end let this work begin
    rank: int = 0  # the order in which work ended, since times may tie

    def seconds(self, now: float) -> float:
        return (now if self.end is None else self.end) - self.start


class Timeline:
    """Gets each event after the state has."""

    def __init__(self, state: RunState) -> None:
        self._state = state
        self.work: list[Interval] = []
        self.most_at_once = 0
        self._intervals: dict[StepState, list[Interval]] = defaultdict(list)
        self._free_from: dict[StepState, float] = {}  # when it was planned, or its approval was answered
        self._last_work: dict[StepState, Interval] = {}
        self._ended: list[Interval] = []
        self._freed: deque[Interval] = deque()  # for each idle slot, the work that held it last
        self._barrier: Interval | None = None  # all later work follows it: a draft, or the last before a wait

    def apply(self, event: ev.Event) -> None:
        state = self._state
        match event:
            case ev.StepPlanned() if step := state.current(event.round, event.step_id, event.version):
                self._free_from.setdefault(step, state.lifecycle.elapsed)
                if step.earlier:
                    self._close(step.earlier)
            case ev.StepProgress() | ev.StepPaused() | ev.StepResumed():
                if step := state.current(event.round, event.step_id, event.version):
                    self._follow(step)
            case ev.Approval() if approval := state.approvals.all.get(event.approval_id):
                if approval.step and approval.answer is event:  # the user's input does not move the clock
                    clock = state.lifecycle
                    since = 0 if clock.waiting else max(event.time - clock.updated, 0)
                    self._free_from[approval.step] = clock.elapsed + since
            case ev.Phase(name="planning", status="done"):
                paused = (step for step in state.rounds[event.round - 1].graph.unfinished if step.pause)
                self._free_from.update(dict.fromkeys(filter(_awaits_plan, paused), state.lifecycle.elapsed))
            case ev.RunWaiting() if self._ended:
                self._barrier = self._ended[-1]

    def intervals(self, step: StepState) -> list[Interval]:
        """With those of its earlier attempts or passes, and the wait for a slot that it is in now."""
        attempts = [step]
        while earlier := attempts[-1].earlier:
            attempts.append(earlier)
        found = [each for attempt in reversed(attempts) for each in self._intervals.get(attempt, ())]
        running = self._state.rounds[step.round - 1].graph.running
        if (
            step.node.queued
            and step.status == "pending"
            and len(running) >= self._state.rules.max_concurrency
        ):
            found.append(Interval(step, "slot", self._ready_at(step)))
        return found

    def critical(self) -> list[Interval]:
        """In each round, the work that ended last, the work that this had to wait for, and so on."""
        last = {each.step.round: each for each in [*self._ended, *(w for w in self.work if w.end is None)]}
        path: list[Interval] = []
        for round_ in sorted(last, reverse=True):
            work: Interval | None = last[round_]
            while work and work.step.round == round_:
                path.append(work)
                work = work.after
        return path[::-1]

    def _follow(self, step: StepState) -> None:
        kind: Activity | None = "work" if step.status == "running" else None
        kind = step.pause.waits_for if step.pause else kind
        own = self._intervals[step]
        if own and own[-1].end is None and own[-1].kind == kind:
            return
        self._close(step)
        if kind == "work":
            self._begin_work(step)
        elif kind:
            own.append(Interval(step, kind, self._state.lifecycle.elapsed))

    def _close(self, step: StepState) -> None:
        if not (own := self._intervals[step]) or (interval := own[-1]).end is not None:
            return
        interval.end = self._state.lifecycle.elapsed
        if interval.kind == "work":
            interval.rank, self._last_work[step] = len(self._ended), interval
            self._ended.append(interval)
            self._freed.append(interval)
            if step.spec.kind == "draft":
                self._barrier = interval

    def _begin_work(self, step: StepState) -> None:
        now, own = self._state.lifecycle.elapsed, self._intervals[step]
        after, ready = self._cause(step), self._ready_at(step)
        # It takes the slot that has been idle for longest, which may be one that nothing has held yet.
        all_used = len(self.work) >= self._state.rules.max_concurrency
        holder = self._freed.popleft() if all_used and self._freed else None
        if holder and (holder.end or 0) > ready:
            after = holder
            if own:
                own[-1].end = ready
            own.append(Interval(step, "slot", ready, now))
        own.append(Interval(step, "work", now, after=after))
        self.work.append(own[-1])
        self.most_at_once = max(self.most_at_once, len(self.work) - len(self._ended))

    def _cause(self, step: StepState) -> Interval | None:
        """The last to end of the work that the step had to wait for."""
        sender = self._state.rounds[step.round - 1].graph.steps.get(step.spec.repeated_by or "")
        related = (step, step.earlier, step.parent, sender and sender.earlier, *step.needs, *step.children)
        ended = (self._barrier, *(self._last_work.get(each) for each in related if each))
        return max(filter(None, ended), key=lambda work: work.rank, default=None)

    def _ready_at(self, step: StepState) -> float:
        cause = self._cause(step)
        return min(
            max(self._free_from.get(step, 0), (cause and cause.end) or 0), self._state.lifecycle.elapsed
        )


def _awaits_plan(step: StepState) -> bool:
    return step.pause is not None and step.pause.waits_for == "plan"


class Report:
    """A run's state, with its timeline and costs. Times leave out waits for the user."""

    def __init__(self, events: Iterable[ev.Event] = ()) -> None:
        self.state = state_from()
        self.timeline = Timeline(self.state)
        self.by_role: dict[tuple[str, str], Usage] = defaultdict(Usage)  # by role and model
        self.by_step: dict[tuple[int, str], Usage] = defaultdict(Usage)  # by round and id
        self.by_stage: dict[str, Usage] = defaultdict(Usage)  # calls outside steps, by purpose
        for event in events:
            self.apply(event)

    def apply(self, event: ev.Event) -> None:
        self.state.apply(event)
        self.timeline.apply(event)
        if isinstance(event, ev.ModelCall):
            self.by_role[event.role, event.model] += event.usage
            if event.step_id is None:
                self.by_stage[event.purpose] += event.usage
            else:
                self.by_step[event.round, event.step_id] += event.usage

    def step_of(self, event: ev.StepProgress) -> StepState | None:
        """None if the step has since been withdrawn or replaced."""
        return self.state.current(event.round, event.step_id, event.version)

    def span(self, step: StepState, now: float | None = None) -> tuple[float, float] | None:
        """When the step began and ended. One that has not ended lasts until `now`, or the last event."""
        own = [each for each in self.timeline.intervals(step) if each.step is step]
        if not (first := next((each for each in own if each.kind == "work"), None)):
            return None
        end = own[-1].end if step.finished else now
        return first.start, self.state.lifecycle.elapsed if end is None else end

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
