"""Plans and arguments that are too large, and a log with a gap."""

import itertools

import pytest

from planloom import Engine
from planloom.api import plan_file, plan_text
from planloom.errors import InvalidPlan, StoreError, UsageError
from planloom.models import ModelError
from planloom.testing import FunctionModel, ScriptedModel
from tests.store.support import sql

STEPS = [{"id": "a", "task": "One."}, {"id": "b", "task": "Two.", "dependencies": ["a"]}]


@pytest.mark.parametrize(
    "layout",
    [
        lambda n: "steps:\n" + "  - task: |\n      - a\n      - b\n" * n + "description: |\n  - c\n",
        lambda n: "- task: t\n  dependencies:\n  - a\n" * n,
        lambda n: "Steps: [" + "{task: t}, " * n + "]",
        lambda n: '{"steps": [' + '{"task": "t"}, ' * n + "]}",
    ],
)
def test_steps_are_counted_before_yaml_is_built(monkeypatch, layout):
    monkeypatch.setattr(plan_text, "LARGE", 0)
    monkeypatch.setattr(plan_text, "MAX_STEPS", 6)
    assert len(plan_file.parse_plan(layout(6)).steps) == 6
    monkeypatch.setattr(plan_text, "Loader", None)
    with pytest.raises(InvalidPlan, match="at most 100,000 steps"):
        plan_file.parse_plan(layout(7))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"steps": [\n{"task": "t', "Line 2 is not valid JSON"),
        ('[{"id": 1, "id": 2}]', "`id` is given twice"),
    ],
)
def test_large_faulty_json_is_not_tried_as_yaml(monkeypatch, text, words):
    monkeypatch.setattr(plan_text, "LARGE_JSON", 0)
    monkeypatch.setattr(plan_text, "Loader", None)
    with pytest.raises(InvalidPlan, match=words):
        plan_file.parse_plan(text)


async def test_arguments_that_would_grow_without_end_are_refused(monkeypatch):
    monkeypatch.setattr("planloom.api.arguments.MAX_HISTORY_TURNS", 10)
    async with Engine([], model=ScriptedModel()) as engine:
        with pytest.raises(UsageError, match="over 10 turns"):
            await engine.run("Go.", history=itertools.repeat(("user", "Hi.")))
        with pytest.raises(InvalidPlan, match="parameters would add over"):
            await engine.run("Go.", plan=[{"task": "${a}" * 3000}], parameters={"a": "x" * 100_000})


async def test_no_step_of_a_failed_run_is_running():
    def refuse(request):
        raise ModelError("auth", "The key was refused.")

    async with Engine([], model=FunctionModel(refuse)) as engine:
        result = await engine.run("Go.", plan=STEPS)
    assert (result.status, [step.status for step in result.steps]) == ("failed", ["stopped", "pending"])


@pytest.mark.parametrize(
    ("gap", "words"),
    [
        ("seq BETWEEN 3 AND 9", "events 3 to 9 are"),
        ("seq = 1", "event 1 is"),
        ("type = 'done'", r"event \d+ is"),
    ],
)
async def test_a_log_with_a_gap_is_named_as_damaged(gap, words):
    async with Engine([], model=ScriptedModel()) as engine:
        run = engine.handle((await engine.run("Go.", plan=STEPS)).run_id)
        await sql(engine.log, f"DELETE FROM events WHERE {gap}")
        with pytest.raises(StoreError, match=f"damaged: {words} missing"):
            await run.result()
        with pytest.raises(StoreError, match="damaged"):
            [event async for event in run.events()]
        await engine.log.delete(run.id)


async def test_the_items_of_a_fan_out_share_one_condensed_result():
    plan = [
        {"id": "list", "task": "List."},
        {"id": "first", "task": "Read ${item}.", "for_each": "list"},
        {"id": "second", "task": "Compare ${item}.", "for_each": "list", "dependencies": ["first"]},
    ]
    model = ScriptedModel(steps={"list": list(map(str, [list(range(12))])), "first": "word " * 200})
    async with Engine([], model=model, settings={"DAG_DEPENDENCY_CHARS": 5000}) as engine:
        assert (await engine.run("Go.", plan=plan)).status == "achieved"
    assert [request.purpose for request in model.requests].count("reduction") == 1
    seconds = [request for request in model.requests if (request.step_id or "").startswith("second[")]
    assert ["A summary." in request.messages[1].content for request in seconds] == [True] * 12
