"""The AG-UI endpoint, against the protocol's own types and its rules of order."""

import asyncio

from ag_ui import core as ag
from pydantic import TypeAdapter

from planloom.models.protocol import ModelError
from planloom.testing import ScriptedModel, call
from tests.helpers import asked, until
from tests.server.rig import CHAIN, LONG_ANSWER, Stalling, read_until

EVENT = TypeAdapter(ag.Event)


def request(**fields):
    given = ag.RunAgentInput(
        thread_id="t", run_id="r", messages=[ag.UserMessage(id="m", content="Do it.")], **fields
    )
    return given.model_dump(mode="json", by_alias=True)


def checked(sent):
    """Each event has only the protocol's fields, and what is opened is closed before the run finishes."""
    events = [EVENT.validate_python(each) for each in sent]
    assert [event.model_dump(mode="json", by_alias=True) for event in events] == sent
    assert not any(event.model_extra for event in events)
    assert (events[0].type, events[0].thread_id, events[0].run_id) == ("RUN_STARTED", "t", "r")
    assert [each for each in events if each.type.startswith("RUN_")] == [events[0], events[-1]]
    opened, calls = set(), set()
    for event in events:
        match event:
            case (
                ag.StepStartedEvent(step_name=name)
                | ag.TextMessageStartEvent(message_id=name)
                | ag.ToolCallStartEvent(tool_call_id=name)
            ):
                assert name not in opened
                opened.add(name)
            case ag.TextMessageContentEvent(message_id=name) | ag.ToolCallArgsEvent(tool_call_id=name):
                assert name in opened and event.delta
            case ag.StepFinishedEvent(step_name=name) | ag.TextMessageEndEvent(message_id=name):
                opened.remove(name)
            case ag.ToolCallEndEvent(tool_call_id=name):
                opened.remove(name)
                calls.add(name)
            case ag.ToolCallResultEvent(tool_call_id=name):
                calls.remove(name)
            case ag.RunFinishedEvent():
                assert not opened
    return events


async def run(api, **fields):
    async with api.streaming("POST", "/api/ag-ui", json=request(**fields)) as events:
        return checked([event async for event in events])


def of(events, kind, field):
    return [getattr(event, field) for event in events if event.type == kind]


def answer(interrupt, **payload):
    return ag.ResumeEntry(interrupt_id=interrupt.id, status="resolved", payload=payload)


async def test_a_run_gives_steps_tool_calls_and_a_message(serve):
    def size(city: str) -> int:
        """A city's size."""
        return len(city)

    turns = [call("size", city="Graz"), "Four."]
    model = ScriptedModel(CHAIN, steps={"a": turns, "b": turns}, answer=LONG_ANSWER)
    events = await run(
        await serve(model, [size]), context=[ag.Context(description="Country", value="Austria")]
    )
    assert "".join(of(events, "TEXT_MESSAGE_CONTENT", "delta")) == LONG_ANSWER
    assert {"planning", "1/a", "1/b", "answering"} < set(of(events, "STEP_STARTED", "step_name"))
    assert of(events, "TOOL_CALL_ARGS", "delta") == ['{"city": "Graz"}'] * 2
    assert of(events, "TOOL_CALL_RESULT", "content") == ["4", "4"]
    assert len(set(of(events, "TOOL_CALL_START", "tool_call_id"))) == 2
    assert of(events, "CUSTOM", "name").count("planloom.step_planned") == 2
    assert events[-1].result["status"] == "achieved"
    assert "Country: Austria" in asked(model, "plan")[0]


async def test_approvals_are_interrupts(serve, send, sent):
    steps = {name: [call("send", to=name), "Sent."] for name in ("ann", "bob", "eve")}
    api = await serve(ScriptedModel([{"id": name, "task": "Write."} for name in steps], steps=steps), [send])
    [plan] = (await run(api, forwarded_props={"mode": "dag", "approve": True}))[-1].outcome.interrupts
    assert plan.metadata["kind"] == "plan"
    bad = request(resume=[answer(plan, granted="yes")])
    assert "payload.granted" in await api.refusal("POST", "/api/ag-ui", 400, json=bad)

    interrupts = (await run(api, resume=[answer(plan, granted=True)]))[-1].outcome.interrupts
    calls = {each.metadata["arguments"]["to"]: each for each in interrupts}
    await api.refusal("POST", "/api/ag-ui", 409, json=request(resume=[answer(plan, granted=True)]))
    dropped = ag.ResumeEntry(interrupt_id=calls["bob"].id, status="cancelled")
    events = await run(api, resume=[answer(calls["ann"], granted=True), dropped])
    assert (events[-1].outcome.interrupts, sent) == ([calls["eve"]], ["ann"])
    events = await run(api, resume=[answer(calls["eve"], granted=True)])
    assert (events[-1].result["status"], sent) == ("achieved", ["ann", "eve"])


async def test_withdrawn_text_is_taken_out_of_the_thread(serve, hold):
    model = ScriptedModel(answer=LONG_ANSWER, verdict={"final_answer": "In short."})
    api = await serve(Stalling(model, hold, ModelError("invalid", "It broke.")))
    async with api.streaming("POST", "/api/ag-ui", json=request()) as stream:
        sent = await read_until(stream, type="TEXT_MESSAGE_CONTENT")
        hold.release()
        events = checked(sent + [event async for event in stream])
    assert [[message.id for message in each] for each in of(events, "MESSAGES_SNAPSHOT", "messages")] == [
        ["m"]
    ]
    assert of(events, "TEXT_MESSAGE_CONTENT", "delta") == [Stalling.FIRST_WORDS, "In short."]


async def test_a_failed_run_is_a_run_error(serve):
    events = await run(await serve(ScriptedModel(ModelError("billing", "No credit."))))
    assert events[-1].type == "RUN_ERROR"
    assert "No credit." in events[-1].message


async def test_cancelling_and_hanging_up(serve, hold):
    api = await serve(ScriptedModel(steps={"step": hold.then("Found.")}))
    running = asyncio.create_task(run(api))
    await hold.reached.wait()
    await api.ok("POST", f"/api/runs/{(await api.ok('GET', '/api/runs'))['runs'][0]['run_id']}/cancel")
    assert (await running)[-1].outcome.type == "cancelled"

    async with api.streaming("POST", "/api/ag-ui", json=request()) as stream:
        started = (await read_until(stream, name="planloom.run_started"))[-1]
        await until(lambda: hold.arrived >= 2)
    await until(lambda: hold.cancelled == 2)
    await api.reaches(started["value"]["run_id"], "cancelled")


async def test_a_question_is_an_interrupt_and_the_route_takes_a_comment_alone(serve):
    model = ScriptedModel(steps={"step": [call("ask_user", question="Which?"), "Over."]})
    api = await serve(model, None)
    [question] = (await run(api))[-1].outcome.interrupts
    assert (question.reason, question.message) == ("input_required", "Which?")
    reply = ag.ResumeEntry(interrupt_id=question.id, status="resolved", payload="April")
    assert (await run(api, resume=[reply]))[-1].result["status"] == "achieved"
    assert asked(model, "turn")[-1].endswith("April")

    run_id = await api.start()
    path = f"/api/runs/{run_id}/approvals/{(await api.asked(run_id))['approval_id']}"
    await api.ok("POST", path, json={"comment": "May"})
    await api.refusal("POST", path, 409, json={"comment": "June"})
    await api.done(run_id)
    assert asked(model, "turn")[-1].endswith("May")
