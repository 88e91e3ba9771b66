"""A run's plan as one that can run again."""

from planloom.core.plan import REFERENCE, Plan, Step
from planloom.core.revision import as_step
from planloom.core.state import RunState
from planloom.core.steps import StepState
from planloom.errors import UsageError


def plan_of(state: RunState) -> Plan:
    """The last plan's steps, after the finished work of earlier rounds that it built on."""
    last = next((round_ for round_ in reversed(state.rounds) if round_.steps), None)
    if not last:
        raise UsageError(f"The run {state.run_id} has no plan to export.")
    steps = [*state.kept(last), *last.steps]
    latest = {step.id: step for step in steps}
    ids = {step: step.id if latest[step.id] is step else f"{step.id}-round-{step.round}" for step in steps}
    return Plan(
        steps=tuple(_renamed(step, ids) for step in steps),
        goal=state.request(),
        parameters=state.options.parameters,
    )


def _renamed(step: StepState, ids: dict[StepState, str]) -> Step:
    needs = {need.id: ids[need] for need in step.needs if need in ids}
    arguments = REFERENCE.sub(
        lambda found: f"${{{needs.get(found[1], found[1])}}}", step.spec.tool_arguments or ""
    )
    return as_step(step).model_copy(
        update={
            "id": ids[step],
            "dependencies": tuple(needs.values()),
            "for_each": needs.get(step.spec.for_each or ""),
            "tool_arguments": arguments or None,
        }
    )
