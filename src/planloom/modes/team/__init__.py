"""`team` mode: named teammates take tasks from a shared list, add to it, and write to each other."""

from functools import partial

from planloom.core.events import Event, StepPaused, StepPlanned, StepProgress, TeamMessage
from planloom.core.rounds import Round
from planloom.core.state import RunState
from planloom.core.steps import StepState
from planloom.modes.dag import Dag
from planloom.modes.team import rules
from planloom.modes.team.work import TASK_LIST, analyze, reassign, teammate
from planloom.stages.planner import plan
from planloom.steps.run import run_step

MAX_ATTEMPTS = 3


class Team(Dag, rules.Mailbox):
    name = "team"
    steps_add_steps = True
    work = {
        **Dag.work,
        "plan": partial(plan, form=TASK_LIST),
        "step": partial(run_step, own=teammate),
        "reassign": reassign,
        "analyze": analyze,
    }

    def apply(self, state: RunState, event: Event) -> None:
        if isinstance(event, TeamMessage):
            self.messages[event.round].append(event)
        elif isinstance(event, StepPaused | StepPlanned | StepProgress):
            round_ = state.rounds[event.round - 1]
            if not (step := round_.graph.steps.get(event.step_id)):
                return
            if step.pause and step.pause.waits_for == rules.LEAD and not state.outdated(round_):
                state.work.begin(step.work._replace(kind="reassign"))
            elif settled := step if step.finished else step.earlier:
                state.work.stop(settled.work._replace(kind="reassign"))

    def awaits_approval(self, state: RunState, round_: Round) -> bool:
        """The first task list that the lead writes always does."""
        granted = state.options.plan or any(
            review.granted for each in state.rounds for review in each.reviews
        )
        return not granted or super().awaits_approval(state, round_)

    def assign(self, state: RunState, step: StepState) -> str:
        return rules.assign(state.rounds[step.round - 1], step, state.rules.max_concurrency)

    def failure(self, step: StepState, error: str, findings: str | None) -> Event:
        """A failed task goes to the lead, until it has had its attempts."""
        if not step.parent and step.attempt < MAX_ATTEMPTS:
            return step.event(StepPaused, waits_for=rules.LEAD, error=error, result=findings)
        return super().failure(step, error, findings)
