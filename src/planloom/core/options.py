"""A run's configuration. The log keeps it, so a resumed run follows the same rules."""

from typing import Any, Literal

from pydantic import Field

from planloom.core.messages import Frozen, ImageRef, Message, ToolCall
from planloom.core.plan import Plan

Approvals = Literal["ask", "grant", "deny", "unattended"]  # the last grants plans and denies tool calls

USUAL_TURNS = 20  # a small model's limit in `react` mode, and what one DAG_STEP_TIMEOUT is meant for


class Budget(Frozen):
    """Limits for a whole run."""

    max_calls: int | None = Field(None, gt=0)
    max_tool_calls: int | None = Field(None, gt=0)
    max_tokens: int | None = Field(None, gt=0)
    max_cost: float | None = Field(None, gt=0, allow_inf_nan=False)
    max_seconds: float | None = Field(None, gt=0, allow_inf_nan=False)


class Rules(Frozen):
    """The settings that shape a run, each under its setting's name."""

    max_concurrency: int = Field(5, ge=1)
    dag_max_replan_rounds: int = Field(3, ge=1)
    dag_replan_stop_confidence: float = Field(0.8, ge=0, le=1)
    dag_step_timeout: float = Field(600, gt=0, allow_inf_nan=False)
    dag_step_max_iterations: int = Field(15, ge=1)
    react_max_iterations: int = Field(100, ge=1)
    dag_dependency_chars: int = Field(50_000, ge=100)
    dag_structured_context_multiplier: float = Field(3.0, ge=1, allow_inf_nan=False)
    dag_citation_verification: bool = True
    dag_max_fan_out: int = Field(1000, ge=1)
    dag_max_plan_depth: int = Field(2, ge=0)
    dag_eager_answer: bool | None = None  # None: only where one wasted call would hardly count
    planloom_language: str | None = None


class Attachment(Frozen):
    """A file or an image that belongs to the goal."""

    path: str | None = None  # in the workspace; None for an image that came as data
    sha256: str | None = None  # of a file from outside, whose copy is put back where a workspace lacks it
    images: tuple[ImageRef, ...] = ()
    text: str | None = None  # a document's, in a run that cannot call read_file
    optional: bool = False  # the run continues even if no model can read its images


class Reuse(Frozen):
    run_id: str  # the earlier run, which may since have been deleted
    recording: str  # the hash of what was kept of it
    dry_run: bool = False
    first_asked: float | None = None  # of a turn that is run again, which sees only what came before
    family: str | None = None  # the first of the runs that reuse each other
    reads: tuple[ToolCall, ...] = ()  # the calls on which the earlier run's documents were based
    planned_by_model: bool = Field(False, exclude_if=lambda by_model: not by_model)  # the plan is no user's


class Unstored(Frozen):
    """What the log keeps of a program's objects, which it cannot hold."""

    output_type: str | None = None  # the name of the type that `output_schema` came from
    hooks: tuple[str, ...] = ()  # the names of their classes; the run never resumes without them
    context: str | None = None  # a salted digest; empty if the context cannot be serialised


class Background(Frozen):
    """What the engine found around the run as it began."""

    project: str = ""  # the workspace's AGENTS.md or CLAUDE.md
    memory: str = ""  # the owner's
    git: str = ""  # the branch and status

    @property
    def instructions(self) -> list[str]:
        parts = {"For this project": self.project, "What they asked you to remember": self.memory}
        return [f"{heading}:\n{text}" for heading, text in parts.items() if text]


class ApprovalOptions(Frozen):
    """The options that say when the user is asked."""

    approve: bool = False  # show each plan to the user before it runs
    approvals: Approvals = "ask"  # how approvals are answered; "grant" never covers a call in doubt
    # What the user has granted for the rest of the conversation, as in `Approval.grant`
    grants: tuple[str, ...] = Field((), exclude_if=lambda grants: not grants)
    # A table or a fan-out that is projected above this asks first, after a few items
    confirm_tokens: int | None = Field(None, ge=0, exclude_if=lambda tokens: tokens is None)


class Options(ApprovalOptions):
    instructions: str | None = None
    background: Background = Field(Background(), exclude_if=lambda found: found == Background())
    history: tuple[Message, ...] = ()
    budget: Budget = Budget()
    rules: Rules = Rules()
    plan: Plan | None = None  # runs in place of the planner's
    parameters: dict[str, str] = Field(default_factory=dict)  # the values of that plan's `${name}`s
    models: dict[str, str] = Field(default_factory=dict)  # each role's model
    output_schema: dict[str, Any] | None = None
    unstored: Unstored = Unstored()
    # The conversation's calls in doubt: each one's hash and its idempotency key
    in_doubt: dict[str, str] = Field(default_factory=dict)
    tools: tuple[str, ...] = ()  # the names of the tools that the run may use
    owner: str | None = Field(None, exclude_if=lambda owner: owner is None)
    workspace: str | None = None
    documents_folder: str = "plans"  # in the workspace
    attachments: tuple[Attachment, ...] = Field((), exclude_if=lambda attachments: not attachments)
    reuse: Reuse | None = None
    launch: dict[str, Any] = Field(default_factory=dict)  # a front end's notes on how to set the run up again
