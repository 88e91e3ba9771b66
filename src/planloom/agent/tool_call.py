"""The context of one tool call in the middleware, with the approvals that it can ask the user for."""

import json
from collections import ChainMap
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any, Literal

from planloom.agent.memory import OwnFiles
from planloom.agent.outcomes import Paused
from planloom.agent.session import Session
from planloom.core.effects import short_hash, signature
from planloom.core.events import Approval, StepProgress, ToolResult
from planloom.core.fan_out import is_source
from planloom.core.loops import last_pass
from planloom.core.reducers import ApprovalState
from planloom.core.steps import StepState
from planloom.core.values import TODAY
from planloom.errors import ToolError
from planloom.tools.base import AwaitsReply, FittedImage, Tool, ToolContext, ToolOutput
from planloom.tools.files import changes

SUBJECT_CHARS = 300
DENIED = "The user denied this call."
NO_REPLY = "Nobody is there to reply. Take the most likely reading, and state in your reply what you assumed."


@dataclass(frozen=True)
class Outcome:
    ok: bool
    output: ToolOutput
    extra: Mapping[str, Any] = field(default_factory=dict)  # further fields of the `tool_result` event


NextTool = Callable[[], Awaitable[Outcome]]  # the rest of the tool middleware


def inputs_of(session: Session, step: StepState) -> dict[str, str]:
    """The values of `${name}` and of the python tool's `inputs`."""
    before = last_pass(session.state.rounds[step.round - 1], step)
    results = {each.id: each.result or "" for each in before if each.id == step.spec.repeated_by}
    results |= {need.id: "" for need in step.needs if need.not_taken} | step.results_given()
    item = {} if step.spec.item is None else {"item": step.spec.item}
    # Only if the step names it, since code may read all of its inputs
    date = (
        {TODAY: session.state.lifecycle.today}
        if TODAY in step.task + (step.spec.tool_arguments or "")
        else {}
    )
    return date | session.state.options.parameters | results | item


@dataclass(eq=False)
class ToolCallContext:
    session: Session
    step: StepState
    id: str
    name: str
    direct: bool  # the plan makes the call, with no agent
    turn: Sequence["ToolCallContext"]  # all valid calls of the same turn
    # These are set as the call is checked.
    tool: Tool = field(init=False)
    arguments: dict[str, Any] = field(default_factory=dict)
    validated: dict[str, Any] = field(default_factory=dict)
    needs_approval: bool = False
    own_files: dict[str, str] = field(default_factory=dict)  # made by the run that this one reuses
    _questions: int = 0

    @property
    def parallel(self) -> bool:
        """Whether it may run beside other calls, and before the plan is complete."""
        return self.tool.read_only and not self.needs_approval

    @property
    def signature(self) -> str:
        return signature(self.name, self.arguments)

    @property
    def targets(self) -> dict[str, str | None]:
        return self.tool.targets(self.validated) if self.tool.targets else {}

    @property
    def starts(self) -> list[StepProgress]:
        """One event for each time that the call has begun."""
        turn = takewhile(lambda each: each.type != "model_call", reversed(self.step.journal))
        return [each for each in turn if each.type == "step_progress" and each.call_id == self.id][::-1]

    @property
    def tries(self) -> int:
        """How often the call has begun, and not stopped for a question."""
        return len(self.starts) - self.session.state.effects.suspended[self.step, self.id]

    @property
    def idempotency_key(self) -> str:
        """Stays the same when a call in doubt runs again, even in a later step or a later run."""
        state = self.session.state
        first = state.effects.first_key(state.run_id, self.signature) if self.asked("in_doubt") else None
        return first or short_hash(state.run_id, self.step.work.key, self.id)

    def tool_context(self, **more: Any) -> ToolContext:
        resources, state = self.session.resources, self.session.state
        return ToolContext(
            resources.context,
            resources.workspace,
            state.run_id,
            inputs=inputs_of(self.session, self.step),
            created=ChainMap(self.own_files, OwnFiles(self.session.memory, state.outputs.written)),  # type: ignore[arg-type]
            direct=self.direct,
            listing=self.direct and is_source(self.step),
            vision=resources.roles[self.step.role].vision,
            **more,
        )

    def running_context(self) -> ToolContext:
        redact = self.session.resources.settings.redact
        return self.tool_context(
            idempotency_key=self.idempotency_key,
            _reply_to=self._reply_to,
            _stopped_at=self.session.state.effects.stopped_at(self.step, self.id),
            _notify=lambda message: self.session.notify_once(redact(message)),
        )

    def start_event(self, **fields: Any) -> StepProgress:
        about = {"call_id": self.id, "tool": self.name, "arguments": self.arguments}
        return self.step.event(StepProgress, event="iteration", **about, **fields)

    async def record_start(self, *, side_effect: bool) -> None:
        self.session.checkpoint()
        await self.session.tracker.reserve_tool_call()
        self.session.record(
            self.start_event(side_effect=side_effect, confined=side_effect and self.tool.confined)
        )

    def served_with(self, earlier: ToolResult) -> Outcome:
        """Logs the call as made, with the result that an identical one got."""
        self.session.record(self.start_event(side_effect=True, reused=True))
        kept = {
            name: getattr(earlier, name)
            for name in ("content", "note", "sources", "files", "whole", "images", "lost")
        }
        return Outcome(True, ToolOutput(earlier.content), kept | {"reused": True})

    def result_event(self, outcome: Outcome) -> ToolResult:
        """Also stores the output's images and file contents, to which the event refers."""
        output, put = self._with_comments(outcome.output), self.session.journal.put_content
        images = [image for image in output.images if isinstance(image, FittedImage)]
        for image in images:
            put(image.data)
        fields = {
            "content": output.shown,
            "note": output.shown.removeprefix(output.text),
            "sources": output.sources,
            "files": output.files,
            "created": output.created,
            "changes": tuple(changes.record(c, put, self.session.resources.settings) for c in output.changes),
            "edits": output.edits,
            "whole": output.whole,
            "chunk": output.chunk,
            "images": tuple(image.ref for image in images),
            **outcome.extra,
        }
        return self.step.event(ToolResult, call_id=self.id, tool=self.name, ok=outcome.ok, **fields)

    @property
    def approval(self) -> ApprovalState | None:
        return self.asked("tool")

    def asked(self, kind: str, number: int = 0) -> ApprovalState | None:
        """The approval of this kind and number, if the call has asked for it."""
        approvals = self.session.state.approvals.all
        return approvals.get(self._approval_id(kind, number)) if approvals else None

    def ask(
        self, kind: Literal["tool", "in_doubt"], number: int = 0, reason: str = "", **more: Any
    ) -> ApprovalState:
        """Requests an approval, unless the log has that request already."""
        if not self.asked(kind, number):
            shown = json.dumps(self.arguments, ensure_ascii=False)
            subject = f"{self.name} {shown[:SUBJECT_CHARS]}{'…' * (len(shown) > SUBJECT_CHARS)}"
            fields = {"arguments": self.arguments, "targets": self.targets, **more}
            subject += f" ({reason})" if reason else ""
            self._request(approval_id=self._approval_id(kind, number), kind=kind, subject=subject, **fields)
        return self.session.state.approvals.all[self._approval_id(kind, number)]

    def answer_to(self, kind: Literal["tool", "in_doubt"], number: int = 0, reason: str = "") -> Approval:
        """Requests an approval, and pauses the step until it is answered."""
        approval = self.ask(kind, number, reason)
        if not approval.answer:
            raise Paused("approval", approval.request.approval_id)
        return approval.answer

    def confirmed(self, reason: str) -> bool:
        """Whether the user wants a finished call made again. A standing answer, such as `--yes`, is a no."""
        is_watched = self.session.state.approvals.policy == "ask"
        answer = self.answer_to("tool", reason=reason) if is_watched else None
        return bool(answer and answer.status == "granted" and not answer.always)

    def _reply_to(self, question: str, choices: Sequence[str]) -> str:
        """For `ToolContext.ask`. A call that begins again finds the replies to its questions in the log."""
        self._questions += 1
        state, redact = self.session.state, self.session.resources.settings.redact
        id_ = self._approval_id(f"question {question}", self._questions)
        if id_ not in state.approvals.all:
            about = {"call_id": self.id, "choices": tuple(map(redact, choices))}
            self._request(approval_id=id_, kind="question", subject=redact(question), **about)
        approval = state.approvals.all[id_]
        if not approval.answer and state.approvals.policy != "ask":
            self.session.record(approval.answered(False))  # at once, so that the tool need not begin again
        if not approval.answer:
            raise AwaitsReply(id_)
        if approval.answer.withdrawn:
            raise ToolError("The user has sent a follow-up instead of a reply.")
        if not approval.answer.comment:
            raise ToolError(NO_REPLY)
        return approval.answer.comment

    def _with_comments(self, output: ToolOutput) -> ToolOutput:
        """Adds what the user said in granting the call."""
        if not self.session.state.approvals.remarks:
            return output
        approvals = [
            self.approval,
            self.asked("tool", 1),
            *(self.asked("in_doubt", n) for n in range(self.tries + 1)),
        ]
        said = [
            approval.answer.comment
            for approval in approvals
            if approval and approval.granted and approval.answer
        ]
        new = [
            line for comment in said if comment and (line := f"[The user says: {comment}]") not in output.note
        ]
        return replace(output, note="\n".join(filter(None, [output.note, *new])))

    def _approval_id(self, kind: str, number: int) -> str:
        return short_hash(self.session.state.run_id, self.step.work.key, self.id, kind, number)[:12]

    def _request(self, **fields: Any) -> None:
        about = {"round": self.step.round, "step_id": self.step.id, "tool": self.name}
        self.session.record(Approval(status="requested", **about, **fields))
