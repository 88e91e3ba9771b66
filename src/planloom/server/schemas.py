"""The request and response models of the routes under `/api`."""

from time import time as now
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from planloom.api.arguments import MAX_ID_CHARS
from planloom.api.report import Activity
from planloom.api.result import StepResult
from planloom.core.columns import Column
from planloom.core.events import Approval, Criterion, InDoubt
from planloom.core.messages import Source
from planloom.core.options import Approvals
from planloom.core.table import Coverage
from planloom.modes import ModeName
from planloom.store import ConversationSummary, RunSummary

ID_PATTERN = r"^[^\x00-\x1f]+$"
Id = Annotated[str, Field(min_length=1, max_length=MAX_ID_CHARS, pattern=ID_PATTERN)]
Text = Annotated[str, Field(min_length=1)]
# JSON has one kind of number, and some clients write 20 as 20.0.
Whole = BeforeValidator(lambda n: int(n) if isinstance(n, float) and n.is_integer() else n)
Count = Annotated[int, Field(gt=0), Whole]
PageSize = Annotated[int, Field(ge=1, le=500)]
StepReference = tuple[int, str]  # its round and id


class Body(BaseModel):
    """A misspelt field is refused, since a budget or a deny list must never be dropped in silence."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Budgeted(Body):
    max_calls: Count | None = None
    max_tool_calls: Count | None = None
    max_tokens: Count | None = None
    max_cost: float | None = Field(None, gt=0, description="US dollars.")
    max_seconds: float | None = Field(None, gt=0)


class RunOptions(Budgeted):
    conversation_id: Id | None = None
    approve: bool = Field(False, description="Wait for each plan to be approved before it runs.")
    approvals: Approvals = Field("ask", description="How approvals are answered.")
    confirm_tokens: Annotated[int, Field(ge=0), Whole] | None = Field(
        None, description="A table or fan-out projected above this waits at an `estimate` approval."
    )
    instructions: str | None = None
    attachments: list[Text] = Field(
        [], max_length=1000, description="Paths in the workspace, as `POST /api/files` gives."
    )
    plan: dict[str, Any] | None = Field(None, description='`{"steps": [...]}`, run with no planner call.')
    parameters: dict[str, str | int | float] | None = Field(None, description="Each `${name}` in the plan.")
    allow_tools: list[str] | None = None
    deny_tools: list[str] = []
    reuse: Id | None = Field(None, description="An earlier run, whose finished work is kept.")
    redo: list[str] = Field([], description="Its steps that run anew all the same.")


class NewRun(RunOptions):
    goal: Text
    mode: ModeName = "auto"


class Rerun(RunOptions):
    """Instructions, attachments, conversation, `approve` and tools default to the earlier run's."""


class Question(RunOptions):
    q: Text


class NewMessage(Body):
    content: Text
    attachments: list[Text] = Field([], max_length=1000, description="Named to the agent, which reads them.")
    plan: dict[str, Any] | str | None = Field(
        None, description="An edit of the plan or document that awaits review."
    )


class Decision(Body):
    granted: bool | None = Field(None, description="Not needed for a call in doubt or a question.")
    comment: str | None = Field(
        None, description="The reply to a question. With `granted` false, it sends a plan back."
    )
    plan: dict[str, Any] | str | None = Field(None, description="The edited plan, or a document's Markdown.")
    in_doubt: InDoubt | None = None
    always: bool = Field(False, description="Also grant the request's `grant` for the whole conversation.")


class Resumption(Budgeted):
    in_doubt: InDoubt | None = None


class NewFolder(Body):
    name: Id


class RunCreated(BaseModel):
    run_id: str


class RunResuming(RunCreated):
    after: int = Field(description="The last `seq` before the run went on, for `Last-Event-ID`.")


class RunPage(BaseModel):
    runs: list[RunSummary]
    next: str | None = Field(description="Pass it as `before` for the next page.")


class RunDetail(RunSummary):
    steps: tuple[StepResult, ...]
    approvals: tuple[Approval, ...] = Field(description="The requests that wait for an answer.")
    files: tuple[str, ...]
    sources: tuple[Source, ...]


class Interval(BaseModel):
    step: StepReference
    kind: Activity = Field(description="`work`, or what the step waits for.")
    start: float = Field(description="Seconds that the run had been at work.")
    end: float | None
    critical: bool


class CriterionState(BaseModel):
    id: str
    text: str
    steps: list[StepReference]
    judged: Criterion | None


class RunReport(BaseModel):
    seq: int = Field(description="Of the last event that it takes in.")
    intervals: list[Interval]
    most_at_once: int
    kept: list[list[StepReference]] = Field(description="For each round, the earlier results that it keeps.")
    criteria: list[CriterionState]


class ConversationCreated(BaseModel):
    conversation_id: str


class Conversation(ConversationCreated):
    runs: list[RunSummary] = Field(description="Oldest first.")


class ConversationPage(BaseModel):
    conversations: list[ConversationSummary]
    next: str | None = Field(description="Pass it as `before` for the next page.")


class TablePage(BaseModel):
    step: StepReference
    columns: dict[str, Column]
    coverage: Coverage
    rows: list[dict[str, Any]] = Field(description="As in a `.jsonl` file.")
    next: int | None = Field(description="Pass it as `start` for the next page.")


class Passage(BaseModel):
    path: str = Field(description="The item's file.")
    location: str | None = Field(None, description="Its page, line or row.")
    text: str = Field("", description="The passage with its surroundings, or else the item's beginning.")
    span: tuple[int, int] | None = Field(None, description="The passage in `text`, in code points.")
    changed: bool = Field(False, description="The item is no longer what the step read.")
    problem: str | None = Field(None, description="Why it cannot be read now.")


class Uploaded(BaseModel):
    path: str = Field(description="Relative to the workspace.")
    warning: str | None = Field(None, description="Why agents will not be able to read it.")


class Info(BaseModel):
    version: str
    model: str = Field(description="The general model.")
    modes: list[ModeName]
    tools: list[str]
    roles: dict[str, str] = Field(description="Each role's model.")
    owner: str | None = Field(description="Who is signed in; null for the server's own token.")
    memory: bool = Field(description="Whether runs read the caller's memory.")
    time: float = Field(default_factory=now, description="The server's clock, in Unix seconds.")


class Problem(BaseModel):
    detail: str


class PreviewPart(BaseModel):
    label: str | None  # "sheet Prices" or "slide 2"
    text: str | None = None
    rows: list[list[str]] | None = None
    cut: bool = False


class Preview(BaseModel):
    parts: list[PreviewPart] = []
    cut: bool = False  # there are more parts
    problem: str | None = None  # why there are none
