"""The engine as an AG-UI agent. An approval is an interrupt, which the client's next request answers."""

import json
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from typing import Any, TypeVar

from ag_ui import core as ag
from fastapi import Response
from pydantic import BaseModel, ConfigDict, ValidationError

from planloom.core import events as ev
from planloom.errors import RunConflict, UsageError
from planloom.modes import ModeName
from planloom.server.chat import read_chat
from planloom.server.guard import guarded_router
from planloom.server.schemas import Budgeted, Decision
from planloom.server.service import CallerService, Service
from planloom.server.streams import STREAM, BoundRun, Stream, frame

router = guarded_router("/api", "ag-ui")
M = TypeVar("M", bound=BaseModel)


class Props(Budgeted):
    """What planloom reads of `forwardedProps`."""

    model_config = ConfigDict(extra="ignore")
    mode: ModeName = "auto"
    approve: bool = False


@router.post("/ag-ui", response_class=Response, responses=STREAM)
async def run_agent(service: CallerService, body: ag.RunAgentInput) -> Response:
    """Starts a run, or answers a run's interrupts, and streams AG-UI events. Hanging up cancels the run."""
    bound, asked = await (_answer(service, body.resume) if body.resume else _start(service, body))
    return Stream(service, _frames(bound, Translator(body, asked)), bound, _error_frame)


def _error_frame(message: str) -> bytes:
    return frame(ag.RunErrorEvent(message=message).model_dump_json(by_alias=True))


async def _start(service: Service, body: ag.RunAgentInput) -> tuple[BoundRun, list[ev.Approval]]:
    props = _read(Props, body.forwarded_props or {}, "forwardedProps")
    context = (f"{item.description}: {item.value}" for item in body.context or ())
    run = await service.start(**read_chat(body.messages, context), **props.model_dump(exclude_none=True))
    return BoundRun(run), []


async def _answer(service: Service, entries: list[ag.ResumeEntry]) -> tuple[BoundRun, list[ev.Approval]]:
    """Also gives the approvals that are left open."""
    run = await service.resumable_handle(entries[0].interrupt_id.partition("/")[0])
    after = (await service.engine.log.summary(run.id)).last_seq
    asked = {
        _interrupt_id(approval.request): approval.request
        for approval in (await run.state()).approvals.open.values()
    }
    decisions = []
    for entry in entries:
        if entry.interrupt_id not in asked:
            raise RunConflict(f"The interrupt '{entry.interrupt_id}' is not waiting for an answer.")
        payload = entry.payload if entry.status == "resolved" else {"granted": False}
        approval = asked.pop(entry.interrupt_id)
        if approval.kind == "question":
            payload = {"comment": payload} if isinstance(payload, str) else payload
            payload = {"granted": True} | payload if isinstance(payload, dict) else payload
        decisions.append((approval, _read(Decision, payload, "payload")))
    for approval, decision in decisions:
        await run.answer(approval.approval_id, **decision.model_dump())
    return BoundRun(run, after), list(asked.values())


def _read(model: type[M], value: Any, name: str) -> M:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        problem = error.errors()[0]
        location = ".".join(map(str, (name, *problem["loc"])))
        raise UsageError(f"`{location}` is not valid: {problem['msg']}.") from None


def _interrupt_id(approval: ev.Approval) -> str:
    return f"{approval.run_id}/{approval.approval_id}"


async def _frames(bound: BoundRun, translator: "Translator") -> AsyncGenerator[bytes, None]:
    yield frame(translator.started().model_dump_json(by_alias=True))
    async with aclosing(bound.events()) as events:
        async for event in events:
            translated = list(translator.translate(event))
            bound.detached = translator.finished
            for item in translated:
                yield frame(item.model_dump_json(by_alias=True))
            if translator.finished:
                return


class Translator:
    """Turns a run's events into AG-UI's, closing each step and message that it opens."""

    def __init__(self, request: ag.RunAgentInput, asked: list[ev.Approval]) -> None:
        self.finished = False
        self._request = request
        self._asked = {approval.approval_id: approval for approval in asked}
        self._steps: list[str] = []
        self._calls: set[str] = set()
        self._message_id: str | None = None

    def started(self) -> ag.BaseEvent:
        return ag.RunStartedEvent(
            thread_id=self._request.thread_id,
            run_id=self._request.run_id,
            protocol_version=ag.PROTOCOL_VERSION,
        )

    def translate(self, event: ev.Event) -> Iterator[ag.BaseEvent]:
        match event:
            case ev.Phase():
                yield from self._step(event.name, running=event.status == "start")
            case ev.StepProgress(event="iteration"):
                yield from self._call(event, event.arguments)
            case ev.StepProgress(event="started") | ev.StepResumed():
                yield from self._step(f"{event.round}/{event.step_id}", running=True)
            case ev.StepProgress() | ev.StepPaused():
                yield from self._step(f"{event.round}/{event.step_id}", running=False)
            case ev.ToolResult():
                yield from self._call(event, None)  # a call that was refused has a result and no start
                yield ag.ToolCallResultEvent(
                    message_id=_message_id(event), tool_call_id=_call_id(event), content=event.content
                )
            case ev.Answer(status="delta") if event.content:
                if self._message_id is None:
                    self._message_id = _message_id(event)
                    yield ag.TextMessageStartEvent(message_id=self._message_id, role="assistant")
                yield ag.TextMessageContentEvent(message_id=self._message_id, delta=event.content)
            case ev.Answer(status="reset") if self._message_id:
                yield from self._end_message()
                yield ag.MessagesSnapshotEvent(messages=self._request.messages)  # without the withdrawn text
            case ev.Approval(status="requested"):
                self._asked[event.approval_id] = event
            case ev.Approval():
                self._asked.pop(event.approval_id, None)
            # A run can come to wait again between two answers of one request; that wait is already over.
            case ev.RunWaiting() if self._asked.keys() >= set(event.approval_ids):
                interrupts = [_interrupt(self._asked[name]) for name in event.approval_ids]
                yield from self._finish(outcome=ag.RunFinishedInterruptOutcome(interrupts=interrupts))
            case ev.Done(status="failed"):
                self.finished = True
                yield from self._end_message()
                yield ag.RunErrorEvent(message=event.error or "The run failed.")
            case ev.Done():
                yield from self._finish(
                    outcome=ag.RunFinishedCancelledOutcome() if event.status == "cancelled" else None,
                    result=event.model_dump(mode="json", exclude={"type", "seq", "time"}),
                )
            case (
                ev.RunStarted()
                | ev.StepPlanned()
                | ev.StepsWithdrawn()
                | ev.Gaps()
                | ev.Verdict()
                | ev.Notice()
            ):
                value = event.model_dump(mode="json", exclude={"options"})
                yield ag.CustomEvent(name=f"planloom.{event.type}", value=value)

    def _step(self, name: str, running: bool) -> Iterator[ag.BaseEvent]:
        if running and name not in self._steps:
            self._steps.append(name)
            yield ag.StepStartedEvent(step_name=name)
        elif not running and name in self._steps:
            self._steps.remove(name)
            yield ag.StepFinishedEvent(step_name=name)

    def _call(
        self, event: ev.StepProgress | ev.ToolResult, arguments: dict[str, Any] | None
    ) -> Iterator[ag.BaseEvent]:
        if (call_id := _call_id(event)) not in self._calls:
            self._calls.add(call_id)
            yield ag.ToolCallStartEvent(tool_call_id=call_id, tool_call_name=event.tool or "")
            yield ag.ToolCallArgsEvent(tool_call_id=call_id, delta=json.dumps(arguments or {}))
            yield ag.ToolCallEndEvent(tool_call_id=call_id)

    def _end_message(self) -> Iterator[ag.BaseEvent]:
        if self._message_id:
            yield ag.TextMessageEndEvent(message_id=self._message_id)
            self._message_id = None

    def _finish(self, **fields: Any) -> Iterator[ag.BaseEvent]:
        self.finished = True
        yield from self._end_message()
        while self._steps:
            yield ag.StepFinishedEvent(step_name=self._steps.pop())
        yield ag.RunFinishedEvent(thread_id=self._request.thread_id, run_id=self._request.run_id, **fields)


def _message_id(event: ev.BaseEvent) -> str:
    return f"{event.run_id}/{event.seq}"


def _call_id(event: ev.StepProgress | ev.ToolResult) -> str:
    """A model's own ids are unique only within a step, and a client keeps them for the whole thread."""
    return f"{event.run_id}/{event.round}/{event.step_id}/{event.version}/{event.call_id}"


def _interrupt(approval: ev.Approval) -> ag.Interrupt:
    return ag.Interrupt(
        id=_interrupt_id(approval),
        reason="input_required" if approval.kind == "question" else "confirmation",
        message=approval.subject,
        response_schema=Decision.model_json_schema(),
        metadata=approval.model_dump(mode="json", exclude_none=True),
    )
