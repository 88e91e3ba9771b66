"""Exports a run's steps as a saved plan that can run again."""

from planloom.core.events import StepProgress, ToolResult
from planloom.core.loops import own_needs
from planloom.core.plan import Plan, Step
from planloom.core.revision import as_step
from planloom.core.rounds import Round
from planloom.core.state import RunState
from planloom.core.steps import StepState
from planloom.core.values import TODAY, fill, filled, inputs, references, split_path
from planloom.errors import UsageError


def plan_of(state: RunState, *, keep_calls: bool = False, up_to: int | None = None) -> Plan:
    """The steps of the last plan, or of the last up to a round, after the finished work of earlier rounds."""
    last = next((round_ for round_ in reversed(state.rounds[:up_to]) if round_.steps), None)
    if not last:
        raise UsageError(f"The run {state.run_id} has no plan to export.")
    superseded = _superseded(state, last)
    ids = {step: id_ for id_, step in state.results(last).items() if step not in superseded}
    saved, values = state.options.plan or Plan(steps=()), state.options.parameters
    # What a saved plan's parameters were put into gets them back.
    unfilled = {(step.id, filled(step, values).task): step.task for step in saved.steps}
    steps = tuple(_exported(state, step, ids, unfilled.get((step.id, step.task)), keep_calls) for step in ids)
    is_own_goal = saved.goal and fill(saved.goal, values) == state.request()
    literal = {
        name: f"${{{name}}}"  # such as a shell's `${HOME}` in a task
        for step in steps
        for name in references(step.task)
        if not split_path(name, {TODAY, *inputs(step)})
    }
    return Plan(
        steps=steps,
        goal=saved.goal if is_own_goal else state.request(),
        parameters=literal | values,
        documents=state.mode.prose(state),
        output=ids.get(state.output_step) if state.output_step else None,
    )


def _superseded(state: RunState, last: Round) -> set[StepState]:
    """Steps from before a follow-up that acted or meant to, unless a later plan was built on them."""
    older = {step for step in state.kept(last) if state.rounds[step.round - 1].follow_ups < last.follow_ups}
    asked_about = {
        approval.step for approval in state.approvals.all.values() if approval.request.kind != "question"
    }

    def acted(step: StepState) -> bool:
        changed_course = step.follow_ups > state.rounds[step.round - 1].follow_ups
        calls = (entry for entry in step.journal if isinstance(entry, StepProgress))
        return changed_course or step in asked_about or any(call.side_effect for call in calls)

    found = {step for step in older if any(map(acted, step.family()))}
    if state.mode.plans_dependencies:
        steps = list(state.results(last).values())  # each after its dependencies
        for step in steps:
            if step in older and found.intersection(step.needs):
                found.add(step)
        for step in reversed(steps):
            if step not in found:
                found.difference_update(step.needs)
    return found


def _exported(
    state: RunState, step: StepState, ids: dict[StepState, str], task: str | None, keep_call: bool
) -> Step:
    first_attempt = step
    while first_attempt.earlier:
        first_attempt = first_attempt.earlier
    needs = {need.id: ids[need] for need in own_needs(state.rounds[step.round - 1], step) if need in ids}
    renamed = {old: f"${{{new}}}" for old, new in needs.items() if old != new}
    arguments = None if _needed_an_agent(step) and not keep_call else step.spec.tool_arguments
    return as_step(step).model_copy(
        update={
            "id": ids[step],
            "task": fill(task or first_attempt.task, renamed),
            "dependencies": tuple(needs.values()),
            "for_each": step.spec.source or needs.get(step.spec.lister or ""),
            "tool_arguments": arguments and fill(arguments, renamed),
        }
    )


def _needed_an_agent(step: StepState) -> bool:
    """Whether its planned call failed and an agent did the work, so that the call is not worth keeping."""
    first = next((entry for entry in step.journal if isinstance(entry, ToolResult)), None)
    return (
        step.status == "completed"
        and not (first and first.ok)
        and step.spec.fallback
        and not step.spec.for_each
    )
