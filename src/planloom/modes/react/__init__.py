"""`react` mode: the whole goal is one step, whose result is the answer."""

from functools import partial

from planloom.agent.transcript import Transcript
from planloom.core import endings, phases
from planloom.core.events import Event, StepPlanned
from planloom.core.revision import withdraw
from planloom.core.rounds import Round
from planloom.core.state import Mode, RunState
from planloom.modes.react.agent import whole_goal
from planloom.stages.answer import answer
from planloom.steps.run import run_step

UNCHECKED = "> No search tool was available, so the citations in this answer are unchecked."


class React(Mode):
    name = "react"
    first_phase = "executing"
    work = {"step": partial(run_step, own=whole_goal), "answer": answer}

    def decide(self, state: RunState) -> list[Event]:
        round_ = state.rounds[-1]
        steps = round_.steps
        if unwanted := [step for step in steps if step.spec.kind != "react"]:
            return withdraw(round_, unwanted, "the router chose react mode")
        if not steps:
            return [_only_step(state, round_)]
        step = steps[0]
        if not step.finished:
            return phases.schedule(state, round_)
        if closing := phases.close(round_, "executing"):
            return closing
        if step.status != "completed" and Transcript(step).reported_failure():
            return endings.missed(state, step.error, step.result)  # the agent has written the answer itself
        if step.status != "completed" or state.options.output_schema:
            return phases.answer(state, round_, step.error)
        text = (step.result or "") + endings.postscript(state)
        return endings.show(state, text) or [endings.done(state, "achieved")]

    def released(self, state: RunState, round_: Round) -> bool:
        return True

    def unfinished(self, state: RunState) -> str | None:
        transcript = Transcript(state.steps[-1] if state.steps else None)
        return transcript.findings() if transcript.last_note("turns") else None

    def postscript(self, state: RunState) -> list[str]:
        return [UNCHECKED] if state.domain and "web_search" not in state.options.tools else []


def _only_step(state: RunState, round_: Round) -> StepPlanned:
    kept = state.kept(round_)[-1:]
    return StepPlanned(
        step_id="react",
        round=round_.number,
        version=round_.versions["react"],
        kind="react",
        task=state.request(round_),
        dependencies=tuple(step.id for step in kept),
        dependency_rounds=tuple(step.round for step in kept),
        model_hint="reasoning" if state.domain else None,
    )
