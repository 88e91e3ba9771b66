"""Turns a run's events into OpenTelemetry spans, in the GenAI conventions.

Spans carry names, times and usage, never a goal, a prompt, an argument or a result.
"""

import asyncio
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from planloom.core import events as ev
from planloom.core.messages import Usage
from planloom.core.state import RunState
from planloom.models.providers import otel_name

if TYPE_CHECKING:
    from opentelemetry.trace import Span

StepKey = tuple[int, str | None, int]  # round, id, version


def tracer_for(state: RunState) -> Callable[[ev.Event], None] | None:
    """The listener for one drive of a run, or None if the user has set no tracer provider.

    Call it in the driving task: spans that are still open end with that task.
    """
    trace = sys.modules.get("opentelemetry.trace")  # whoever set a provider has imported this
    if not trace or isinstance(
        trace.get_tracer_provider(), trace.ProxyTracerProvider | trace.NoOpTracerProvider
    ):
        return None
    spans = Spans(state)
    if task := asyncio.current_task():
        task.add_done_callback(lambda _: spans.close("interrupted", time.time()))
    return spans.on_event


class Spans:
    def __init__(self, state: RunState) -> None:
        from opentelemetry import trace

        self._trace = trace
        self._tracer = trace.get_tracer("planloom")
        self._shared = {"planloom.run.id": state.run_id, "gen_ai.conversation.id": state.conversation_id}
        self._run = self._begin("invoke_workflow", "gen_ai.workflow.name", "planloom", None, time.time(), {})
        self._steps: dict[StepKey, Span] = {}
        self._tools: dict[tuple[StepKey, str | None], Span] = {}

    def on_event(self, event: ev.Event) -> None:
        match event:
            case ev.StepProgress(event="started") | ev.StepResumed():
                self._step(event)
            case ev.StepProgress(event="iteration"):
                facts = {"gen_ai.tool.call.id": event.call_id, "gen_ai.tool.type": "function"}
                self._tools[_key(event), event.call_id] = self._begin(
                    "execute_tool", "gen_ai.tool.name", event.tool, self._step(event), event.time, facts
                )
            case ev.ToolResult():
                if span := self._tools.pop((_key(event), event.call_id), None):
                    self._end(span, event.time, "completed" if event.ok else "failed")
            case ev.StepProgress():
                self._end_step(_key(event), event.time, event.status or "completed")
            case ev.StepPaused():
                self._end_step(_key(event), event.time, "waiting")
            case ev.ModelCall(reused=False):
                self._model_call(event)
            case ev.RunWaiting():
                self.close("waiting", event.time)
            case ev.Done():
                self.close(event.status, event.time)

    def close(self, status: str, moment: float) -> None:
        for key in list(self._steps):
            self._end_step(key, moment, "stopped")
        if self._run.is_recording():
            self._end(self._run, moment, status)

    def _step(self, event: ev.StepEvent | ev.ModelCall) -> "Span":
        """Begins the step's span if need be, since a resumed step may continue without a new `started`."""
        if (key := _key(event)) not in self._steps:
            facts = {"planloom.step.id": event.step_id, "planloom.round": event.round}
            began = event.time - event.seconds if isinstance(event, ev.ModelCall) else event.time
            self._steps[key] = self._begin(
                "invoke_agent", "gen_ai.agent.name", "step", self._run, began, facts
            )
        return self._steps[key]

    def _end_step(self, key: StepKey, moment: float, status: str) -> None:
        for call in [call for call in self._tools if call[0] == key]:
            self._end(self._tools.pop(call), moment, "stopped")
        if span := self._steps.pop(key, None):
            self._end(span, moment, status)

    def _model_call(self, call: ev.ModelCall) -> None:
        facts = _usage(call.usage) | {
            "gen_ai.provider.name": otel_name(call.provider),
            "gen_ai.response.finish_reasons": call.reply and [call.reply.finish],
            "planloom.purpose": call.purpose,
            "planloom.role": call.role,
        }
        parent = self._step(call) if call.step_id else self._run
        span = self._begin(
            "chat", "gen_ai.request.model", call.model, parent, call.time - call.seconds, facts
        )
        self._end(span, call.time, "failed" if call.error else "completed")

    def _begin(
        self,
        operation: str,
        name_attribute: str,
        name: str | None,
        parent: "Span | None",
        moment: float,
        facts: dict[str, Any],
    ) -> "Span":
        attributes = self._shared | {"gen_ai.operation.name": operation, name_attribute: name} | facts
        return self._tracer.start_span(
            f"{operation} {name}",
            context=self._trace.set_span_in_context(parent) if parent else None,
            kind=self._trace.SpanKind.CLIENT if operation == "chat" else self._trace.SpanKind.INTERNAL,
            attributes={key: value for key, value in attributes.items() if value is not None},
            start_time=_nanoseconds(moment),
        )

    def _end(self, span: "Span", moment: float, status: str) -> None:
        span.set_attribute("planloom.status", status)
        if status == "failed":
            span.set_attribute("error.type", "_OTHER")
            span.set_status(self._trace.StatusCode.ERROR)
        span.end(_nanoseconds(moment))


def _key(event: ev.StepEvent | ev.ModelCall) -> StepKey:
    return event.round, event.step_id, event.version


def _usage(usage: Usage) -> dict[str, Any]:
    return {
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
        "planloom.cost": usage.cost,
    }


def _nanoseconds(seconds: float) -> int:
    return int(seconds * 1e9)
