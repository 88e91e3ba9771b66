"""Turns a plan into a round's graph: resolves dependencies, and keeps the steps that are there already."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from planloom.core.events import Event, Notice, StepPlanned, StepsWithdrawn
from planloom.core.loops import own_needs, waiting_for_loops
from planloom.core.plan import MAX_STEPS, TOO_MANY_STEPS, Plan, Step
from planloom.core.rounds import Round
from planloom.core.state import RunState
from planloom.core.steps import StepState
from planloom.core.values import filled
from planloom.errors import InvalidPlan

REPLACED = "the plan changed"


class Resolver:
    """Takes steps as they are written, and gives each back once all that it depends on has been given.

    A dependency means the step listed above, else the latest completed one of an earlier round, else one
    further down, else an earlier one that did not complete (which fails its dependent).
    """

    def __init__(self, round_: int, earlier: Sequence[StepState] = ()) -> None:
        self.round = round_
        self.warnings: list[str] = []
        self._earlier = {step.id: step.round for step in earlier}
        self._completed = {step.id: step.round for step in earlier if step.status == "completed"}
        self._listed: dict[str, Step] = {}
        self._rounds: dict[str, dict[str, int]] = {}  # for each step, the round of each dependency
        self._lacks: dict[str, set[str]] = {}  # for each step held back, the ids that it waits for
        self._awaited: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, step: Step) -> list[StepPlanned]:
        if step.id in self._listed:
            raise InvalidPlan(f"Two steps have the id '{step.id}'. Give each its own.")
        if len(self._listed) == MAX_STEPS:
            raise InvalidPlan(TOO_MANY_STEPS)
        rounds = self._rounds[step.id] = {
            need: self.round if need in self._listed else self._completed.get(need, self.round)
            for need in step.dependencies
        }
        here = (need for need, round_ in rounds.items() if round_ == self.round)
        lacks = {need for need in here if need not in self._listed or need in self._lacks}
        self._listed[step.id], self._lacks[step.id] = step, lacks
        for need in lacks:
            self._awaited[need].append(step.id)
        return [] if lacks else self._give([step.id])

    def finish(self) -> list[StepPlanned]:
        if not self._listed:
            raise InvalidPlan("The plan has no steps.")
        given = []
        for unknown in [need for need in self._awaited if need not in self._listed]:
            for id_ in self._awaited[unknown]:
                if unknown in self._earlier:
                    self._rounds[id_][unknown] = self._earlier[unknown]
                elif self._listed[id_].for_each == unknown:
                    raise InvalidPlan(
                        f"Step '{id_}' runs for each item of '{unknown}', which is no step of this plan. "
                        "`for_each` is the id of a step that lists the items."
                    )
                else:
                    del self._rounds[id_][unknown]
                    self.warnings.append(f"Step '{id_}' depends on '{unknown}', which this plan lacks.")
            given += self._give(self._freed_by(unknown))
        if self._lacks:
            raise InvalidPlan(f"The steps form a cycle: {self._cycle()}. Remove one of these dependencies.")
        return given

    def _give(self, ids: list[str]) -> list[StepPlanned]:
        for id_ in ids:
            del self._lacks[id_]
            ids += self._freed_by(id_)
        return [self._planned(self._listed[id_]) for id_ in ids]

    def _freed_by(self, need: str) -> list[str]:
        waiting = self._awaited.pop(need, [])
        for id_ in waiting:
            self._lacks[id_].discard(need)
        return [id_ for id_ in waiting if not self._lacks[id_]]

    def _planned(self, step: Step) -> StepPlanned:
        rounds = self._rounds[step.id]
        resolved = {
            "dependencies": tuple(rounds),
            "dependency_rounds": tuple(rounds.values()),
        }
        given = {name: getattr(step, name) for name in step.model_fields_set}  # pydantic keeps a set of them
        return StepPlanned.model_validate(given | resolved | {"step_id": step.id, "round": self.round})

    def _cycle(self) -> str:
        path: dict[str, None] = {}
        id_ = next(iter(self._lacks))
        while id_ not in path:
            path[id_] = None
            id_ = min(self._lacks[id_])
        ids = list(path)
        return " needs ".join(f"'{name}'" for name in [*ids[ids.index(id_) :], id_])


def resolve(
    steps: Iterable[Step], round_: int = 1, earlier: Sequence[StepState] = ()
) -> tuple[list[StepPlanned], list[str]]:
    """A whole plan's steps, each after its dependencies, and warnings. Raises `InvalidPlan`."""
    resolver = Resolver(round_, earlier)
    planned = [given for step in steps for given in resolver.add(step)]
    return planned + resolver.finish(), resolver.warnings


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
