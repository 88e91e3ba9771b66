"""Applies a new or edited plan to a round's graph, keeping the steps that are in it already."""

from collections.abc import Iterable

from planloom.core.events import Event, Notice, StepPlanned, StepsWithdrawn
from planloom.core.loops import own_needs, waiting_for_loops
from planloom.core.plan import Plan, Step
from planloom.core.resolver import resolve
from planloom.core.rounds import Round
from planloom.core.state import RunState
from planloom.core.steps import StepState
from planloom.core.values import filled

REPLACED = "the plan changed"


class Revision:
    """A plan may be written twice: after a dropped stream or a crash, or by the user's edit."""

    def __init__(self, round_: Round) -> None:
        self._round = round_
        self._unconfirmed = {step.id: step for step in round_.steps}

    def admit(self, planned: StepPlanned) -> list[Event]:
        old = self._unconfirmed.get(planned.step_id)
        if old and old.status != "skipped" and _content(old.spec) == _content(planned):
            del self._unconfirmed[old.id]
            return []
        version = self._round.versions[planned.step_id]
        fresh = planned.model_copy(update={"version": version}) if version else planned
        return [*self.finish(), fresh] if old else [fresh]

    def finish(self) -> list[Event]:
        leftovers, self._unconfirmed = self._unconfirmed.values(), {}
        return withdraw(self._round, leftovers, REPLACED)


def _content(planned: StepPlanned) -> dict[str, object]:
    return planned.model_dump(exclude={"run_id", "seq", "time", "version"})


def withdraw(round_: Round, steps: Iterable[StepState], reason: str) -> list[Event]:
    leaving = [member for step in steps for member in step.family()]
    if not leaving:
        return []
    return [
        *(step.ending("skipped", error=reason) for step in leaving if not step.finished),
        StepsWithdrawn(round=round_.number, step_ids=tuple(step.id for step in leaving), reason=reason),
    ]


def adopt(round_: Round, planned: Iterable[StepPlanned], warnings: Iterable[str] = ()) -> list[Event]:
    """The events that make these steps the round's whole plan."""
    revision = Revision(round_)
    events = [event for step in planned for event in revision.admit(step)]
    notices = [Notice(message=f"{warning} That dependency was dropped.") for warning in warnings]
    return [*events, *revision.finish(), *notices, round_.phase("planning", "done")]


def earlier_steps(state: RunState, round_: Round) -> list[StepState]:
    return [step for before in state.rounds[: round_.number - 1] for step in before.steps]


def resolve_round(state: RunState, round_: Round, plan: Plan) -> tuple[list[StepPlanned], list[str]]:
    steps = (filled(step, state.options.parameters) for step in waiting_for_loops(plan.steps))
    return resolve(steps, round_.number, earlier_steps(state, round_))


def as_step(step: StepState, round_: Round | None = None) -> Step:
    needs = own_needs(round_, step) if round_ else step.needs
    written = step.spec.model_dump(include=set(Step.model_fields))
    return Step.model_validate(written | {"id": step.id, "dependencies": [need.id for need in needs]})
