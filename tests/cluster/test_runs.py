"""All that a run can do, on two workers."""

import asyncio
import json

import pytest
from pydantic import BaseModel

from planloom import Engine
from planloom.errors import RunConflict, UsageError
from planloom.testing import call
from tests.cluster.rig import TOOLS, steps
from tests.helpers import first_event, until
from tests.model_server import Refusal

CRITERIA = [{"id": "AC-1", "met": True, "evidence": "It was sent."}]


@pytest.fixture(scope="module", autouse=True)
def workers(rig):
    return [rig.worker(PLANLOOM_WORKER_STEPS="3") for _ in range(2)]


@pytest.fixture
async def elsewhere(rig):
    """Handles from a second server."""
    async with rig.engine() as engine:
        yield lambda run: engine.handle(run.id)


@pytest.mark.parametrize("mode", ["auto", "dag", "react", "direct", "plan", "spec", "team"])
async def test_every_mode(rig, engine, mode):
    sending = [call("send", key="it"), "Done."]
    script = {
        **dict.fromkeys(["a", "react", "Send it.", "Send it. (AC-1)"], sending),
        "plan": "# Plan\n\n- [ ] Send it.",
        "requirements": "# Requirements\n\n- AC-1: It is sent.",
        "design": "# Design\n\nOne message.",
        "tasks": "# Tasks\n\n- [ ] Send it. (AC-1)",
    }
    rig.script(steps("a", "b", b=["a"]), steps=script, verdict={"criteria": CRITERIA})
    events = [event async for event in engine.stream("Send it.", mode=mode, approvals="grant")]
    done = events[-1]
    assert (done.status, done.answer[:5]) == ("achieved", "Done."), done.error
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    assert done.answer == "".join(event.content for event in events if event.type == "answer")
    assert done.usage.calls == len(rig.models.requests)
    assert rig.did(done.run_id) == ({} if mode == "direct" else {"send:it": 1})
    if mode in ("plan", "spec"):
        assert any("- [x] Send it." in (rig.cluster.workspace / path).read_text() for path in done.files)


async def test_the_steps_of_a_wide_run_spread_over_the_workers(rig, engine, workers):
    rig.script(steps(*"abcde"), steps=dict.fromkeys("abcde", (call("watch"), "Seen.")))
    run = await engine.start("Watch.", mode="dag")
    await rig.doing(run, "watch:began", 5)
    assert {pid for _, pid in rig.ledger(run.id)} == {worker.process.pid for worker in workers}
    summary = await engine.log.summary(run.id)
    assert summary.status == "running"
    with pytest.raises(RunConflict, match="still running"):
        await run.resume()
    rig.let_go(run)
    assert (await run.result()).status == "achieved"


async def test_a_fan_out_gathers_its_items(rig, engine):
    items = [f"item{number}" for number in range(20)]
    each = {"id": "each", "task": "Look ${item} up.", "dependencies": ["list"], "for_each": "list"}
    each |= {"tool_hint": "look", "tool_arguments": json.dumps({"key": "${item}"})}
    rig.script([*steps("list"), each], steps={"list": json.dumps(items)})
    result = await engine.run("Look them up.", mode="dag")
    gathered = next(step.result for step in result.steps if step.id == "each")
    assert rig.did(result.run_id) == {f"look:{item}": 1 for item in items}
    assert all(f"Found {item}." in gathered for item in items)


async def test_a_second_round_keeps_the_first_ones_work(rig, engine):
    rig.script(steps("a"), replans=[steps("b", b=["a"])], steps={"a": [call("send", key="a"), "Sent a."]})
    result = await engine.run("Send.", mode="dag")
    assert (result.status, [step.round for step in result.steps]) == ("achieved", [1, 2])
    assert rig.did(result.run_id) == {"send:a": 1}


async def test_teammates_on_different_workers_add_tasks_and_write(rig, engine):
    lead = [
        call("add_task", id="c", task="Do c.", blocked_by=["a"]),
        call("broadcast", content="Mind the gap."),
    ]
    rig.script(steps("a", "b"), steps={"a": [lead, "Added."]})
    result = await engine.run("Work together.", mode="team", approvals="grant")
    assert {step.id: step.status for step in result.steps} == dict.fromkeys("abc", "completed")
    assert any(event.type == "team_message" for event in await engine.log.read(result.run_id))


async def test_a_run_that_waits_holds_no_worker_and_any_server_answers_it(rig, engine, elsewhere):
    rig.script(steps("a"), steps={"a": [call("pay"), "Paid."]})
    run = await engine.start("Pay.", mode="dag", approve=True)
    for kind in ("plan", "tool"):
        waiting = await run.result()
        assert (waiting.status, waiting.approvals[0].kind, rig.did(run.id)) == ("waiting", kind, {})
        await until(lambda: rig.open_workflows() == 0)
        assert rig.cluster.query("SELECT * FROM claims") == []
        await elsewhere(run).answer(waiting.approvals[0].approval_id)
    assert (await run.result()).status == "achieved"
    assert (rig.did(run.id), rig.asked("plan"), rig.asked("turn")) == ({"pay": 1}, 1, 2)


async def test_an_approval_is_taken_while_other_steps_carry_on(rig, engine, elsewhere):
    rig.script(steps("a", "b"), steps={"a": [call("pay"), "Paid."], "b": [call("watch"), "Seen."]})
    run = await engine.start("Pay.", mode="dag")
    await elsewhere(run).answer((await first_event(run, type="approval")).approval_id)
    await first_event(run, step_id="a", status="completed")
    rig.let_go(run)
    assert (await run.result()).status == "achieved"


async def test_a_follow_up_from_another_server(rig, engine, elsewhere):
    rig.script(steps("a", "b", b=["a"]), replans=[steps("c")], steps={"a": [call("watch"), "Seen."]})
    run = await engine.start("Watch.", mode="dag")
    await rig.doing(run, "watch:began")
    await elsewhere(run).follow_up("Do c instead.")
    await first_event(run, step_id="b", status="skipped")
    rig.let_go(run)
    result = await run.result()
    assert [(step.id, step.status) for step in result.steps] == [
        ("a", "completed"),
        ("b", "skipped"),
        ("c", "completed"),
    ]


async def test_a_cancel_stops_every_workers_calls_and_the_run_can_be_resumed(rig, engine, elsewhere):
    never = asyncio.Event()
    script = dict.fromkeys("abcd", (call("watch"), "Seen.")) | {"e": lambda request: never.wait()}
    rig.script(steps(*"abcde"), steps=script)
    run = await engine.start("Watch.", mode="dag")
    await rig.doing(run, "watch:began", 4)
    await until(lambda: rig.asked("turn") == 5)
    await elsewhere(run).cancel()
    assert (await run.result()).status == "cancelled"
    await rig.doing(run, "watch:stopped", 4)
    await until(lambda: rig.models.open_requests == 0)

    rig.script(steps(*"abcde"), steps=script | {"e": "Thought."})
    rig.let_go(run)
    await elsewhere(run).resume()
    assert (await run.result()).status == "achieved"
    assert (rig.asked("plan"), rig.asked("turn")) == (0, 5)


async def test_a_run_that_failed_on_its_key_can_be_resumed(rig, engine):
    rig.script(steps("a"), steps={"a": Refusal(401)})
    failed = await engine.run("Think.", mode="dag")
    assert (failed.status, "LLM_API_KEY" in failed.error) == ("failed", True)
    rig.script()
    assert (await engine.resume(failed.run_id)).status == "achieved"


async def test_the_budget_of_model_calls_holds_across_workers(rig, engine):
    """No reply comes until every step is at work, so only reservations can hold the fifth call back."""
    all_at_work = []

    async def think(request):
        await until(lambda: all_at_work)
        return "Thought."

    rig.script(replies={"turn": think})
    run = await engine.start("Think.", plan={"steps": steps(*"abcde")}, max_calls=4)
    await until(lambda: rig.asked("turn") >= 4 and len(rig.cluster.query("SELECT 1 FROM claims")) == 6)
    await asyncio.sleep(0.5)
    all_at_work.append(True)
    result = await run.result()
    assert (result.status, "max_calls" in result.error) == ("not_achieved", True)
    assert len(rig.models.requests) == result.usage.calls == 4
    assert rig.cluster.query("SELECT * FROM reservations") == []
    assert (await engine.resume(run.id, max_calls=7)).status == "achieved"
    assert len(rig.models.requests) == 7


async def test_the_budget_of_tool_calls_holds_across_workers(rig, engine):
    async def together(request):
        await until(lambda: rig.asked("turn") >= 5)
        return [call("look", key=f"{request.step_id}{number}") for number in range(4)]

    rig.script(steps(*"abcde"), steps=dict.fromkeys("abcde", (together, "Found.")))
    result = await engine.run("Look.", mode="dag", max_tool_calls=6)
    assert (result.status, "max_tool_calls" in result.error) == ("not_achieved", True)
    assert rig.did(result.run_id).total() == 6


async def test_the_time_limit_stops_a_step_on_another_worker(rig, engine):
    rig.script(steps("a"), steps={"a": [call("watch"), "Seen."]})
    result = await engine.run("Watch.", mode="dag", max_seconds=2)
    assert (result.status, "max_seconds" in result.error) == ("not_achieved", True)
    await until(lambda: rig.did(result.run_id)["watch:began"] == rig.did(result.run_id)["watch:stopped"])


async def test_a_conversation_and_a_typed_answer(rig, engine):
    class Count(BaseModel):
        count: int

    rig.script(answer="There are seven.")
    await engine.run("How many?", mode="direct", conversation_id="c")
    rig.script(answer={"count": 7})
    result = await engine.run("As a number.", mode="direct", conversation_id="c", output_type=Count)
    assert result.output == Count(count=7)
    assert "There are seven." in [message.content for message in rig.models.requests[0].messages]


async def test_a_context_cannot_reach_the_workers(engine):
    with pytest.raises(UsageError, match="`context=` stays in this process"):
        await engine.run("Think.", context=object())


async def test_temporal_is_told_ids_only(rig, engine):
    rig.script(steps("confidential"))
    result = await engine.run("A confidential goal.", mode="dag")
    temporal, query = rig.cluster.temporal, f"WorkflowId STARTS_WITH '{result.run_id}'"
    await until(
        lambda: len(json.loads(temporal.command("workflow", "list", "-q", query, "-o", "json").stdout)) > 1
    )
    for listed in json.loads(temporal.command("workflow", "list", "-q", query, "-o", "json").stdout):
        id_ = listed["execution"]["workflowId"]
        history = temporal.command("workflow", "show", "-w", id_, "--detailed").stdout
        assert f"input[0].run_id: {result.run_id}" in history
        assert "confidential" not in id_ + history


async def test_the_command_line_runs_and_steers_on_the_cluster(rig, engine, workers):
    rig.script(steps("a"), steps={"a": [call("pay"), "Paid."]})
    waiting = await rig.command("run", "Pay.", "--mode", "dag", "--tools", TOOLS, "--json")
    assert waiting.returncode == 4, waiting.stderr
    run_id = json.loads(waiting.stdout.splitlines()[0])["run_id"]
    resumed = await rig.command("resume", run_id, "--yes")
    assert (resumed.returncode, resumed.stdout.strip()) == (0, "Done."), resumed.stderr
    [(what, pid)] = rig.ledger(run_id)
    assert what == "pay" and pid in {worker.process.pid for worker in workers}


async def test_a_server_with_the_memory_on_gives_it_to_the_workers(rig, tmp_path):
    rig.script()
    (tmp_path / "memory.md").write_text("- Likes tea.\n")
    settings = rig.cluster.settings | {"PLANLOOM_HOME": tmp_path}
    async with Engine(workspace=rig.cluster.workspace, settings=settings, memory=True) as engine:
        result = await engine.run("Think.", mode="react")
    assert result.status == "achieved", result.error
    [request] = rig.models.requests
    assert "Likes tea." in str(request) and "'remember'" not in str(request)


async def test_a_workflow_runs_on_the_workers_and_is_reused_there(rig, engine):
    def review(request):
        return "good" if "pass 2" in request.messages[1].content else "Again."

    turns = {"Sort.": "mail", "Draft.": [call("send", key="it"), "Drafted."], "Review.": review}
    rig.script(steps=turns)
    sort = {"id": "sort", "task": "Sort.", "output_schema": {"enum": ["mail", "call"]}}
    plan = [
        sort,
        {"id": "call", "task": "Call.", "needs": "sort", "when": {"sort": "call"}},
        {"id": "draft", "task": "Draft.", "needs": "sort", "when": {"sort": "mail"}, "tools": ["send"]},
        {"id": "review", "task": "Review.", "needs": "draft", "repeat": "draft", "until": {"review": "good"}},
    ]
    first_run = await engine.run("Go.", plan={"steps": plan, "output": "draft"})
    assert (first_run.answer, rig.did(first_run.run_id)) == ("Drafted.", {"send:it": 2}), first_run.error
    assert [step.status for step in first_run.steps] == ["completed", "skipped", "completed", "completed"]
    again = await engine.run("Go.", reuse=first_run.run_id)
    assert (again.status, again.answer, again.usage.calls, rig.did(again.run_id)) == (
        "achieved",
        "Drafted.",
        0,
        {},
    )
    assert len(await engine.handle(again.run_id).requests()) == first_run.usage.calls
