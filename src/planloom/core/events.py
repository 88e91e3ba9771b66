"""Everything that happens in a run. The same objects go to the log, to Python, to `--json` and over SSE."""

from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from planloom.core.messages import Frozen, ImageRef, Reply, Source, Usage
from planloom.core.options import Approvals, Budget, Options
from planloom.core.plan import Plan, StepFields
from planloom.core.review import Review
from planloom.core.table import Coverage, Estimate, ItemResult

Domain = Literal["legal", "medical", "financial"]
PhaseName = Literal["planning", "executing", "analyzing", "replanning", "answering"]
StepStatus = Literal["completed", "failed", "skipped"]
EndStatus = Literal["achieved", "not_achieved", "failed", "cancelled"]
RunStatus = Literal[EndStatus, "running", "waiting", "interrupted"]
InDoubt = Literal["rerun", "done", "fail"]


class BaseEvent(Frozen):
    run_id: str = ""
    seq: int = 0  # given by the store: 1, 2, 3, …
    time: float = 0.0  # Unix seconds
    draft: bool = Field(False, exclude_if=lambda draft: not draft)  # front ends get it without its text


class StepEvent(BaseEvent):
    step_id: str
    round: int
    version: int = 0  # counts up when an id is planned again in its round; older versions' events are void


class RunStarted(BaseEvent):
    type: Literal["run_started"] = "run_started"
    goal: str
    mode: str
    conversation_id: str | None = None
    options: Options = Options()


class RunResumed(BaseEvent):
    type: Literal["run_resumed"] = "run_resumed"
    budget: Budget | None = None  # replaces the run's budget
    approvals: Approvals | None = None  # replaces the way that approvals are answered
    in_doubt: InDoubt | None = None  # the user's decision on the calls that are in doubt now
    models: dict[str, str] | None = None


class RunWaiting(BaseEvent):
    """Nothing can continue until the user answers, so the run has let go of its process."""

    type: Literal["run_waiting"] = "run_waiting"
    approval_ids: tuple[str, ...]


class Routing(BaseEvent):
    type: Literal["routing"] = "routing"
    mode: str
    domain_hint: Domain | None = None
    reasoning: str = ""


class Phase(BaseEvent):
    type: Literal["phase"] = "phase"
    name: PhaseName
    status: Literal["start", "done"]
    round: int
    reasoning: str | None = None
    follow_ups: int = 0  # on the start of a round: how many follow-ups it takes in
    eager_answer: bool = Field(False, exclude_if=lambda eager: not eager)  # drafted beside the verdict
    stand_in: str | None = None  # at the end of answering: why the answer could not be written


class StepPlanned(StepFields, StepEvent):
    """A step, always after the steps that it depends on."""

    type: Literal["step_planned"] = "step_planned"
    dependency_rounds: tuple[int, ...] = ()  # each dependency's round; an earlier one means kept work
    parent: str | None = None  # the step whose item or sub-plan this is
    item: str | None = None
    kind: str = "task"  # or "draft", which writes a document for review, or a kind of the mode's own
    criteria: tuple[str, ...] = ()  # the acceptance criteria that it serves
    blocks: tuple[str, ...] = ()  # steps planned earlier that now wait for this one too
    repetition: int = 0  # in a loop, how many passes came before
    repeated_by: str | None = None  # the step that sent the loop back


class StepsWithdrawn(BaseEvent):
    """These steps belonged to a plan that was rejected or changed; they leave the graph."""

    type: Literal["steps_withdrawn"] = "steps_withdrawn"
    round: int
    step_ids: tuple[str, ...]
    reason: str


class StepProgress(StepEvent):
    type: Literal["step_progress"] = "step_progress"
    event: Literal["started", "iteration", "completed"]
    # started
    role: str | None = None
    model: str | None = None
    agent: str | None = None  # its name, where agents have names
    # iteration: a tool call is about to run
    call_id: str | None = None
    tool: str | None = None
    arguments: dict[str, Any] | None = None
    side_effect: bool | None = None
    # Its only side effects are changes to the workspace's files
    confined: bool = Field(False, exclude_if=lambda confined: not confined)
    reused: bool = False  # the call, or on `completed` the whole step, is an earlier run's
    # completed
    status: StepStatus | None = None
    result: str | None = None  # on a failed step, its partial findings
    error: str | None = None
    doubts: str | None = None  # citations that stayed doubtful, or items that failed
    reason: str | None = None  # why a skipped step's branch was not taken
    data: str | None = None  # a typed result's JSON


class FileChange(Frozen):
    """`before` and `after` are the hashes of stored content; None where there was or is nothing."""

    path: str  # relative to the workspace
    before: str | None = None
    after: str | None = None
    before_mode: int = 0  # as `stat` gives it, so it tells files, links and folders apart
    after_mode: int = 0
    before_mtime_ns: int | None = Field(None, exclude_if=lambda date: date is None)
    after_mtime_ns: int | None = Field(None, exclude_if=lambda date: date is None)
    # For content that holds a key: the hash of what is stored in its place
    masked: dict[str, str] = Field({}, exclude_if=lambda masked: not masked)


class Edit(Frozen):
    """Under reuse, a change as its call saw it. The file on the disk may have needed another, or none."""

    change: FileChange
    overwrites: bool = False  # the file has lost the changes that came after this one in the earlier run


class ToolResult(StepEvent):
    type: Literal["tool_result"] = "tool_result"
    call_id: str
    tool: str
    ok: bool
    content: str
    sources: tuple[Source, ...] = ()
    files: tuple[str, ...] = ()  # written, relative to the workspace
    created: tuple[str, ...] = ()  # those of them that did not exist before
    changes: tuple[FileChange, ...] = ()  # all that a built-in tool did to the workspace
    edits: tuple[Edit, ...] = Field((), exclude_if=lambda edits: not edits)
    note: str = ""  # the end of `content` that is the tool's remark on its output, and no part of that
    reused: bool = False  # an earlier run made the call
    whole: bool = True  # false if the output is only a part of what there is
    # Of a file in several chunks: this one's number, and their count
    chunk: tuple[int, int] | None = Field(None, exclude_if=lambda chunk: not chunk)
    images: tuple[ImageRef, ...] = Field((), exclude_if=lambda images: not images)
    lost: bool = False  # the user says that the call took effect, but its output is unknown


class Saving(BaseEvent):
    """Files are about to change. It is durable first, with their old content, so undo works after a crash."""

    type: Literal["saving"] = "saving"
    changes: tuple[FileChange, ...]
    result: ToolResult | None = None  # of the call that makes them, once they are saved


class StepNote(StepEvent):
    """Something that the engine told a step's agent, or settled for it, between turns."""

    type: Literal["step_note"] = "step_note"
    kind: Literal[
        "check",
        "citations",
        "search",
        "output",
        "unread",
        "figure",
        "prose",
        "retry",
        "message",
        "follow_up",
        "tools",
        "compaction",
        "turns",
    ]
    content: str = ""
    tools: tuple[str, ...] = ()  # tools: those now on offer
    # compaction: the entries that `content` replaces; message, follow_up: how many are read;
    # turns: how many were taken when the limit was reached, or 0 for the warning before
    count: int = 0


class StepPaused(StepEvent):
    """The step gives up its slot, and resumes from the log once what it waits for is there."""

    type: Literal["step_paused"] = "step_paused"
    waits_for: Literal["approval", "plan", "children", "lead", "repeat", "provider"]
    approval_id: str | None = None
    error: str | None = None  # lead, provider: why the task failed
    result: str | None = None  # lead: what was learned; repeat: what the step said


class StepResumed(StepEvent):
    type: Literal["step_resumed"] = "step_resumed"


class TableStarted(StepEvent):
    """A table step has listed its items. It comes again on a resume, and drops results from `total` on."""

    type: Literal["table_started"] = "table_started"
    total: int
    headers: tuple[str, ...] = ()  # a spreadsheet's own columns
    key: str = ""  # a hash of what its cells depend on, apart from their items and columns
    removed: tuple[str, ...] = ()  # the earlier table's items that are no longer there


class TableRows(StepEvent):
    """Finished items, in any order. Each replaces an earlier result with its `index`."""

    type: Literal["table_rows"] = "table_rows"
    items: tuple[ItemResult, ...]
    coverage: Coverage  # of the whole table so far, with these items
    usage: Usage  # likewise


class ModelCall(BaseEvent):
    """One request to a model, whether or not it gave a reply."""

    type: Literal["model_call"] = "model_call"
    purpose: str  # route, history, plan, verdict, answer, turn, selection, compaction, citations, …
    key: str  # names the call, so that a resumed run finds its reply
    role: str
    model: str
    provider: str | None = None
    usage: Usage
    seconds: float
    reply: Reply | None = None
    error: str | None = None
    request: str | None = None  # the hash under which the request is stored
    fingerprint: str | None = None  # a hash of the request, by which a later run finds the reply
    reused: bool = False  # the reply is an earlier run's; its `usage` is what that saved
    step_id: str | None = None
    round: int = 0
    version: int = 0


class Criterion(Frozen):
    id: str
    met: bool
    evidence: str


class Gap(Frozen):
    kind: Literal["unread", "partly_read", "no_tool", "empty", "denied"]
    names: tuple[str, ...]  # files, or for `no_tool` steps


class Gaps(BaseEvent):
    """What the log shows to be missing from the work so far. It replaces the round's earlier `gaps`."""

    type: Literal["gaps"] = "gaps"
    round: int
    gaps: tuple[Gap, ...]


class Verdict(BaseEvent):
    """Comes early, with `complete` false, as soon as the analyzer says `achieved`; then once more, whole."""

    type: Literal["verdict"] = "verdict"
    round: int
    complete: bool = True
    reasoning: str = ""
    achieved: bool = False
    confidence: float = 0.0
    retry_could_help: bool = False
    final_answer: str | None = None
    criteria: tuple[Criterion, ...] = ()


class Document(BaseEvent):
    """The present text of a document for review: drafted, edited or with a box newly ticked."""

    type: Literal["document"] = "document"
    round: int
    name: str
    path: str  # relative to the workspace
    content: str


class TeamMessage(BaseEvent):
    type: Literal["team_message"] = "team_message"
    round: int
    sender: str
    recipient: str | None = None  # a teammate, a task's id or "lead"; None for a broadcast
    content: str
    key: str = ""  # names the call that sent it, so that a resumed step does not send it twice


class FollowUp(BaseEvent):
    type: Literal["follow_up"] = "follow_up"
    content: str


class AnswerFields(Frozen):
    """The fields of an `approval` event that only an answer sets."""

    comment: str | None = None  # on a question, the reply
    in_doubt: InDoubt | None = None
    always: bool = Field(False, exclude_if=lambda always: not always)
    withdrawn: bool = False  # denied by the engine, because it no longer applies


class Approval(AnswerFields, BaseEvent):
    """A question to the user, or its answer. The first answer counts."""

    type: Literal["approval"] = "approval"
    approval_id: str
    status: Literal["requested", "granted", "denied"]
    subject: str
    kind: Literal["plan", "document", "tool", "in_doubt", "question", "estimate"]
    round: int = 0
    step_id: str | None = None
    tool: str | None = None
    arguments: dict[str, Any] | None = None
    plan: Plan | None = None  # what is asked about; on a grant, the user's edit of it
    document: str | None = None  # likewise
    held: ToolResult | None = None  # the call has run, and only its changes to files wait for the answer
    review: Review | None = Field(None, exclude_if=lambda review: not review)  # what those changes are
    # The files that the call would replace, with their hashes when the user was asked
    targets: dict[str, str | None] = Field({}, exclude_if=lambda targets: not targets)
    choices: tuple[str, ...] = ()  # a question's suggested replies
    call_id: str | None = None  # the call that asks the question
    estimate: Estimate | None = Field(None, exclude_if=lambda estimate: not estimate)
    # What an answer with `always` also grants: "file edits" or the tool's name. None if this always asks.
    grant: str | None = Field(None, exclude_if=lambda grant: not grant)


class CancelRequested(BaseEvent):
    type: Literal["cancel_requested"] = "cancel_requested"


class Halt(BaseEvent):
    """Work stopped for an outside reason. It stays unfinished, so a resumed run takes it up."""

    type: Literal["halt"] = "halt"
    cause: Literal["error", "budget", "time"]
    error: str
    work: str | None = None


class Notice(BaseEvent):
    type: Literal["notice"] = "notice"
    message: str


class Answer(BaseEvent):
    type: Literal["answer"] = "answer"
    status: Literal["delta", "reset"]
    content: str = ""


class Done(BaseEvent):
    type: Literal["done"] = "done"
    status: EndStatus
    answer: str = ""
    error: str | None = None
    usage: Usage = Usage()
    partial: bool = False  # the answer was still being written
    stand_in: bool = False  # the answer could not be written; resuming the run writes it
    files: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()


Event = Annotated[
    RunStarted
    | RunResumed
    | RunWaiting
    | Routing
    | Phase
    | StepPlanned
    | StepsWithdrawn
    | StepProgress
    | ToolResult
    | Saving
    | StepNote
    | StepPaused
    | StepResumed
    | TableStarted
    | TableRows
    | ModelCall
    | Gaps
    | Verdict
    | Document
    | TeamMessage
    | FollowUp
    | Approval
    | CancelRequested
    | Halt
    | Notice
    | Answer
    | Done,
    Field(discriminator="type"),
]


@cache
def event_adapter() -> TypeAdapter[Event]:
    return TypeAdapter(Event)
