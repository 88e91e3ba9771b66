"""Human-in-the-loop state: what a run has asked the user, and what they answered."""

from dataclasses import dataclass, field

from planloom.core.events import Approval
from planloom.core.options import Approvals
from planloom.core.steps import StepState


@dataclass(slots=True)
class ApprovalState:
    """One request to the user, with its answer once there is one."""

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


@dataclass(slots=True)
class RunApprovals:
    policy: Approvals = "ask"
    all: dict[str, ApprovalState] = field(default_factory=dict)  # by id
    open: dict[str, ApprovalState] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)  # what the user has said in their answers
    asking: set[tuple[StepState | None, str]] = field(default_factory=set)  # calls that have asked a question

    def ask(self, event: Approval, step: StepState | None) -> ApprovalState:
        self.all[event.approval_id] = self.open[event.approval_id] = approval = ApprovalState(event)
        if approval.on_call:
            approval.step = step
            if event.call_id:
                self.asking.add((step, event.call_id))
        return approval

    def answer(self, event: Approval) -> ApprovalState | None:
        """None if the answer does not count, because another came first."""
        approval = self.all.get(event.approval_id)
        # Our own answer is applied before it is committed, so the user's may yet prove the first.
        if not approval or (approval.answer and not approval.answer.seq == 0 < event.seq):
            return None
        self.open.pop(event.approval_id, None)
        approval.answer = event
        if (remark := approval.remark) and remark not in self.remarks:
            self.remarks.append(remark)
        return approval
