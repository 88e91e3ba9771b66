"""Spans, kept in memory."""

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes as conventions

from planloom import Engine, tool
from planloom.models.protocol import ModelError
from planloom.modes import state_from
from planloom.runtime.tracing import tracer_for
from planloom.testing import ScriptedModel, call
from tests.helpers import until
from tests.server.rig import CHAIN


@pytest.fixture
def spans(monkeypatch):
    """Gives planloom's finished spans. A global provider can be set only once, so this goes round that."""
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)
    return lambda: [s for s in exporter.get_finished_spans() if s.instrumentation_scope.name == "planloom"]


@tool(read_only=True)
def lookup(key: str) -> str:
    """Looks up a record."""
    if key == "missing":
        raise LookupError("PRIVATE error")
    return "PRIVATE result"


def outline(spans):
    """Each span as (its parent's name, its name, its status), in the order of their ends."""
    names = {span.context.span_id: span.name for span in spans}
    return [
        (span.parent and names.get(span.parent.span_id), span.name, span.attributes["planloom.status"])
        for span in spans
    ]


async def test_a_run_is_a_tree_of_spans_in_the_genai_conventions(spans):
    turns = [call("lookup", key="PRIVATE key"), call("lookup", key="missing"), "PRIVATE finding"]
    async with Engine(
        [lookup], model=ScriptedModel(steps={"step": turns}, answer="PRIVATE answer")
    ) as engine:
        with trace.get_tracer("shop").start_as_current_span("order") as order:
            result = await engine.run("PRIVATE goal", mode="dag", conversation_id="c")
    run, step, chat = "invoke_workflow planloom", "invoke_agent step", "chat scripted"
    assert sorted(outline(spans())[:-1]) == sorted(
        [(run, chat, "completed")] * 3
        + [(run, step, "completed")]
        + [(step, chat, "completed")] * 3
        + [(step, "execute_tool lookup", "completed"), (step, "execute_tool lookup", "failed")]
    )
    root = spans()[-1]
    assert (root.name, root.parent.span_id) == (run, order.get_span_context().span_id)

    known = {value for name, value in vars(conventions).items() if name.startswith("GEN_AI_")}
    operations = {each.value for each in conventions.GenAiOperationNameValues}
    for span in spans():
        assert {name for name in span.attributes if name.startswith("gen_ai.")} <= known
        assert span.attributes["gen_ai.operation.name"] in operations
        assert (span.attributes["planloom.run.id"], span.attributes["gen_ai.conversation.id"]) == (
            result.run_id,
            "c",
        )
        assert span.status.is_ok == (span.attributes["planloom.status"] != "failed")
        assert root.start_time <= span.start_time <= span.end_time <= root.end_time
        assert "PRIVATE" not in span.to_json()
    calls = [span for span in spans() if span.name == chat]
    assert {span.kind for span in calls} == {trace.SpanKind.CLIENT}
    assert sum(span.attributes["gen_ai.usage.input_tokens"] for span in calls) == result.usage.input_tokens


async def test_a_served_run_joins_the_callers_trace(spans, serve):
    api = await serve()
    api.headers["traceparent"] = f"00-{'ab' * 16}-{'cd' * 8}-01"
    await api.done(await api.start())
    await until(lambda: any(span.name.startswith("invoke_workflow") for span in spans()))
    assert {f"{span.context.trace_id:x}" for span in spans()} == {"ab" * 16}


async def test_no_span_stays_open_however_a_run_stops(spans, hold, send):
    def endings():
        return [status for _, name, status in outline(spans()) if name.startswith("invoke")]

    model = ScriptedModel(CHAIN, steps={"a": [call("send", to="ann"), hold.then("Sent.")]})
    async with Engine([send], model=model) as engine:
        run = await engine.start("Write.", plan=CHAIN)
        [approval] = (await run.result()).approvals
        assert endings() == ["waiting", "waiting"]
        await run.answer(approval.approval_id)
        await hold.reached.wait()
        await run.cancel()
        assert endings()[2:] == ["stopped", "cancelled"]
        await run.resume()
        await until(lambda: hold.arrived >= 2)
    await until(lambda: endings()[-1] == "interrupted")

    async with Engine([], model=ScriptedModel(ModelError("billing", "No credit."))) as engine:
        await engine.run("Write.", mode="dag")
    assert endings()[-1] == "failed"
    assert spans()[-1].attributes["error.type"]


def test_with_no_provider_nothing_listens():
    assert tracer_for(state_from()) is None
