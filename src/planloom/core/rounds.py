"""One round of planning, execution and analysis, and the rules for what follows it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from planloom.core.events import Approval, Gap, Phase, PhaseName, Verdict
from planloom.core.options import Rules
from planloom.core.plan import Plan
from planloom.core.scheduler import Graph
from planloom.core.steps import StepState


@dataclass(slots=True)
class Gate:
    """A question to the user."""

    request: Approval
    answer: Approval | None = None
    step: StepState | None = None  # the one whose call waits

    @property
    def on_call(self) -> bool:
        return self.request.kind in ("tool", "in_doubt", "question")

    @property
    def remark(self) -> str | None:
        """What later prompts are told of the answer. A plan that was sent back is its writer's business."""
        asked, answer = self.request, self.answer
        if not answer or answer.withdrawn or not (self.on_call or self.granted):
            return None
        if asked.kind == "question" and not answer.comment:
            return f"[No reply came to: {asked.subject}] The answer must state what was assumed."
        verb = "allowing" if self.granted else "denying"
        occasion = {"question": "asked", "in_doubt": "on the cut-off call"}.get(asked.kind, verb)
        return answer.comment and f"[User, {occasion}: {asked.subject}]: {answer.comment}"

    @property
    def granted(self) -> bool:
        return self.answer is not None and self.answer.status == "granted"

    @property
    def sent_back(self) -> bool:
        return self.answer is not None and self.answer.status == "denied" and bool(self.answer.comment)

    def answered(self, granted: bool, **fields: object) -> Approval:
        status = "granted" if granted else "denied"
        blank = {"seq": 0, "status": status, "plan": None, "document": None, "held": None}
        return self.request.model_copy(update=blank | fields)

    def withdrawn(self, reason: str, **fields: object) -> Approval:
        return self.answered(False, comment=reason, withdrawn=True, **fields)


@dataclass(eq=False)
class Round:
    number: int
    follow_ups: int  # how many of the user's follow-ups it takes in
    own: bool  # begun by the engine, not by a follow-up
    reasoning: str | None = None  # why the engine planned again
    graph: Graph = field(default_factory=Graph)
    phases: dict[PhaseName, Literal["start", "done"]] = field(default_factory=dict)
    revision: int = 0  # how often planning has begun
    given: Plan | None = None  # a saved or edited plan, which takes the planner's place
    versions: Counter[str] = field(default_factory=Counter)  # how often each id has been planned
    gates: list[Gate] = field(default_factory=list)  # on its plan or its documents
    gaps: tuple[Gap, ...] = ()
    verdict: Verdict | None = None
    eager_answer: bool = False  # its answer is drafted beside the verdict
    explanation: str = ""  # what the verdict had said when the answer was due
    flaw: str | None = None  # what is wrong with its answer
    stand_in: str | None = None  # why its answer could not be written

    @property
    def planned(self) -> bool:
        return self.phases.get("planning") == "done"

    @property
    def missed(self) -> bool:
        """By the verdict, or where there is none by the steps."""
        if self.verdict or "analyzing" in self.phases:
            return bool(self.verdict and not self.verdict.achieved)
        return any(step.status != "completed" for step in self.steps)

    @property
    def steps(self) -> list[StepState]:
        """The plan's own steps: no items of a fan-out, sub-plans or drafts of documents."""
        return [step for step in self.graph.steps.values() if not step.parent and step.spec.kind != "draft"]

    def phase(self, name: PhaseName, status: Literal["start", "done"], reasoning: str | None = None) -> Phase:
        return Phase(name=name, status=status, round=self.number, reasoning=reasoning)


def what_follows(verdict: Verdict, own_rounds: int, rules: Rules) -> Literal["answer", "stop", "replan"]:
    """The first rule that fits. A follow-up outranks them all, and is seen to before any verdict."""
    if verdict.achieved:
        return "answer"
    if own_rounds >= rules.dag_max_replan_rounds:
        return "stop"
    if verdict.confidence >= rules.dag_replan_stop_confidence and not verdict.retry_could_help:
        return "stop"
    return "replan"
