"""The plan, execute, judge and answer phases. Each returns the events that are due, if any."""

from typing import Literal

from planloom.core import endings, loops
from planloom.core.events import Approval, Event, Phase, PhaseName, StepProgress, StepResumed, Verdict
from planloom.core.loops import reason_to_skip
from planloom.core.options import Rules
from planloom.core.plan import Plan
from planloom.core.revision import REPLACED, adopt, as_step, resolve_round, withdraw
from planloom.core.rounds import Round
from planloom.core.state import RunState
from planloom.core.steps import StepState

EAGER_AFTER_TURNS = 20


def new_round(state: RunState, reasoning: str | None = None) -> Phase:
    return Phase(
        name="replanning" if state.rounds else state.mode.first_phase,
        status="start",
        round=len(state.rounds) + 1,
        reasoning=reasoning,
        follow_ups=len(state.follow_ups),
    )


def replan(state: RunState, round_: Round, reasoning: str) -> list[Event]:
    still_open = [round_.phase(name, "done") for name in round_.running_phases]
    return [*endings.show(state, ""), *still_open, new_round(state, reasoning)]


def begin_planning(round_: Round) -> list[Event]:
    if round_.planning.started:
        return []
    return withdraw(round_, round_.steps, REPLACED) or [round_.phase("planning", "start")]


def plan(state: RunState, round_: Round) -> list[Event]:
    """Has the planner write a plan, or takes the one that was given, and asks for approval if need be."""
    if events := begin_planning(round_):
        return events
    if not round_.planned:
        return adopt(round_, *resolve_round(state, round_, round_.given)) if round_.given else []
    if state.approvals.open or not state.mode.awaits_approval(state, round_):
        return []
    asked = Approval(
        approval_id=f"plan-{len(state.approvals.all) + 1}",
        status="requested",
        kind="plan",
        subject=f"the plan of round {round_.number}",
        round=round_.number,
        plan=Plan(steps=tuple(as_step(step, round_) for step in round_.steps)),
    )
    return [asked]


def execute(state: RunState, round_: Round) -> list[Event]:
    """Runs the round's steps, and then has them judged, unless the plan names its output."""
    if events := schedule(state, round_):
        return events
    if round_.graph.unfinished or not state.mode.released(state, round_):
        return []
    output = state.output_step
    return close(round_, "executing") or (
        endings.with_output(state, output) if output else judge(state, round_)
    )


def schedule(state: RunState, round_: Round) -> list[Event]:
    if state.mode.awaits_approval(state, round_):
        return []
    if round_.graph.doomed:
        return [_doom(next(iter(round_.graph.doomed)))]
    if round_.graph.repeating and not state.outdated(round_):
        return [*loops.next_pass(round_, next(iter(round_.graph.repeating)))]
    step = round_.graph.next_step(state.rules.max_concurrency)
    if not step:
        return []
    if step.status == "paused":
        return [step.event(StepResumed)]
    if reason := reason_to_skip(round_, step):
        return [step.ending("skipped", reason=reason)]
    if not round_.executing.started and step.spec.kind != "draft":
        return [round_.phase("executing", "start")]
    role = step.spec.model_hint.lower() if step.spec.model_hint else None
    role = role if role in state.models else "general"
    agent = state.mode.assign(state, step)
    return [step.event(StepProgress, event="started", role=role, model=state.models.get(role), agent=agent)]


def _doom(step: StepState) -> StepProgress:
    lost = [
        need for need in step.needs if need.finished and need.status != "completed" and not need.not_taken
    ]
    names = ", ".join(f"'{need.id}' ({need.status})" for need in lost)
    return step.ending("failed", error=f"It did not run, because it depends on {names}.")


def close(round_: Round, name: PhaseName) -> list[Event]:
    return [round_.phase(name, "done")] if getattr(round_, name).running else []


def judge(state: RunState, round_: Round) -> list[Event]:
    if not round_.analyzing.started:
        return [
            Phase(
                name="analyzing", status="start", round=round_.number, eager_answer=_is_eager(state, round_)
            )
        ]
    if not (verdict := round_.verdict):
        return []
    if verdict.complete and round_.analyzing.running:
        return [round_.phase("analyzing", "done", verdict.reasoning)]
    follows = what_follows(verdict, sum(each.own for each in state.rounds), state.rules)
    is_saved = state.options.plan and round_.number == 1  # a saved plan calls no planner
    if follows == "replan" and not is_saved:
        return replan(state, round_, verdict.reasoning)
    return answer(state, round_)


def _is_eager(state: RunState, round_: Round) -> bool:
    """Whether the answer is drafted beside the verdict."""
    if state.rules.dag_eager_answer is not None:
        return state.rules.dag_eager_answer
    return state.usage.turns >= EAGER_AFTER_TURNS and all(step.status == "completed" for step in round_.steps)


def what_follows(verdict: Verdict, own_rounds: int, rules: Rules) -> Literal["answer", "stop", "replan"]:
    """The first rule that fits. A follow-up outranks them all, and is seen to before any verdict."""
    if verdict.achieved:
        return "answer"
    if own_rounds >= rules.dag_max_replan_rounds:
        return "stop"
    if verdict.confidence >= rules.dag_replan_stop_confidence and not verdict.retry_could_help:
        return "stop"
    return "replan"


def answer(state: RunState, round_: Round, error: str | None = None) -> list[Event]:
    """Has the answer written, whether or not the goal was met, and ends the run."""
    if not round_.answering.started:
        return [*endings.show(state, ""), round_.phase("answering", "start")]
    if state.work:
        return []
    # A typed answer has no place for warnings, so they go beside it.
    warnings = " ".join(endings.warnings(state)) if state.options.output_schema else None
    error = error or round_.flaw or round_.stand_in or warnings or None
    done = endings.done(state, "not_achieved" if round_.flaw or round_.missed else "achieved", error)
    return [done.model_copy(update={"stand_in": bool(round_.stand_in)})]
