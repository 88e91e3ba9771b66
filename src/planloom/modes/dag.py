"""`dag` mode: plan a graph of steps, run them side by side, judge, and answer or plan again."""

from functools import partial

from planloom.core import phases
from planloom.core.events import Event
from planloom.core.rounds import Round
from planloom.core.state import Mode, RunState
from planloom.stages.analyzer import analyze
from planloom.stages.answer import answer
from planloom.stages.planner import plan
from planloom.steps.run import run_step
from planloom.steps.sub_plan import sub_plan


class Dag(Mode):
    name = "dag"
    plans_dependencies = True
    work = {"plan": plan, "step": partial(run_step, own=sub_plan), "analyze": analyze, "answer": answer}

    def decide(self, state: RunState) -> list[Event]:
        round_ = state.rounds[-1]
        return phases.plan(state, round_) or phases.execute(state, round_)

    def awaits_approval(self, state: RunState, round_: Round) -> bool:
        return state.options.approve and not any(approval.granted for approval in round_.reviews)
