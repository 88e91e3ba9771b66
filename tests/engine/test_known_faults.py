"""Faults that users of other engines report, where a whole run is needed to show their absence."""

import asyncio
import itertools

from planloom.testing import ScriptedModel, call
from tests.agent.harness import assert_paired
from tests.helpers import Hold, asked, events_of, first_event, step


def nested(parts, **steps):
    """A plan whose one step, `big`, is done in these parts."""
    plans = {"plan": lambda request: {"steps": parts if request.step_id else [step("big")]}}
    return ScriptedModel(steps={"big": [call("split_task"), "Put together."], **steps}, replies=plans)


async def test_a_slow_branch_holds_up_only_the_join_which_runs_once_with_both_results(engine_with):
    slow = Hold("Result of slow.")
    plan = [step("quick"), step("next", "quick"), step("slow"), step("later", "slow")]
    model = ScriptedModel([*plan, step("join", "quick", "later")], steps={"slow": slow})
    run = await engine_with(model).start("Go.", mode="dag")
    await first_event(run, step_id="next", event="completed")
    assert not asked(model, "turn", "join")
    slow.release()
    await run.result()
    [joined] = asked(model, "turn", "join")
    assert "Result of quick." in joined and "Result of later." in joined


async def test_a_nested_step_that_wrote_before_it_asked_writes_once_across_a_restart(engine_with, office):
    model = nested([step("x")], **{"big/x": [call("send", text="line"), call("pay", amount=5), "Over."]})
    async with engine_with(model) as first:
        waiting = await first.run("Go.", mode="dag")
    run = engine_with(model).handle(waiting.run_id)
    await run.answer(waiting.approvals[0].approval_id)
    assert ((await run.result()).status, office.sent, office.paid) == ("achieved", ["line"], [5])


async def test_a_restart_at_an_approval_changes_nothing_of_a_checked_result(engine_with, office):
    async def told(restart):
        turns = [call("look", key="k"), call("pay", amount=5), "See 999 U.S. 113.", "See 410 U.S. 113."]

        def judge(request):
            return {"sound": "999" not in request.messages[-1].content, "corrections": "It is 410."}

        model = ScriptedModel(steps={"step": turns}, replies={"citations": judge}, answer={"cited": True})
        engine = engine_with(model)
        schema = {"type": "object", "properties": {"cited": {"type": "boolean"}}}
        waiting = await engine.run("Go.", mode="dag", output_type=schema)
        if restart:
            await engine.aclose()
            engine = engine_with(model)
        run = engine.handle(waiting.run_id)
        await run.answer(waiting.approvals[0].approval_id)
        result = await run.result()
        return result.steps, result.output, [request.purpose for request in model.requests]

    steps, output, purposes = unbroken = await told(restart=False)
    assert (steps[0].result, output, purposes.count("citations")) == ("See 410 U.S. 113.", {"cited": True}, 2)
    assert (await told(restart=True), office.paid) == (unbroken, [5, 5])


async def test_calls_and_results_stay_paired_after_an_approval_and_in_the_next_run(engine_with, office):
    model = ScriptedModel(steps={"react": [[call("look", key="k"), call("pay", amount=5)], "Paid."]})
    waiting = await engine_with(model).run("Pay.", mode="react", conversation_id="c")
    await engine_with(model).resume(waiting.run_id, approvals="grant")
    later = ScriptedModel()
    await engine_with(later).run("Is it paid?", mode="react", conversation_id="c")
    for request in [*model.requests, *later.requests]:
        assert_paired(request)
    assert [message.content for message in later.requests[0].messages[1:3]] == ["Pay.", "Paid."]
    assert office.paid == [5]


async def test_cancelling_stops_a_nested_steps_tools_and_requests(engine_with, office):
    lines, logging = itertools.count(), asyncio.Event()

    async def keep_logging(_):
        await asyncio.sleep(0.01)
        if office.sent:
            logging.set()
        return call("send", text=f"line {next(lines)}")

    model = nested([step("x")], **{"big/x": keep_logging})
    run = await engine_with(model, DAG_STEP_MAX_ITERATIONS=10_000).start("Go.", mode="dag")
    await logging.wait()
    await run.cancel()
    done = len(office.sent), len(model.requests)
    await asyncio.sleep(0.1)
    assert (len(office.sent), len(model.requests)) == done
    assert (await events_of(run))[-1].status == "cancelled"
