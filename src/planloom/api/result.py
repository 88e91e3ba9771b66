"""What a run returns: its result, its steps' results, and the model requests that its log recorded."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, Generic

from pydantic import TypeAdapter
from typing_extensions import TypeVar

from planloom.agent.middleware.request_log import RequestReader
from planloom.core.events import Approval, Gap, ModelCall, RunStatus
from planloom.core.messages import Reply, Source, Usage
from planloom.core.state import RunState
from planloom.core.steps import StepState
from planloom.core.table import Coverage
from planloom.models.protocol import Request
from planloom.runtime.output import output_of, value_of
from planloom.store import Log

T = TypeVar("T", default=Any, covariant=True)


@dataclass(frozen=True)
class StepResult:
    id: str
    round: int
    task: str
    dependencies: tuple[str, ...]
    status: str  # completed, failed or skipped; in an unfinished run also pending, running, paused or stopped
    result: str | None
    error: str | None
    output: Any = None  # the value of a step with an output type; for a fan-out, its completed items' values
    reused: bool = False  # it was kept from the run that this one reuses
    table: list[dict[str, Any]] | None = field(default=None, repr=False)  # a table step's rows, in item order
    coverage: Coverage | None = None  # and its counts


@dataclass(frozen=True)
class RunResult(Generic[T]):
    run_id: str
    status: RunStatus
    answer: str
    error: str | None
    steps: tuple[StepResult, ...]
    usage: Usage
    output: T  # an instance of `output_type` if the goal was achieved, and otherwise None
    files: tuple[str, ...]  # written, relative to the workspace
    sources: tuple[Source, ...]
    approvals: tuple[Approval, ...]  # what a waiting run asks
    stand_in: bool = False  # the answer could not be written; resuming the run writes it
    saved: Usage = field(default_factory=Usage)  # what the reused model calls had cost
    gaps: tuple[Gap, ...] = ()  # what the log shows to be missing, such as a named file that was never read


def _status(step: StepState, running: bool) -> str:
    """The log leaves a step that was cut off as running, so that a resumed run takes it up."""
    return "stopped" if step.status == "running" and not running else step.status


def _questions(state: RunState) -> str:
    """So that a program which only shows the answer shows what is asked."""
    asked = (approval.request for approval in state.approvals.questions)
    return "\n\n".join("\n- ".join([each.subject, *each.choices]) for each in asked)


def result_of(
    state: RunState,
    output_type: Any,
    step_types: Mapping[str, TypeAdapter[Any]] = {},
    *,
    running: bool = False,
) -> RunResult:
    status = state.lifecycle.stopped_as
    return RunResult(
        run_id=state.run_id,
        status=status,
        answer=state.answer.text or (_questions(state) if status == "waiting" else ""),
        error=state.done.error if state.done else None,
        steps=tuple(
            StepResult(
                s.id,
                s.round,
                s.task,
                tuple(need.id for need in s.needs),
                _status(s, running),
                s.result,
                s.error,
                value_of(s, step_types),
                s.reused,
                list(s.table.records()) if s.table else None,
                s.table.coverage() if s.table else None,
            )
            for s in state.steps
        ),
        usage=state.usage.total,
        output=output_of(state, state.answer.text, status, output_type, step_types),
        files=tuple(state.outputs.files),
        sources=tuple(state.outputs.sources),
        approvals=tuple(approval.request for approval in state.approvals.open.values()),
        stand_in=bool(state.done and state.done.stand_in),
        saved=state.usage.saved,
        gaps=state.rounds[-1].gaps if state.rounds else (),
    )


@dataclass(frozen=True, slots=True)
class RecordedRequest(Request):
    """It has no messages if an earlier release made it, or an earlier turn that it quoted was deleted."""

    model: str = ""
    reply: Reply | None = None
    error: str | None = None
    reused: bool = False  # the reply is an earlier run's, so the request was not sent this time


async def read_requests(
    log: Log, run_id: str, step_id: str | None = None, *, hide_drafts: bool = False
) -> list[RecordedRequest]:
    reader, found = RequestReader(partial(log.content, run_id)), []
    for call in await log.read(run_id):
        if isinstance(call, ModelCall) and step_id in (None, call.step_id):
            hidden = hide_drafts and call.draft  # a request quotes earlier replies and results
            request = await reader.read(call.request) if call.request and not hidden else None
            request = request or Request([], call.purpose, round=call.round, step_id=call.step_id)
            sent = {field.name: getattr(request, field.name) for field in fields(Request)}
            found.append(
                RecordedRequest(
                    **sent,
                    model=call.model,
                    reply=None if hidden else call.reply,
                    error=call.error,
                    reused=call.reused,
                )
            )
    return found
