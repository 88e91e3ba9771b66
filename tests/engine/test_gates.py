"""What the user says at a gate, or instead of answering it, counts; and nothing happens twice."""

import asyncio
import gc
import threading

import pytest
from pydantic import BaseModel

from planloom import Engine, ToolContext, tool
from planloom.agent.middleware import side_effects
from planloom.api.plan_file import dump_plan, parse_plan
from planloom.core import events
from planloom.errors import RunConflict, UsageError
from planloom.modes import state_from
from planloom.runtime import driver
from planloom.testing import ScriptedModel, call
from tests.helpers import Hold, asked, direct, first_event, step


class Receipt(BaseModel):
    total: int


def paying(**fields):
    return ScriptedModel(steps={id_: [call("pay", amount=5), "Over."] for id_ in ("step", "react")}, **fields)


@pytest.fixture
def whoami():
    @tool(approval=True)
    async def pay(amount: int, run: ToolContext) -> str:
        """Pays."""
        seen.append((run.context, run.workspace))
        return "paid"

    seen = []
    return [pay], seen


async def test_an_engine_keeps_a_waiting_runs_context_and_type_until_it_is_over(whoami):
    tools, seen = whoami
    async with Engine(tools, model=paying(answer={"total": 5})) as engine:
        waiting = await engine.run("Go.", context="ada", output_type=Receipt)
        gc.collect()
        await engine.handle(waiting.run_id).answer(waiting.approvals[0].approval_id)
        assert (await engine.handle(waiting.run_id).result()).output == Receipt(total=5)
        assert (seen[0][0], engine.contexts._kept) == ("ada", {})


async def test_a_run_never_goes_on_without_its_context(whoami):
    (tools, seen), model = whoami, paying(answer={"total": 5})
    async with Engine(tools, model=model) as first:
        waiting = await first.run("Go.", context="ada", output_type=Receipt)
    id_ = waiting.approvals[0].approval_id
    for context_for in None, lambda owner: None, lambda owner: {}[owner]:
        async with Engine(tools, model=model, context_for=context_for) as engine:
            run = engine.handle(waiting.run_id)
            for attempt in run.answer(id_), run.follow_up("More."), run.resume(approvals="grant"):
                with pytest.raises(UsageError, match="context_for"):
                    await attempt
            assert (await run.result()).approvals == waiting.approvals
    async with Engine(
        tools, model=model, context_for=lambda owner: asyncio.sleep(0, f"for {owner}")
    ) as engine:
        await (run := engine.handle(waiting.run_id)).answer(id_)
        assert ((await run.result()).output, seen[0][0]) == (Receipt(total=5), "for None")


async def test_a_run_stays_in_its_workspace(whoami, tmp_path):
    (tools, seen), ada, bob = whoami, tmp_path / "ada", tmp_path / "bob"
    ada.mkdir(), bob.mkdir()
    async with Engine(tools, model=paying(), workspace=ada) as first:
        waiting = await first.run("Go.")
    async with Engine(tools, model=paying(), workspace=bob) as second:
        await second.resume(waiting.run_id, approvals="grant")
    assert seen == [(None, ada)]


async def test_resuming_a_finished_run_refuses_a_plan(engine_with):
    engine = engine_with(ScriptedModel())
    with pytest.raises(TypeError, match="Unknown argument 'plan'"):
        await engine.resume((await engine.run("Go.")).run_id, plan=[step("a")])


async def test_a_comment_on_a_granted_call_follows_its_result(engine_with):
    run = await engine_with(model := paying()).start("Go.", mode="react")
    [request] = (await run.result()).approvals
    with pytest.raises(UsageError, match="Only a plan or a document"):
        await run.answer(request.approval_id, plan=[step("a")])
    await run.answer(request.approval_id, comment="Just once.")
    await run.result()
    before, after = asked(model, "turn")
    assert after.startswith(before)
    assert after.endswith("paid\n[The user says: Just once.]")


async def test_comments_on_a_granted_plan_and_a_direct_call_reach_the_later_prompts(engine_with):
    model = ScriptedModel([direct("a", "pay", amount=5), step("b", "a")])
    run = await engine_with(model).start("Go.", approve=True)
    for comment in "In French.", "Keep the receipt.":
        await run.answer((await run.result()).approvals[0].approval_id, comment=comment)
    assert (await run.result()).steps[0].result == "paid"
    for purpose in "turn", "verdict", "answer":
        assert all(comment in asked(model, purpose)[0] for comment in ("In French.", "Keep the receipt."))


@pytest.mark.parametrize("elsewhere", [False, True])
async def test_the_second_of_two_answers_gets_a_conflict(engine_with, office, elsewhere):
    run = await engine_with(paying()).start("Go.")
    id_ = (await run.result()).approvals[0].approval_id
    other = engine_with(paying()).handle(run.id) if elsewhere else run
    allowed, denied = await asyncio.gather(run.answer(id_), other.answer(id_, False), return_exceptions=True)
    await run.result()
    assert {type(allowed), type(denied)} == {type(None), RunConflict}
    assert office.paid == ([] if allowed else [5])


async def test_a_follow_up_is_read_before_the_next_side_effect(engine_with, office):
    hold = Hold([call("send", text=str(n)) for n in range(3)])

    def turn(request):
        return "Stopped." if "Stop" in request.messages[-1].content else hold

    run = await engine_with(ScriptedModel(steps={"react": turn})).start("Go.", mode="react")
    await hold.reached.wait()
    await run.follow_up("Stop, write nothing more")
    hold.release()
    assert ((await run.result()).answer, office.sent) == ("Stopped.", [])


@pytest.mark.parametrize(
    ("planned", "status"), [(step("step"), "completed"), (direct("step", "pay", amount=5), "skipped")]
)
async def test_a_follow_up_withdraws_a_waiting_call(engine_with, office, planned, status):
    run = await engine_with(paying(plan=[planned], replans=[[step("next")]])).start("Go.")
    [request] = (await run.result()).approvals
    await run.follow_up("Do not pay.")
    result = await run.result()
    assert (result.status, result.steps[0].status, office.paid) == ("achieved", status, [])
    assert (await first_event(run, approval_id=request.approval_id, status="denied")).withdrawn


async def test_the_planner_sees_the_users_edits(engine_with):
    run = await engine_with(model := ScriptedModel()).start("Go.", approve=True)
    id_ = (await run.result()).approvals[0].approval_id
    await run.answer(id_, False, comment="Shorter.", plan=[step("mine", task="By train.")])
    id_ = (await run.result()).approvals[0].approval_id
    assert "By train." in asked(model, "plan")[1]
    await run.answer(id_, plan=[direct("a", "pay", amount=5), step("b", "a", task="Only Graz.")])
    await run.result()
    await run.follow_up("In French.")
    await run.result()
    assert "Only Graz." in asked(model, "plan")[2]


@pytest.mark.parametrize("patience", [30, 0], ids=["during the cancel", "on resuming"])
async def test_a_plain_tools_result_is_awaited_and_recorded(engine_with, monkeypatch, patience):
    monkeypatch.setattr(side_effects, "FINISH_SECONDS", patience)
    monkeypatch.setattr(driver, "CLEAN_UP_SECONDS", 0.05)
    begun, free, made = threading.Event(), threading.Event(), []

    def slow() -> str:
        """Takes its time."""
        begun.set()
        made.append(free.wait(20))
        return "receipt 7"

    model = ScriptedModel([direct("a", "slow")])
    run = await engine_with(model, [slow]).start("Go.")
    await asyncio.to_thread(begun.wait)
    cancelling = asyncio.create_task(run.cancel())
    await asyncio.wait([cancelling], timeout=0.2 if patience else None)
    assert cancelling.done() != bool(patience)
    free.set()
    await cancelling
    assert sum(step.journal[-1].type == "tool_result" for step in (await run.state()).steps) == bool(patience)
    result = await engine_with(model, [slow]).resume(run.id, in_doubt="rerun")
    assert (result.steps[0].result, made) == ("receipt 7", [True])


@pytest.fixture
def charge():
    async def charge(amount: int, run: ToolContext) -> str:
        """Charges a card."""
        charge.keys.append(run.idempotency_key)
        charge.begun.set()
        return await asyncio.sleep(60 if len(charge.keys) == 1 else 0, "charged")

    charge.keys, charge.begun = [], asyncio.Event()
    return charge


@pytest.mark.parametrize(("decision", "times"), [("rerun", 2), ("done", 1)])
async def test_a_call_in_doubt_is_put_to_the_user_in_a_later_turn(engine_with, charge, decision, times):
    engine = engine_with(ScriptedModel(steps={"step": [call("charge", amount=5), "Over."]}), [charge])
    run = await engine.start("Pay.", conversation_id="c")
    await charge.begun.wait()
    await run.cancel()
    await engine.run("What happened?", mode="direct", conversation_id="c")
    again = await engine.run("Try again.", conversation_id="c", approvals="grant")
    assert ([each.kind for each in again.approvals], len(charge.keys)) == (["in_doubt"], 1)
    assert (await engine.resume(again.run_id, in_doubt=decision)).status == "achieved"
    assert charge.keys == charge.keys[:1] * times
    assert (await engine.run("Once more.", conversation_id="c")).status == "achieved"


async def test_an_agent_takes_over_from_a_step_that_needs_a_lost_output(engine_with, office, charge):
    model = ScriptedModel([direct("a", "charge", amount=5), direct("b", "send", "a", text="${a}")])
    run = await (engine := engine_with(model, [charge])).start("Pay.")
    await charge.begun.wait()
    await run.cancel()
    result = await engine.resume(run.id, in_doubt="done")
    assert (office.sent, len(charge.keys), result.steps[1].result) == ([], 1, "Result of b.")
    assert "Its output was lost" in asked(model, "turn", "b")[0]


@pytest.mark.parametrize(
    ("needs", "exported"), [("draft", ["draft", "alice"]), ("bob", ["draft", "bob", "alice"])]
)
async def test_an_export_leaves_out_superseded_side_effects(engine_with, needs, exported):
    first = [
        step("draft"),
        direct("bob", "send", "draft", text="Bob"),
        direct("wait", "pay", "bob", amount=1),
    ]
    model = ScriptedModel(first, replans=[[direct("alice", "send", needs, text="Alice")]])
    run = await engine_with(model).start("Mail Bob.")
    await run.result()
    await run.follow_up("Not Bob, Alice")
    await run.result()
    assert [each.id for each in (await run.plan()).steps] == exported


async def test_an_export_keeps_a_documents_prose(engine_with):
    engine = engine_with(ScriptedModel(steps={"plan": "# Trip\n\nNever fly.\n\n- [ ] Book it\n"}))
    done = await engine.run("Go.", mode="plan", approvals="grant")
    plan = parse_plan(dump_plan(await engine.handle(done.run_id).plan()))
    assert plan.documents == {"plan": "# Trip\n\nNever fly."}
    again = await (engine := engine_with(model := ScriptedModel())).run("Go.", plan=plan)
    assert "Never fly." in asked(model, "turn")[0]
    assert (await engine.handle(again.run_id).plan()).documents == plan.documents


def test_a_run_that_was_cancelled_just_as_it_was_resumed_can_be_resumed_again():
    started = events.RunStarted(goal="Go.", mode="dag")
    assert state_from(
        [started, events.CancelRequested(), events.RunResumed(), events.Done(status="cancelled")]
    ).lifecycle.resumable


async def test_an_edit_that_races_with_a_follow_up_reaches_the_planner_or_is_refused(engine_with):
    run = await engine_with(model := ScriptedModel()).start("Go.", approve=True)
    id_ = (await run.result()).approvals[0].approval_id
    editing = run.answer(id_, plan=[step("mine", task="By train.")])
    _, refused = await asyncio.gather(run.follow_up("In French."), editing, return_exceptions=True)
    await run.result()
    assert isinstance(refused, RunConflict) != ("By train." in asked(model, "plan")[-1])
