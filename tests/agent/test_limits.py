"""Budgets, timeouts, and branches that fail."""

import asyncio
import subprocess
import sys
import threading

import pytest

from planloom import Engine, PlanloomError, tool
from planloom.core.messages import Reply
from planloom.models.protocol import ModelError
from planloom.testing import ScriptedModel, call
from tests.agent.harness import look, one_step, play, writer
from tests.helpers import direct, in_turn, step, text_of

PRICED = {"LLM_INPUT_PRICE": 10, "LLM_OUTPUT_PRICE": 50}
WIDE = [step(f"s{n}") for n in range(5)]


async def keep_looking(request):
    await asyncio.sleep(0.001)
    return call("look", key=f"{request.step_id} {len(request.messages)}")


async def never(request=None):
    await asyncio.Event().wait()


def busy():
    return ScriptedModel([step("quick"), *WIDE], steps={each["id"]: keep_looking for each in WIDE})


def assert_spent(played, limit):
    assert played.result.status == "not_achieved" and limit in played.result.error and played.result.answer


@pytest.mark.parametrize("limit", [1, 2, 3, 6, 7, 20])
async def test_parallel_steps_cannot_overshoot_the_calls(limit):
    played = await play(busy(), look, mode="auto", max_calls=limit)
    assert_spent(played, "max_calls")
    assert len(played.model.requests) == played.result.usage.calls == limit
    assert ("Result of quick." in played.result.answer) == (limit > 2)


async def test_a_run_that_needs_exactly_its_calls_is_achieved():
    assert (await play(ScriptedModel(), max_calls=4)).result.status == "achieved"


async def test_retries_count_as_calls():
    played = await play(one_step(ModelError("transient", "Down.")), max_calls=3)
    assert_spent(played, "max_calls")
    assert len(played.model.requests) == 3


async def test_tokens():
    played = await play(busy(), look, max_tokens=8000)
    assert_spent(played, "max_tokens")
    assert 5000 < played.result.usage.input_tokens + played.result.usage.output_tokens <= 8000


async def test_cost():
    played = await play(busy(), look, max_cost=0.15, settings=PRICED)
    assert_spent(played, "max_cost")
    usage = played.result.usage
    assert 0.05 < usage.cost == pytest.approx((usage.input_tokens * 10 + usage.output_tokens * 50) / 1e6)
    assert usage.cost <= 0.15


@pytest.mark.parametrize("limit", [{"max_tokens": 6000}, {"max_cost": 0.25}])
@pytest.mark.looptime
async def test_parallel_steps_that_write_all_they_may_stay_within_the_budget(limit):
    async def verbose(request):
        await asyncio.sleep(0.05)
        return Reply(text="word" * request.max_tokens, finish="length")

    model = ScriptedModel(WIDE, replies={"turn": verbose})
    played = await play(model, settings=PRICED, **limit)
    assert_spent(played, *limit)
    usage = played.result.usage
    assert usage.input_tokens + usage.output_tokens <= limit.get("max_tokens", 1e9)
    assert usage.cost <= limit.get("max_cost", 1e9)


async def test_a_tight_budget_keeps_steps_side_by_side():
    barrier = asyncio.Barrier(5)

    async def meet(request):
        await barrier.wait()
        return "Met."

    played = await play(ScriptedModel(WIDE, replies={"turn": meet}), max_tokens=16_000)
    assert played.result.status == "achieved"


@pytest.mark.looptime
async def test_a_reply_that_needs_more_than_its_share_gets_what_is_left():
    async def long(request):
        return "word" * 3000 if request.max_tokens >= 3000 else Reply(text="word" * 100, finish="length")

    async def short(request):
        await asyncio.sleep(0.2)
        return "Short."

    model = ScriptedModel(WIDE, steps={each["id"]: short for each in WIDE} | {"s4": long})
    played = await play(model, max_tokens=14_000)
    assert played.result.status == "achieved" and len(played.step("s4").result) == 12_000


async def test_an_unknown_price_is_shown_as_unknown_and_a_cost_limit_refuses_to_start():
    assert (await play(ScriptedModel())).result.usage.cost is None
    with pytest.raises(PlanloomError, match="LLM_INPUT_PRICE"):
        await play(model := ScriptedModel(), max_cost=1)
    assert not model.requests


@pytest.mark.looptime
async def test_seconds():
    played = await play(ScriptedModel([step("quick"), step("slow")], steps={"slow": never}), max_seconds=2)
    assert_spent(played, "max_seconds")
    assert "Result of quick." in played.result.answer


@pytest.mark.parametrize(("steps", "calls"), [(1, 8), (4, 2), (5, 8)])
@pytest.mark.parametrize("read_only", [True, False])
async def test_a_batch_of_tool_calls_cannot_overshoot(steps, calls, read_only):
    ran = []
    note = tool(lambda n: ran.append(n), name="note", read_only=read_only)
    model = ScriptedModel(WIDE[:steps], replies={"turn": [call("note", n=n) for n in range(calls)]})
    assert_spent(await play(model, note, max_tool_calls=6), "max_tool_calls")
    assert len(ran) == 6


async def test_a_run_whose_budget_was_spent_goes_on_without_repeating_anything():
    write, written = writer()
    async with Engine([write], model=one_step(call("write", text="once"), "Written.")) as engine:
        stopped = await engine.run("Go.", mode="dag", max_calls=2)
        result = await engine.resume(stopped.run_id, max_calls=5)
    assert (stopped.status, result.status, result.answer) == ("not_achieved", "achieved", "Done.")
    assert (result.usage.calls, written) == (5, ["once"])


# Timeouts


@pytest.mark.parametrize("kind", ["model", "waits", "blocks", "ignores its cancellation"])
async def test_a_step_that_times_out_fails_with_its_dependents_and_the_rest_carries_on(kind):
    judged = threading.Event()

    async def stubborn():
        while not judged.is_set():
            try:
                await asyncio.sleep(0.01)
            except asyncio.CancelledError:
                continue

    def verdict(request):
        judged.set()
        return {"achieved": False, "confidence": 1}

    stuck = {"blocks": lambda: judged.wait(), "ignores its cancellation": stubborn}.get(kind, lambda: never())
    plan = [step("slow"), step("after", "slow"), step("other"), step("next", "other")]
    turns = [call("look", key="a"), never if kind == "model" else call("stuck")]
    model = ScriptedModel(plan, steps={"slow": turns}, verdict=verdict)
    played = await play(model, look, tool(stuck, name="stuck"), settings={"DAG_STEP_TIMEOUT": 1})
    slow = played.step("slow")
    assert "DAG_STEP_TIMEOUT" in slow.error and "value of a" in slow.result
    assert ("may or may not have taken effect" in slow.error) == (kind != "model")
    assert "'slow'" in played.step("after").error and played.step("next").status == "completed"
    assert sum(event.event == "completed" for event in played.of("step_progress")) == 4


async def test_more_blocking_tools_than_a_thread_pool_holds_run_at_once():
    barrier = threading.Barrier(40, timeout=60)
    meet = tool(lambda: barrier.wait(), name="meet", read_only=True)
    plan = [direct(f"s{n}", "meet") for n in range(40)]
    played = await play(ScriptedModel(plan), meet, settings={"MAX_CONCURRENCY": 40})
    assert not played.asked("turn") and played.result.status == "achieved"


def test_a_blocking_tool_does_not_hold_up_the_process():
    program = """
import time
from planloom import Engine, tool
from planloom.testing import ScriptedModel, call

model = ScriptedModel(steps={"react": call("sleep")})
engine = Engine([tool(lambda: time.sleep(3600), name="sleep")], model=model, settings={"DAG_STEP_TIMEOUT": 1})
print(engine.run_sync("Go.", mode="react").error)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=90)
    assert "timed out" in done.stdout and (done.returncode, done.stderr) == (0, "")


# Branches that fail


async def test_a_failed_branch_is_named_and_slower_ones_are_kept():
    failed = asyncio.Event()

    def fail(request):
        failed.set()
        return ModelError("invalid", "The archive is closed.")

    async def slow(request):
        await failed.wait()
        await asyncio.sleep(0.02)
        return f"Found by {request.step_id}."

    for verdict in (True, {"achieved": False}):
        model = ScriptedModel(WIDE[:3], steps={"s0": slow, "s1": fail, "s2": slow}, verdict=verdict)
        played = await play(model)
        assert [each.status for each in played.result.steps] == ["completed", "failed", "completed"]
        last = text_of(model.requests[-1])
        assert 'id="s1" status="failed"' in last and "archive is closed" in last and "Found by s2." in last
    assert played.result.status == "not_achieved" and "The goal was not met" in last


async def test_a_write_is_not_repeated_when_the_next_model_call_fails():
    write, written = writer()
    played = await play(
        one_step(call("write", text="once"), ModelError("transient", "Down."), "Done."), write
    )
    assert (written, played.result.status) == (["once"], "achieved")


# Bad plans


async def test_a_plan_that_keeps_failing_ends_within_the_cap_and_the_planner_hears_why():
    model = one_step(
        call("report_failure", reason="the door is locked"), verdict={"achieved": False, "confidence": 0.2}
    )
    played = await play(model)
    assert (played.result.status, len(played.asked("plan"))) == ("not_achieved", 3)
    assert "the door is locked" in text_of(played.asked("plan")[1])


@pytest.mark.parametrize("bad", [{"thought": "Hmm."}, {"steps": [{"id": "a"}]}, {"steps": "none"}, "No."])
async def test_a_plan_of_the_wrong_shape(bad):
    write, written = writer()
    good = {"steps": [direct("a", "write", text="x")]}
    hopeless = (await play(ScriptedModel(replies={"plan": bad}), write)).result
    assert (hopeless.status, written) == ("failed", []) and "plan" in hopeless.error
    assert "Unexpected" not in hopeless.error
    assert (
        await play(ScriptedModel(replies={"plan": in_turn(bad, good)}), write)
    ).result.status == "achieved"
