"""Conditional edges and cycles. `when` skips a branch; `repeat` plans a loop's steps again."""

from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter

from planloom.core.events import StepPlanned
from planloom.core.plan import Step
from planloom.core.rounds import Round
from planloom.core.steps import StepState
from planloom.core.values import mismatch
from planloom.errors import InvalidPlan


def body(needs: Mapping[str, Sequence[str]], first: str, last: str) -> list[str]:
    """The steps on any path from `first` to `last`, each after its dependencies; none if there is no path."""
    dependents: dict[str, list[str]] = {last: []}
    before = [last]
    for id_ in before:
        for need in () if id_ == first else needs.get(id_, ()):
            if need not in dependents:
                before.append(need)
            dependents.setdefault(need, []).append(id_)
    inside = [first] if first in dependents else []
    for id_ in inside:
        inside += [each for each in dependents[id_] if each not in inside]
    members = set(inside)
    return list(
        TopologicalSorter({id_: [n for n in needs[id_] if n in members] for id_ in inside}).static_order()
    )


def waiting_for_loops(steps: Sequence[Step]) -> Sequence[Step]:
    """A step that needs a result from inside a loop waits for the loop's end, and so gets the last one."""
    needs = {step.id: step.dependencies for step in steps}
    loops = {step.id: set(body(needs, step.repeat, step.id)) for step in steps if step.repeat}
    for last, inside in loops.items():
        if not inside:
            raise InvalidPlan(f"Step '{last}' can only repeat itself, or a step that it depends on.")
        for other, others in loops.items():
            if inside & others and not (inside <= others or others <= inside):
                raise InvalidPlan(
                    f"The loops of steps '{last}' and '{other}' overlap. Put one inside the other."
                )

    def waiting(step: Step) -> Step:
        ends = [
            last for last, inside in loops.items() if step.id not in inside and inside & {*step.dependencies}
        ]
        return step.model_copy(update={"dependencies": tuple(dict.fromkeys([*step.dependencies, *ends]))})

    return list(map(waiting, steps)) if loops else steps


def own_needs(round_: Round, step: StepState) -> list[StepState]:
    """Its dependencies as its plan has them, without the ends of loops that it only waits for."""
    if not round_.given or not any(need.spec.repeat for need in step.needs):
        return step.needs
    written = next((each.dependencies for each in round_.given.steps if each.id == step.id), None)
    return [need for need in step.needs if written is None or need.id in written or not need.spec.repeat]


def repeats_so_far(last: StepState) -> int:
    """An outer loop's pass starts the count afresh."""
    return last.spec.repetition if last.spec.repeated_by == last.id else 0


def next_pass(round_: Round, last: StepState) -> list[StepPlanned]:
    """Plans those steps again that have not been yet, so it does not matter where a log was cut."""
    steps = round_.graph.steps
    needs = {step.id: step.spec.dependencies for step in round_.steps}
    again = {"repetition": repeats_so_far(last) + 1, "repeated_by": last.id}
    return [
        steps[id_].spec.model_copy(update=again | {"version": round_.versions[id_]})
        for id_ in body(needs, last.spec.repeat or last.id, last.id)
        if steps[id_].status != "pending"
    ]


def last_pass(round_: Round, step: StepState) -> list[StepState]:
    """What a step in a later pass is shown: its own last result, and that of the step which sent it back."""
    if not (last := round_.graph.steps.get(step.spec.repeated_by or "")):
        return []
    return list(dict.fromkeys(filter(None, [step.earlier, last.earlier])))


def reason_to_skip(round_: Round, step: StepState) -> str | None:
    if step.parent:
        return None
    needs = own_needs(round_, step) if any(need.not_taken for need in step.needs) else []
    skipped = [need.id for need in needs if need.not_taken]
    if skipped and (len(skipped) == len(needs) or step.spec.for_each in skipped):
        return f"it depends on {', '.join(map(repr, skipped))}, which did not run"
    return mismatch(step.spec.when, step.results_given()) if step.spec.when else None
