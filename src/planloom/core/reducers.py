"""Small reducers, each for one part of a run's state: lifecycle, approvals, answer, usage and outputs."""

from dataclasses import dataclass, field
from datetime import date

from planloom.core import events as ev
from planloom.core.events import Approval
from planloom.core.messages import Source, Usage
from planloom.core.options import Approvals
from planloom.core.steps import StepState
from planloom.core.work import Work


@dataclass(slots=True)
class Lifecycle:
    """Whether the run is working, waiting or over, and for how long it has worked."""

    cancelled: bool = False
    halt: ev.Halt | None = None
    stalled: set[str | None] = field(default_factory=set)  # the keys of work that has halted
    waiting: bool = False  # nothing but the user's input has come since `run_waiting`
    done: ev.Done | None = None
    resumes: int = 0
    seq: int = 0  # of the last event that came from the log
    started: float = 0.0
    updated: float = 0.0
    elapsed: float = 0.0  # seconds at work, without those spent waiting or interrupted

    @property
    def today(self) -> str:
        """The date on which the run began. It is fixed, so that a transcript only grows."""
        return date.fromtimestamp(self.started).isoformat()

    @property
    def stopped_as(self) -> ev.RunStatus:
        """The run's status when no process drives it."""
        return self.done.status if self.done else "waiting" if self.waiting else "interrupted"

    @property
    def resumable(self) -> bool:
        """Whether anything is left to do. A run that ended by its own verdict is over for good."""
        # A cancel that raced with a resume stands before it in the log, and still ends the run.
        if not self.done or self.done.status == "cancelled":
            return True
        return self.done.stand_in or self.cancelled or self.halt is not None

    @property
    def must_stop(self) -> bool:
        """Whether running work is to be cut off. Under a spent budget, what is paid for may finish."""
        return (
            self.cancelled or self.done is not None or (self.halt is not None and self.halt.cause != "budget")
        )

    def tick(self, event: ev.Event) -> None:
        """Moves the clock on to any event."""
        self.seq, kind = event.seq or self.seq, event.type
        if kind == "follow_up" or (event.type == "approval" and event.status != "requested"):
            return  # the user may write to a run that no process drives
        if (passed := event.time - self.updated) > 0:
            self.updated = event.time
            if not (self.waiting or self.done or kind in ("run_started", "run_resumed")):
                self.elapsed += passed
        if kind not in ("approval", "cancel_requested"):
            self.waiting = kind == "run_waiting"

    def add_halt(self, event: ev.Halt) -> None:
        if not self.halt or self.halt.cause == "budget" != event.cause:
            self.halt = event
        self.stalled.add(event.work)

    def resume(self) -> None:
        self.done, self.halt, self.cancelled, self.stalled = None, None, False, set()
        self.resumes += 1


@dataclass(slots=True)
class AnswerText:
    """The answer as shown so far."""

    pieces: list[str] = field(default_factory=list)
    stale: bool = False  # it is a fallback answer, or what a spent budget left, and a resume replaces it

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def apply(self, event: ev.Answer) -> None:
        if event.status == "delta":
            self.pieces.append(event.content)
        else:
            self.pieces, self.stale = [], False


@dataclass(slots=True)
class RunUsage:
    total: Usage = field(default_factory=Usage)
    saved: Usage = field(default_factory=Usage)  # by reusing an earlier run's replies
    turns: int = 0
    tool_calls: int = 0

    def apply(self, event: ev.ModelCall) -> None:
        self.total += event.usage
        if event.reused and event.reply:
            self.saved += event.reply.usage


@dataclass(slots=True)
class Written:
    """What the run's calls have done to a path, since someone else last changed it."""

    hashes: list[str | None]  # what they found, and then what each left
    step: StepState  # the last to write
    time: float

    @property
    def after(self) -> str | None:
        return self.hashes[-1]

    def led(self, earlier: str | None, now: str | None) -> bool:
        """Whether only the run's own writes lie between these two contents."""
        return now == self.after and earlier in self.hashes


@dataclass(slots=True)
class Outputs:
    """The files and documents that the run wrote, and the sources of its results, in order."""

    files: dict[str, None] = field(default_factory=dict)
    written: dict[str, Written] = field(default_factory=dict)
    saving: dict[tuple[str, str], ev.Saving] = field(default_factory=dict)  # by the work and the call's id
    documents: dict[str, ev.Document] = field(default_factory=dict)
    sources: dict[Source, None] = field(default_factory=dict)

    def add_document(self, event: ev.Document) -> None:
        self.documents[event.name], self.files[event.path] = event, None

    def add_saving(self, event: ev.Saving) -> None:
        if call := event.result:
            self.saving[Work("step", call.round, call.version, call.step_id).key, call.call_id] = event

    def add_result(self, step: StepState, event: ev.ToolResult) -> None:
        self.saving.pop((step.work.key, event.call_id), None)
        self.sources.update(dict.fromkeys(event.sources))
        self.files.update({name: None for name in event.files if not name.startswith(".venv/")})  # installs
        for change in event.changes:
            if not change.after:
                self.files.pop(change.path, None)
            last = self.written.get(change.path)
            hashes = last.hashes if last and last.after == change.before else [change.before]
            hashes.append(change.after)
            self.written[change.path] = Written(hashes, step, event.time)


@dataclass(slots=True)
class ApprovalState:
    """One request to the user, with its answer once there is one."""

    request: Approval
    answer: Approval | None = None
    step: StepState | None = None  # the one whose call waits

    @property
    def on_call(self) -> bool:
        return self.request.kind in ("tool", "in_doubt", "question", "estimate")

    @property
    def remark(self) -> str | None:
        """What later prompts are told of the answer. A plan that was sent back is its writer's business."""
        asked, answer = self.request, self.answer
        if not answer or answer.withdrawn or not (self.on_call or self.granted):
            return None
        if asked.kind == "estimate" and not self.granted:
            return None  # its comment becomes a follow-up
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
        blank = {"seq": 0, "status": status, "plan": None, "document": None, "held": None, "review": None}
        return self.request.model_copy(update=blank | fields)

    def withdrawn(self, reason: str, **fields: object) -> Approval:
        return self.answered(False, comment=reason, withdrawn=True, **fields)


@dataclass(slots=True)
class RunApprovals:
    policy: Approvals = "ask"
    all: dict[str, ApprovalState] = field(default_factory=dict)  # by id
    open: dict[str, ApprovalState] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)  # what the user has said in their answers
    remarks_at_start: dict[StepState, int] = field(default_factory=dict)  # how many each step was shown
    asking: set[tuple[StepState | None, str]] = field(default_factory=set)  # calls that have asked a question
    inherited: tuple[str, ...] = ()  # the grants of the conversation's earlier turns
    given: dict[str, str] = field(default_factory=dict)  # this run's, by approval

    @property
    def grants(self) -> set[str]:
        return {*self.inherited, *self.given.values()}

    @property
    def questions(self) -> list[ApprovalState]:
        """The open ones."""
        return [approval for approval in self.open.values() if approval.request.kind == "question"]

    def covers(self, grant: str | None) -> bool:
        """Whether the user has said "always" to this. A run that denies every call still does."""
        return self.policy == "ask" and grant in self.grants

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
        if event.always and approval.granted and approval.request.grant:
            self.given[event.approval_id] = approval.request.grant
        if (remark := approval.remark) and remark not in self.remarks:
            self.remarks.append(remark)
        return approval
