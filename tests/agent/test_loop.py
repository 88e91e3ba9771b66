import asyncio
import itertools

import pytest

from planloom import Engine, tool
from planloom.core.messages import Reply, ToolCall
from planloom.models.protocol import ModelError
from planloom.testing import ScriptedModel, call
from tests.agent.harness import assert_paired, look, offered, one_step, play, writer
from tests.helpers import in_turn, step, text_of

THREE_LOOKS = [call("look", key=key) for key in "abc"]


def always_looking():
    keys = itertools.count()
    return lambda request: call("look", key=f"k{next(keys)}")


async def test_a_transcript_only_grows():
    played = await play(one_step(*THREE_LOOKS, "Found 3."), look)
    turns = played.asked("turn")
    assert len(turns) == 4 and turns[1].messages[-1].content == "value of a"
    for before, after in itertools.pairwise(turns):
        assert after.messages[: len(before.messages)] == before.messages and after.tools == before.tools
        assert_paired(after)
    assert [event.event for event in played.of("step_progress")] == [
        "started",
        *["iteration"] * 3,
        "completed",
    ]


async def test_system_prompts_are_the_same_in_every_run():
    first, second = [await play(one_step("Found."), look, goal=goal, mode="auto") for goal in ("One", "Two")]
    assert [r.messages[0] for r in first.model.requests] == [r.messages[0] for r in second.model.requests]


async def test_a_turns_reads_run_together_and_its_writes_in_order():
    barrier, order = asyncio.Barrier(3), []

    @tool(read_only=True)
    async def meet(name: str):
        await barrier.wait()
        order.append("read")

    async def write(name: str):
        order.append(f"begin {name}")
        await asyncio.sleep(0.01)
        order.append(f"end {name}")

    turn = [*(call("meet", name=n) for n in "abc"), *(call("write", name=n) for n in "xy")]
    played = await play(one_step(turn, "Done."), meet, write)
    assert order == ["read"] * 3 + ["begin x", "end x", "begin y", "end y"]
    assert_paired(played.asked("turn")[1])


@pytest.mark.parametrize(
    ("made", "told"),
    [
        (call("nothing"), "no tool 'nothing'"),
        (call("look"), "key"),
        (ToolCall(id="", name="look", arguments="{key: a}"), "not valid JSON"),
        (ToolCall(id="", name="look", arguments='["a"]'), "JSON object"),
        (call("broken"), "ZeroDivisionError"),
    ],
)
async def test_a_bad_call_is_an_error_that_the_agent_can_mend(made, told):
    played = await play(one_step(made, "Mended."), look, tool(lambda: 1 / 0, name="broken"))
    seen = played.asked("turn")[1].messages[-1].content
    assert seen.startswith("Error:") and told in seen and played.step().result == "Mended."


@pytest.mark.parametrize(
    ("mode", "settings", "turns"),
    [
        ("dag", {}, 15),
        ("dag", {"DAG_STEP_MAX_ITERATIONS": 3}, 3),
        ("dag", {"DAG_STEP_MAX_ITERATIONS": 25}, 25),
    ],
)
async def test_a_model_that_never_stops_gets_exactly_its_turns(mode, settings, turns):
    model = one_step(always_looking(), verdict={"achieved": False})
    played = await play(model, look, mode=mode, settings=settings)
    [ended] = played.result.steps
    assert (len(played.asked("turn")), ended.status, played.result.status) == (
        turns,
        "failed",
        "not_achieved",
    )
    assert f"{turns} turns" in ended.error and f"value of k{turns - 2}" in ended.result
    assert f"value of k{turns - 2}" in text_of(played.asked("verdict")[0])


@pytest.mark.parametrize("turns", [3, 25])
async def test_a_sub_plans_steps_get_the_configured_turns(turns):
    def plan(request):
        return {"steps": [step("inner" if request.step_id else "outer")]}

    model = ScriptedModel(
        plan, steps={"outer": [call("split_task"), "Over."], "outer/inner": always_looking()}
    )
    played = await play(model, look, settings={"DAG_STEP_MAX_ITERATIONS": turns})
    assert len(played.asked("turn", "outer/inner")) == turns


@pytest.mark.parametrize(
    ("last", "error"),
    [
        ("  ", "empty"),
        (Reply(text="The first half", finish="length"), "cut off"),
        (Reply(text="No.", finish="refusal"), "declined"),
        (call("report_failure", reason="the file is locked"), "the file is locked"),
        (ModelError("invalid", "It was rejected."), "rejected"),
    ],
)
async def test_a_step_that_did_not_finish_is_failed_and_keeps_its_findings(last, error):
    ended = (await play(one_step(call("look", key="a"), last), look)).step()
    assert ended.status == "failed" and error in ended.error
    assert "value of a" in ended.result or error in ended.result


@pytest.mark.parametrize("finish", ["length", "stop"])
async def test_cut_off_arguments_are_never_run_or_shown_again(finish):
    write, written = writer()
    calls = (call("write", text="whole"), ToolCall(id="", name="write", arguments='{"text": "half a sent'))
    played = await play(
        one_step(Reply(tool_calls=calls, finish=finish), call("write", text="short"), "Done."), write
    )
    again = played.asked("turn")[1]
    assert written == ["short"] and played.step().status == "completed"
    assert "output limit" in again.messages[-1].content and not any(m.tool_calls for m in again.messages)


async def test_a_call_that_is_always_cut_off_ends_the_step():
    write, written = writer()
    played = await play(one_step(ToolCall(id="", name="write", arguments='{"text": "ha')), write)
    assert (written, played.step().status, len(played.asked("turn"))) == ([], "failed", 3)


async def test_json_actions_go_through_the_same_loop():
    write, written = writer()
    action = '{"tool_calls":[{"name":"write","arguments":{"text":"hello"}}]}'
    model = one_step(Reply(text=action[:-8], finish="length"), f"```json\n{action}\n```", "Done.")
    played = await play(model, write, mode="react", settings={"LLM_NATIVE_TOOLS": False})
    assert (written, played.result.answer) == (["hello"], "Done.")
    assert not any(r.tools for r in model.requests) and "Result of write" in text_of(model.requests[-1])


# Cycles


async def test_a_third_identical_call_gets_a_warning_and_a_fourth_ends_the_step():
    played = await play(one_step(call("write", text="a")), writer()[0])
    assert played.ran() == ["write"] * 2 and "Not run" in played.asked("turn")[3].messages[-1].content
    assert len(played.asked("turn")) == 4 and "repeating" in played.step().error


async def test_the_warning_is_seen_before_the_step_ends():
    again = call("write", text="a")
    played = await play(one_step(again, again, [again, again], "Enough."), writer()[0])
    assert (played.ran(), played.step().result) == (["write"] * 2, "Enough.")


async def test_calls_that_alternate_are_a_cycle_too():
    pair = itertools.cycle([call("write", text="a"), call("write", text="b")])
    played = await play(one_step(lambda _: next(pair)), writer()[0])
    assert len(played.ran()) == 5 and "repeating" in played.step().error


async def test_a_call_whose_outcome_changes_is_no_cycle():
    counter = itertools.count()
    poll = tool(lambda: next(counter), name="poll")
    played = await play(one_step(*[call("poll")] * 5, "Ready."), poll)
    assert (len(played.ran()), played.step().result) == (5, "Ready.")


async def test_a_read_only_tool_may_be_polled_up_to_the_turn_limit():
    answers = iter(["pending"] * 6 + ["done"])
    poll = tool(lambda: next(answers), name="poll", read_only=True)
    played = await play(one_step(*[call("poll")] * 7, "Ready."), poll)
    assert [each.content for each in played.asked("turn")[-1].messages if each.role == "tool"][-1] == "done"
    endless = await play(one_step(call("look", key="a")), look, settings={"DAG_STEP_MAX_ITERATIONS": 6})
    assert len(endless.asked("turn")) <= 7 and endless.step().status == "failed"


async def test_a_read_may_be_repeated_after_a_new_write():
    write, _ = writer()
    turns = [each for text in "xyz" for each in (call("write", text=text), call("look", key="a"))]
    assert len((await play(one_step(*turns, "Done."), look, write)).ran()) == 6


# The completion check


@pytest.mark.parametrize("mode", ["dag", "react"])
@pytest.mark.parametrize("looks", ["ab", "abc", "abcde"])
async def test_the_check_rides_once_on_the_third_turns_result_and_costs_no_call(mode, looks):
    turns = [
        *(call("look", key=key) for key in looks),
        "It is 41.",
        "Yes, the result is complete and correct.",
    ]
    played = await play(one_step(*turns), look, mode=mode)
    assert (played.result.steps[0].result, len(played.asked("turn"))) == ("It is 41.", len(looks) + 1)
    results = [message.content for message in played.asked("turn")[-1].messages if message.role == "tool"]
    assert ["check that it covers" in text for text in results] == [key == "c" for key in looks]


# Tool selection


def many_tools(count):
    return [tool(lambda: "fine", name=f"t{n}", read_only=True, pinned=n == 0) for n in range(count)]


async def test_twelve_tools_need_no_selection():
    played = await play(one_step("Done."), *many_tools(12))
    assert not played.asked("selection") and "t11" in offered(played.asked("turn")[0])


async def test_the_steps_own_model_selects_and_the_agent_can_ask_for_more():
    turns = [call("request_tools", names=[]), call("request_tools", names=["t9"]), call("t9"), "Done."]
    fast = one_step(*turns, replies={"selection": {"tools": ["t5", "unheard_of"]}})
    planner = ScriptedModel([step("step", tool_hint="t3", model_hint="fast")])
    played = await play(planner, *many_tools(13), models={"fast": fast})
    selection, first, second, third, *_ = fast.requests
    assert selection.purpose == "selection" and [r.purpose for r in fast.requests].count("selection") == 1
    assert offered(first) - {"split_task"} == {"t0", "t3", "t5", "request_tools"}
    assert "t12" in second.messages[-1].content and "t9" in offered(third) and played.ran()[-1] == "t9"


@pytest.mark.parametrize("reply", ["Hmm.", {"tools": ["unheard_of"]}, ModelError("transient", "Down.")])
async def test_if_selection_fails_all_are_offered(reply):
    played = await play(one_step("Done.", replies={"selection": reply}), *many_tools(13), mode="react")
    assert offered(played.asked("turn")[0]) == {f"t{n}" for n in range(13)}


# A model that fails for good


@pytest.mark.parametrize("kind", ["transient", "invalid"])
async def test_an_outage_fails_a_react_run_which_then_goes_on_without_repeating_work(kind):
    write, written = writer()
    model = one_step(call("write", text="once"), ModelError(kind, "It is down."), "Written.")
    async with Engine([write], model=model, settings={"LLM_MAX_RETRIES": 0}) as engine:
        stopped = await engine.run("Write.", mode="react")
        assert stopped.status == "failed" and "It is down." in stopped.error
        resumed = await engine.resume(stopped.run_id)
    assert (resumed.status, resumed.answer, written) == ("achieved", "Written.", ["once"])


async def test_an_outage_is_not_taken_for_an_unusable_draft():
    model = ScriptedModel(steps={"plan": ModelError("transient", "It is down.")})
    played = await play(model, mode="plan", settings={"LLM_MAX_RETRIES": 0})
    assert (played.result.status, len(played.asked("turn"))) == ("failed", 1)


async def test_an_odd_overflow_leaves_room_for_short_results_beside_long_tool_schemas():
    wordy = tool(lambda: "", name="wordy", description="word " * 1000)
    turns = in_turn(ModelError("overflow", "Too long."), "Joined.")
    model = ScriptedModel([step("a"), step("b", "a")], steps={"a": "fact " * 100 + "end", "b": turns})
    assert "fact end" in text_of((await play(model, wordy)).asked("turn", "b")[1])
