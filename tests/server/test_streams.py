"""Rejoining, keep-alives, slow listeners and hanging up."""

import asyncio
import gc
import socket

import pytest

from planloom.api.run import Run
from planloom.core.events import RunStarted
from planloom.core.state import RunState
from planloom.models.protocol import ModelError
from planloom.server.streams import Stream
from planloom.testing import ScriptedModel, call
from tests.helpers import until
from tests.server.rig import CHAIN, LONG_ANSWER, TOKEN, Api, Stalling, answer_in, read_until


async def test_rejoining_in_mid_answer_gives_exactly_the_rest(serve, hold):
    api = await serve(Stalling(ScriptedModel(CHAIN, answer=LONG_ANSWER), hold))
    run_id = await api.start()
    unbroken = asyncio.create_task(api.events(run_id))
    async with api.listening(run_id) as events:
        first = await read_until(events, type="answer")
    assert answer_in(first) == Stalling.FIRST_WORDS
    async with api.listening(run_id, first[-1]["seq"]) as events:
        hold.release()
        rest = [event async for event in events]
    assert first + rest == await unbroken
    assert answer_in(first + rest) == rest[-1]["answer"] == LONG_ANSWER
    for seq in range(len(first + rest) + 2):
        assert await api.events(run_id, seq) == (first + rest)[seq:]


async def test_a_listener_that_keeps_dropping_misses_nothing_of_a_sub_plan(serve, send):
    async def slowly(request):
        await asyncio.sleep(0.05)
        return "Part done."

    def plan(request):
        return {"steps": CHAIN if request.step_id else [{"id": "big", "task": "Do it all."}]}

    steps = {"big": [call("split_task"), "All done."], "big/a": slowly, "big/b": slowly}
    api = await serve(ScriptedModel(plan, steps=steps), [send])
    run_id = await api.start()
    unbroken, heard = asyncio.create_task(api.events(run_id)), []
    while not heard or heard[-1]["type"] != "done":
        async with api.listening(run_id, len(heard)) as events:
            heard.append(await anext(events))
    assert heard == await unbroken
    assert [each["step_id"] for each in heard if each.get("status") == "completed"] == [
        "big/a",
        "big/b",
        "big",
    ]


async def test_text_that_was_shown_outlasts_a_cancel(serve, hold):
    api = await serve(Stalling(ScriptedModel(answer=LONG_ANSWER), hold))
    async with api.streaming("POST", "/api/dag", json={"q": "Count."}) as events:
        seen = await read_until(events, type="answer")
    state = await api.reaches(seen[0]["run_id"], "cancelled")
    reloaded = await api.events(state["run_id"])
    assert reloaded[: len(seen)] == seen
    assert state["answer"] == answer_in(reloaded) == Stalling.FIRST_WORDS
    assert reloaded[-1]["partial"]


async def test_a_broken_answer_is_withdrawn_not_doubled(serve, hold):
    model = ScriptedModel(answer=LONG_ANSWER, verdict={"final_answer": "In short: three."})
    api = await serve(Stalling(model, hold, ModelError("invalid", "It broke.")))
    async with api.streaming("POST", "/api/dag", json={"q": "Count."}) as events:
        heard = await read_until(events, type="answer")
        hold.release()
        heard += [event async for event in events]
    assert answer_in(heard) == heard[-1]["answer"] == "In short: three."


async def test_text_cannot_break_or_forge_a_frame(serve):
    text = "a\r\n\r\nevent: done\ndata: {}\n\n\u2028\u2029\x85\x00\x1c日本語 🧵"
    api = await serve(ScriptedModel(answer=text))
    assert answer_in(await api.events(await api.start(mode="direct"))) == text


async def test_a_quiet_stream_gets_keep_alives(serve):
    api = await serve(PLANLOOM_KEEPALIVE_SECONDS=0.05)
    approval = await api.asked(await api.start(approve=True))
    async with api.stream("GET", f"/api/runs/{approval['run_id']}/events") as response:
        assert response.headers["x-accel-buffering"] == "no"
        comments = 0
        async for line in response.aiter_lines():
            comments += line.startswith(":")
            if line.startswith(":") and comments == 3:
                await api.decide(approval)
    assert comments >= 3


@pytest.mark.slow
async def test_a_listener_that_does_not_read_holds_up_nothing(serve, hold):
    """The run writes far more than the sockets can buffer, and more events than are kept for a listener."""

    async def big(n: int) -> str:
        """Gives a lot."""
        await hold()
        return "x" * 15_000

    steps = [
        {"id": f"s{n}", "task": "Get.", "tool_hint": "big", "tool_arguments": {"n": n}} for n in range(300)
    ]
    api = await serve(tools=[big])
    run_id = await api.start(plan={"steps": steps})
    with socket.socket() as deaf:
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        deaf.connect(("127.0.0.1", api.base_url.port))
        deaf.sendall(
            f"GET /api/runs/{run_id}/events HTTP/1.0\r\nAuthorization: Bearer {TOKEN}\r\n\r\n".encode()
        )
        hold.release()
        events = await api.events(run_id)
        assert events[-1]["status"] == "achieved"
        late = await asyncio.to_thread(deaf.makefile("rb").read)
    assert len(late) > 8_000_000
    ids = [int(line[4:]) for line in late.split(b"\n") if line.startswith(b"id: ")]
    assert ids == [event["seq"] for event in events]


async def test_nothing_of_an_ended_run_stays_in_memory(serve, hold):
    def alive():
        gc.collect()
        return sum(type(each) in (RunState, RunStarted, Run, Stream) for each in gc.get_objects())

    before = alive()
    api = await serve(ScriptedModel(steps={"react": hold.then("Found.")}))
    await api.done(await api.start())
    async with api.streaming("POST", "/api/react", json={"q": "Look."}):
        await hold.reached.wait()
        assert alive() > before
    await until(lambda: alive() <= before)


async def test_a_run_outlives_its_listeners(serve, hold):
    api = await serve(ScriptedModel(steps={"step": hold.then("Found.")}))
    async with Api(api.url) as other:
        run_id = await other.start()
        async with other.listening(run_id) as events:
            await read_until(events, event="started")
    await asyncio.sleep(0.2)
    hold.release()
    assert ((await api.done(run_id))["status"], hold.cancelled) == ("achieved", 0)


@pytest.mark.parametrize("mode", ["dag", "react", "auto"])
async def test_the_streaming_routes_answer_and_hanging_up_cancels(serve, hold, mode):
    held = hold.then("Done.")
    wide = [{"id": name, "task": "Look."} for name in "abc"]
    model = ScriptedModel(wide, steps=dict.fromkeys(["a", "b", "c", "react"], held))
    api = await serve(model)
    calls = 1 if mode == "react" else 3
    async with api.streaming("POST", f"/api/{mode}", json={"q": "Look.", "conversation_id": "c"}) as events:
        started = await anext(events)
        await until(lambda: hold.arrived >= calls)
    asked = len(model.requests)
    await until(lambda: hold.cancelled == calls)
    await api.reaches(started["run_id"], "cancelled")
    assert (started["mode"], started["conversation_id"], len(model.requests)) == (mode, "c", asked)

    hold.release()
    async with api.streaming("POST", f"/api/{mode}", json={"q": "Look."}) as events:
        heard = [event async for event in events]
    assert (heard[-1]["status"], answer_in(heard)) == ("achieved", "Done.")


async def test_a_streaming_route_stays_open_for_an_approval(serve):
    api = await serve()
    async with api.streaming("POST", "/api/dag", json={"q": "Look.", "approve": True}) as events:
        heard = await read_until(events, type="run_waiting")
        await api.decide(await api.asked(heard[0]["run_id"]))
        assert [event async for event in events][-1]["status"] == "achieved"
