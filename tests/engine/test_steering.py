"""Follow-ups, cancelling, approvals and conversations."""

import asyncio
import random

import pytest

from planloom import PlanloomError, tool
from planloom.testing import ScriptedModel, call
from tests.engine.stagehands import Dribbling
from tests.helpers import Hold, asked, direct, events_of, first_event, shown, step


@pytest.mark.parametrize("purpose", ["route", "plan", "turn", "verdict", "answer"])
@pytest.mark.parametrize("elsewhere", [False, True], ids=["here", "from another engine"])
async def test_a_follow_up_in_any_phase_is_answered(engine_with, purpose, elsewhere):
    hold = Hold()
    written = {
        "route": '{"mode": "dag"}',
        "plan": '{"steps": [',
        "turn": "Found.",
        "verdict": '{"explanation": "',
        "answer": "Stale",
    }
    inner = ScriptedModel(
        answer=lambda r: "En français." if "[User follow-up]: French!" in r.messages[-1].content else "No."
    )
    model = Dribbling(inner, purpose, written[purpose], hold)
    run = await engine_with(model, DAG_MAX_REPLAN_ROUNDS=1).start("Go.")
    await hold.reached.wait()
    await (engine_with(inner).handle(run.id) if elsewhere else run).follow_up("French!")
    await first_event(run, type="follow_up")
    hold.release()
    events = await events_of(run)
    assert (events[-1].status, events[-1].answer, shown(events)) == (
        "achieved",
        "En français.",
        "En français.",
    )
    assert all("[User follow-up]: French!" in asked(model, each)[-1] for each in ("plan", "turn", "verdict"))


async def test_follow_ups_add_up_skip_what_has_not_started_and_let_the_rest_finish(engine_with):
    hold = Hold("Kept.")
    model = ScriptedModel([step("a"), step("b", "a")], replans=[[step("c", "a")]], steps={"a": hold})
    run = await engine_with(model).start("Go.", mode="dag")
    await first_event(run, name="planning", status="done")
    await run.follow_up("One.")
    await run.follow_up("Two.")
    hold.release()
    result = await run.result()
    assert [(each.id, each.status, each.error) for each in result.steps] == [
        ("a", "completed", None),
        ("b", "skipped", "user changed requirements"),
        ("c", "completed", None),
    ]
    assert "Go.\n\n[User follow-up]: One.\n\n[User follow-up]: Two." in asked(model, "plan")[1]


@pytest.mark.parametrize("mode", ["react", "direct"])
async def test_a_follow_up_reaches_the_modes_without_a_plan(engine_with, mode):
    hold, inner = Hold(), ScriptedModel(answer="New.")
    model = Dribbling(inner, "turn" if mode == "react" else "answer", "Old.", hold)
    run = await engine_with(model).start("Go.", mode=mode)
    await hold.reached.wait()
    await run.follow_up("Otherwise.")
    hold.release()
    assert (await run.result()).answer == "New."
    assert "[User follow-up]: Otherwise." in model.requests[-1].messages[-1].content


async def test_a_follow_up_to_an_interrupted_run_takes_it_up_and_reaches_the_router(engine_with):
    hold, model = Hold(), ScriptedModel()
    async with engine_with(ScriptedModel(replies={"route": hold})) as first:
        run_id = (await first.start("Go.")).id
        await hold.reached.wait()
    run = engine_with(model).handle(run_id)
    await run.follow_up("French!")
    assert (await run.result()).status == "achieved"
    assert "[User follow-up]: French!" in asked(model, "route")[0]


async def test_a_follow_up_to_an_ended_run_is_refused_not_lost(engine_with):
    engine = engine_with(ScriptedModel())
    with pytest.raises(PlanloomError, match="ended"):
        await engine.handle((await engine.run("Go.")).run_id).follow_up("Late.")


@pytest.mark.parametrize("elsewhere", [False, True], ids=["here", "from another engine"])
async def test_cancelling_stops_calls_awaits_clean_up_and_starts_no_more_writes(engine_with, elsewhere):
    written, cleaned, writing, thinking = [], [], asyncio.Event(), Hold()

    async def write(n: int) -> str:
        """Writes."""
        written.append(n)
        writing.set()
        try:
            return await asyncio.sleep(60)
        finally:
            await asyncio.sleep(0.01)
            cleaned.append(n)

    steps = {"w": [[call("write", n=n) for n in range(5)]], "t": thinking}
    model = ScriptedModel([step("first"), step("w", "first"), step("t", "first")], steps=steps)
    run = await engine_with(model, [write]).start("Go.")
    await writing.wait()
    await thinking.reached.wait()
    await (engine_with(model).handle(run.id) if elsewhere else run).cancel()
    assert (written, cleaned, thinking.cancelled) == ([0], [0], True)
    result = await run.result()
    assert (result.status, result.steps[0].result) == ("cancelled", "Result of first.")


async def test_what_was_shown_of_a_cancelled_answer_stays_marked_partial(engine_with):
    hold = Hold()
    run = await engine_with(Dribbling(ScriptedModel(), "answer", "One ", "two ", "three", hold)).start("Go.")
    await hold.reached.wait()
    await run.cancel()
    events = await events_of(engine_with(ScriptedModel()).handle(run.id))
    assert (shown(events), events[-1].answer, events[-1].partial) == ("One two three", "One two three", True)


async def test_nothing_runs_until_the_plan_is_approved_edited_or_sent_back(engine_with, office):
    model = ScriptedModel([direct("a", "look", key="planned")], replans=[[step("later")]])
    run = await engine_with(model).start("Go.", mode="dag", approve=True)
    [first] = (await run.result()).approvals
    assert (office.looked, first.plan.steps[0].id) == ([], "a")

    await run.answer(first.approval_id, False, comment="Use the archive.")
    [second] = (await run.result()).approvals
    assert "Use the archive." in asked(model, "plan")[1]
    with pytest.raises(PlanloomError, match="cycle"):
        await run.answer(second.approval_id, plan=[step("a", "a")])
    await run.answer(second.approval_id, plan=[direct("a", "look", key="edited")])

    [third] = (await run.result()).approvals
    assert (office.looked, third.round, asked(model, "turn")) == (["edited"], 2, [])
    await run.answer(third.approval_id)
    assert (await run.result()).status == "achieved"


async def test_a_plan_denied_without_a_comment_cancels_the_run(engine_with):
    run = await engine_with(ScriptedModel()).start("Go.", mode="dag", approve=True)
    await run.answer((await run.result()).approvals[0].approval_id, False)
    assert (await run.result()).status == "cancelled"


@pytest.mark.looptime
async def test_other_steps_go_on_while_a_call_waits_and_waiting_is_not_timed(engine_with, office):
    model = ScriptedModel(
        [step("p"), step("q"), step("r", "q")], steps={"p": [call("pay", amount=5), "Paid."]}
    )
    run = await engine_with(model, MAX_CONCURRENCY=1, DAG_STEP_TIMEOUT=1).start("Go.", mode="dag")
    waiting = await run.result()
    assert [each.status for each in waiting.steps] == ["paused", "completed", "completed"]
    assert (waiting.status, waiting.approvals[0].arguments, office.paid) == ("waiting", {"amount": 5}, [])
    await asyncio.sleep(1.1)
    await run.answer(waiting.approvals[0].approval_id)
    assert ([each.status for each in (await run.result()).steps], office.paid) == (["completed"] * 3, [5])


@pytest.mark.parametrize("seed", range(20))
async def test_each_of_two_waiting_calls_gets_its_own_answer(engine_with, office, seed):
    rng = random.Random(seed)

    def paying(amount):
        return [lambda _: asyncio.sleep(rng.random() / 100, call("pay", amount=amount)), "Over."]

    together = {"a": [[call("pay", amount=1), call("pay", amount=2)], "Over."]}
    model = ScriptedModel(
        [step("a"), step("b")], steps=together if seed % 2 else {"a": paying(1), "b": paying(2)}
    )
    run = await engine_with(model).start("Go.", mode="dag")
    granted, denied = rng.sample((await run.result()).approvals, 2)
    for approval, word in rng.sample([(granted, True), (denied, False)], 2):
        await run.answer(approval.approval_id, word)
    assert ((await run.result()).status, office.paid) == ("achieved", [granted.arguments["amount"]])


@pytest.mark.parametrize("arguments", [{}, {"context": "given", "max_calls": 50}])
async def test_an_approval_on_a_later_turn_outlives_the_engine(engine_with, office, arguments):
    model = ScriptedModel(steps={"step": [call("send", text="first"), call("pay", amount=5), "Over."]})
    first = engine_with(model)
    waiting = await first.run("Go.", mode="dag")
    await first.aclose()

    second = engine_with(model)
    await second.handle(waiting.run_id).answer(waiting.approvals[0].approval_id)
    await second.handle(waiting.run_id).result()
    result = await engine_with(model).resume(waiting.run_id, **arguments)
    assert (result.status, office.sent, office.paid) == ("achieved", ["first"], [5])
    assert sum(event.type == "approval" for event in await events_of(second.handle(waiting.run_id))) == 2
    for request in model.requests:
        calls = [each.id for message in request.messages for each in message.tool_calls]
        assert calls == [message.tool_call_id for message in request.messages if message.role == "tool"]


async def test_an_approval_that_cannot_be_acted_on_here_is_kept(engine_with):
    made = []
    extra = tool(lambda: made.append(1), name="extra", description="Acts.", approval=True)
    model = ScriptedModel(steps={"step": [call("extra"), "Over."]})
    waiting = await engine_with(model, [extra]).run("Go.")
    with pytest.raises(PlanloomError, match=r"recorded.*missing here: extra"):
        await engine_with(model).handle(waiting.run_id).answer(waiting.approvals[0].approval_id)
    assert ((await engine_with(model, [extra]).resume(waiting.run_id, context=1)).status, made) == (
        "achieved",
        [1],
    )


@pytest.mark.parametrize(("mode", "purpose"), [("dag", "plan"), ("react", "turn"), ("direct", "answer")])
async def test_a_conversation_is_stored_and_comes_before_the_goal(engine_with, mode, purpose):
    await engine_with(ScriptedModel(answer="Vienna.")).run("Capital of Austria?", conversation_id="c")
    await engine_with(ScriptedModel(answer="Unrelated.")).run("Other.", conversation_id="d")
    model = ScriptedModel()
    await engine_with(model).run("And its river?", mode=mode, conversation_id="c")
    prompt = asked(model, purpose)[0]
    assert prompt.index("Capital of Austria?") < prompt.index("Vienna.") < prompt.index("And its river?")
    assert "Unrelated." not in prompt


async def test_another_engine_finds_a_run_as_soon_as_its_id_is_known(engine_with):
    here, there = engine_with(ScriptedModel()), engine_with(ScriptedModel())
    for _ in range(5):
        run = await here.start("Go.")
        assert (await there.log.summary(run.id)).goal == "Go."
