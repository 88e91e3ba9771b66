"""The reducer for one round: a pass through planning, execution, analysis and perhaps the answer."""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal

from planloom.core.events import Gap, Phase, PhaseName, StepPlanned, StepsWithdrawn, Verdict
from planloom.core.plan import Plan
from planloom.core.reducers import ApprovalState
from planloom.core.scheduler import Graph
from planloom.core.steps import StepState
from planloom.core.work import OpenWork, Work

PHASES: tuple[PhaseName, ...] = ("replanning", "planning", "executing", "analyzing", "answering")


class PhaseState(Enum):
    """Each phase has its own, because phases overlap: steps start while the plan is still being written."""

    PENDING = "pending"
    RUNNING = "start"
    DONE = "done"

    def __init__(self, status: str) -> None:
        self.started, self.running, self.done = status != "pending", status == "start", status == "done"


@dataclass(eq=False, slots=True)
class Round:
    number: int
    follow_ups: int  # how many of the user's follow-ups it takes in
    own: bool  # begun by the engine, not by a follow-up
    reasoning: str | None = None  # why the engine planned again
    given: Plan | None = None  # a saved or edited plan, which takes the planner's place
    graph: Graph = field(default_factory=Graph)
    replanning: PhaseState = PhaseState.PENDING
    planning: PhaseState = PhaseState.PENDING
    executing: PhaseState = PhaseState.PENDING
    analyzing: PhaseState = PhaseState.PENDING
    answering: PhaseState = PhaseState.PENDING
    revision: int = 0  # how often planning has begun
    versions: Counter[str] = field(default_factory=Counter)  # how often each id has been planned
    reviews: list[ApprovalState] = field(default_factory=list)  # of its plan or its documents
    gaps: tuple[Gap, ...] = ()
    verdict: Verdict | None = None
    eager_answer: bool = False  # its answer is drafted beside the verdict
    explanation: str = ""  # what the verdict had said when the answer was due
    flaw: str | None = None  # what is wrong with its answer
    stand_in: str | None = None  # why it has only a fallback answer

    @property
    def planned(self) -> bool:
        return self.planning.done

    @property
    def running_phases(self) -> list[PhaseName]:
        return [name for name in PHASES if getattr(self, name).running]

    @property
    def missed(self) -> bool:
        """Whether the goal was missed: by the verdict, or where there is none by the steps."""
        if self.verdict or self.analyzing.started:
            return bool(self.verdict and not self.verdict.achieved)
        return any(step.status != "completed" for step in self.steps)

    @property
    def lost(self) -> list[StepState]:
        """The steps whose model calls the provider failed for good. They wait for the run to be resumed."""
        return [step for step in self.graph.unfinished if step.pause and step.pause.waits_for == "provider"]

    @property
    def steps(self) -> list[StepState]:
        """The plan's own steps: no items of a fan-out, sub-plans or drafts of documents."""
        return [step for step in self.graph.steps.values() if not step.parent and step.spec.kind != "draft"]

    def phase(self, name: PhaseName, status: Literal["start", "done"], reasoning: str | None = None) -> Phase:
        return Phase(name=name, status=status, round=self.number, reasoning=reasoning)

    def accepts(self, event: StepPlanned) -> bool:
        """Not if two workers added the same task, or a withdrawn step wrote late."""
        old = self.graph.steps.get(event.step_id)
        is_orphan = event.parent and event.parent not in self.graph.steps
        return not (is_orphan or (old and old.spec.version >= event.version))

    def add_step(self, event: StepPlanned, needs: list[StepState]) -> None:
        graph = self.graph
        step = StepState(event, needs, parent=graph.steps[event.parent] if event.parent else None)
        self.versions[step.id], step.follow_ups = event.version + 1, self.follow_ups
        if old := graph.steps.get(step.id):
            if old.pause and event.repetition:
                old.status, old.result = "completed", old.pause.result
            elif not event.repetition:
                old.status, old.error = "failed", old.pause.error if old.pause else None
            graph.replace(old, step)
        else:
            graph.add(step)
        for blocked in (graph.steps[id_] for id_ in event.blocks):
            if blocked.status == "pending":
                graph.block(blocked, step)

    def withdraw(self, event: StepsWithdrawn, work: OpenWork) -> None:
        for step in [self.graph.steps[id_] for id_ in event.step_ids if id_ in self.graph.steps]:
            self.graph.remove(step)
            work.stop(step.work)

    def apply_review(self, review: ApprovalState) -> None:
        """A plan that was sent back is written again, and an edited one replaces it."""
        if review.sent_back:
            self.given, self.planning = None, PhaseState.PENDING
        elif review.answer and review.answer.plan:
            self.given, self.planning = review.answer.plan, PhaseState.RUNNING

    def apply_verdict(self, event: Verdict, work: OpenWork) -> None:
        if not event.achieved or not (self.verdict or self.eager_answer):
            self.explanation = event.reasoning
        self.verdict = event
        if event.complete:
            work.stop(Work("analyze", self.number))
        if not event.achieved:
            work.stop(Work("answer", self.number))
            self.answering = PhaseState.PENDING
