"""Plans as they stream, come back and are made again."""

import json
from pathlib import Path

import pytest

from planloom import Engine
from planloom.models.protocol import ModelError
from planloom.testing import ScriptedModel, call
from tests.engine.stagehands import Dribbling
from tests.helpers import Hold, asked, direct, events_of, first_event, step

CYCLE = [step("x", "y"), step("y", "x")]


def opening(*steps):
    return json.dumps({"steps": steps})[:-2] + ", "


async def test_only_read_only_work_starts_while_the_plan_is_written(engine_with, office):
    hold = Hold()
    first = opening(direct("read", "look", key="k"), direct("write", "send", text="t"), step("think"))
    model = Dribbling(ScriptedModel(), "plan", first, hold, json.dumps(step("last")) + "]}")
    run = await engine_with(model).start("Go.", mode="dag")
    await first_event(run, step_id="read", event="completed")
    await first_event(run, step_id="think", event="completed")
    assert (office.looked, office.sent) == (["k"], [])

    hold.release()
    assert (await run.result()).status == "achieved"
    assert (office.looked, office.sent) == (["k"], ["t"])
    assert [request.step_id for request in model.requests if request.purpose == "turn"] == ["think", "last"]


async def test_a_rejected_plans_early_work_is_cancelled(engine_with, office):
    hold, slow = Hold(), Hold()
    first = opening(step("early"), direct("write", "send", text="t"))
    inner = ScriptedModel([step("good")], steps={"early": slow})
    model = Dribbling(inner, "plan", first, hold, json.dumps(CYCLE)[1:] + "}")
    run = await engine_with(model).start("Go.", mode="dag")
    await slow.reached.wait()
    hold.release()
    result = await run.result()
    assert (result.status, [each.id for each in result.steps]) == ("achieved", ["good"])
    assert slow.cancelled
    assert office.sent == []
    assert "'x' needs 'y' needs 'x'" in asked(model, "plan")[1]


async def test_a_plan_that_drops_keeps_the_steps_that_it_had_begun(engine_with, office):
    steps, hold = [direct("read", "look", key="k"), step("last", "read")], Hold()
    model = Dribbling(ScriptedModel(steps), "plan", opening(steps[0]), hold, ModelError("transient", "Lost."))
    run = await engine_with(model, LLM_MAX_RETRIES=1).start("Go.", mode="dag")
    await first_event(run, step_id="read", event="completed")
    hold.release()
    assert (await run.result()).status == "achieved"
    assert office.looked == ["k"]


@pytest.mark.parametrize(
    ("plan", "reason"), [(CYCLE, "form a cycle"), ([step("a")] * 2, "the id 'a'"), ([], "has no steps")]
)
async def test_an_invalid_plan_goes_back_once_and_then_fails_the_run(engine_with, plan, reason):
    model = ScriptedModel(plan)
    result = await engine_with(model).run("Go.", mode="dag")
    assert result.status == "failed"
    assert reason in result.error
    assert [reason in prompt for prompt in asked(model, "plan")] == [False, True]


async def test_an_unknown_dependency_is_dropped_with_a_warning(engine_with):
    run = await engine_with(ScriptedModel([step("a", "ghost")])).start("Go.", mode="dag")
    assert "'ghost'" in (await first_event(run, type="notice")).message
    assert (await run.result()).status == "achieved"


async def test_a_long_plan_runs(engine_with):
    result = await engine_with(ScriptedModel([step(f"s{n}") for n in range(12)])).run("Go.", mode="dag")
    assert [each.status for each in result.steps] == ["completed"] * 12


async def test_the_planner_is_given_the_time_and_the_tools(engine_with):
    model = ScriptedModel()
    await engine_with(model).run("Go.", mode="dag")
    [prompt] = asked(model, "plan")
    assert "look {key: string}: Looks a record up." in prompt
    assert "} (has side effects): Sends" in prompt
    assert "Today: " in prompt
    assert all(wish in prompt for wish in ("writing is slow", "in the goal's language", "trivially related"))


async def test_a_new_plan_hears_why_and_keeps_finished_work(engine_with, office):
    model = ScriptedModel(
        [step("long"), step("mail")],
        replans=[[step("mail", "long")]],
        steps={
            "long": "x" * 500 + "BEYOND" + "x" * 500,
            "mail": lambda r: (
                "Mailed." if r.round == 2 or r.messages[-1].role == "tool" else call("send", text="hi")
            ),
        },
        verdict=lambda r: {"explanation": "The sum is missing.", "achieved": r.round == 2, "confidence": 0.2},
    )
    run = await engine_with(model).start("Go.", mode="dag")
    result = await run.result()
    assert [(each.id, each.round) for each in result.steps] == [("long", 1), ("mail", 1), ("mail", 2)]
    again = asked(model, "plan")[1]
    assert all(
        part in again for part in ("The sum is missing.", "x" * 375 + "\n[Cut:", "taken already", "send")
    )
    assert "with new ids" in again
    assert "BEYOND" not in again
    assert "BEYOND" in asked(model, "turn", "mail")[-1]
    assert (len(asked(model, "turn", "long")), office.sent) == (1, ["hi"])
    assert (await first_event(run, name="replanning")).reasoning == "The sum is missing."


async def test_events_are_numbered_and_come_in_the_documented_order(engine_with):
    run = await engine_with(ScriptedModel([direct("a", "look", key="k")])).start("Go.", mode="dag")
    events = await events_of(run)
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    assert (events[0].type, events[-1].type) == ("run_started", "done")
    assert [event.event for event in events if event.type == "step_progress"] == [
        "started",
        "iteration",
        "completed",
    ]
    starts = [event.name for event in events if event.type == "phase" and event.status == "start"]
    assert starts == ["planning", "executing", "analyzing", "answering"]


async def test_the_planner_is_given_the_skills():
    skill = Path(".agents/skills/torts/SKILL.md")
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: torts\ndescription: How to weigh negligence.\n---\nThe body.")
    model = ScriptedModel()
    async with Engine(model=model) as engine:
        await engine.run("Go.", mode="dag", allow_tools=["read_skill"])
    [prompt] = asked(model, "plan")
    assert "torts: How to weigh negligence." in prompt and "The body." not in prompt
