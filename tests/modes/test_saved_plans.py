from pathlib import Path

import pytest

from planloom import Plan, Step
from planloom.api.plan_file import dump_plan
from planloom.errors import InvalidPlan, UsageError
from planloom.testing import ScriptedModel, call
from tests.helpers import asked
from tests.modes.support import answer, statuses
from tests.tools.support import write

SAVED = """
goal: Report on ${city}
parameters:
  city: Lyon
steps:
  - id: read
    task: Read the file on ${city}
    tool_hint: read_file
    tool_arguments: {path: "${city}.txt"}
  - id: double
    task: Double it
    dependencies: [read]
    tool_hint: python
    tool_arguments: {code: "int(inputs['read']) * int(inputs['factor'])"}
"""


def results(result):
    return [step.result for step in result.steps]


async def test_a_file_runs_with_its_parameters_and_no_planner_call_and_exports_as_it_was(make_engine):
    write(Path(), {"plan.yaml": SAVED, "Lyon.txt": "5", 'Gr"az.txt': "3"})
    model = ScriptedModel()
    engine = make_engine(model)
    first = await engine.run("Report on ${city}", plan="plan.yaml", parameters={"factor": 2})
    assert results(first) == ["5", "10"]
    assert [request.purpose for request in model.requests] == ["verdict", "answer"]
    assert "Goal: Report on Lyon" in asked(model, "verdict")[0]
    exported = await engine.handle(first.run_id).plan()
    assert exported.goal == "Report on ${city}"
    second = await engine.run(exported.goal, plan=exported, parameters={"city": 'Gr"az'})
    assert (second.steps[0].task, results(second)) == ('Read the file on Gr"az', ["3", "6"])


async def test_a_planned_run_is_exported_edited_and_run_again(make_engine):
    write(Path(), {"a.txt": "from a", "b.txt": "from b"})
    read = {"id": "s", "task": "Read", "tool_hint": "read_file", "tool_arguments": {"path": "a.txt"}}
    wrong = {"id": "w", "task": "Read it in ${HOME}", "tool_hint": "read_file", "tool_arguments": {"file": 1}}
    echo = {
        "id": "s",
        "task": "Echo",
        "needs": "s",
        "tool": "write_file",
        "args": {"path": "o", "content": "${s}"},
    }
    engine = make_engine(
        ScriptedModel(
            [read, wrong, {"id": "f", "task": "F"}],
            replans=[[echo]],
            steps={"f": call("report_failure", reason="no")},
        )
    )
    first = await engine.run("Copy", mode="dag")
    saved = dump_plan(await engine.handle(first.run_id).plan())
    Path("plan.yaml").write_text(saved.replace("a.txt", "${source}"))
    model = ScriptedModel()
    again = await make_engine(model).run(
        "Copy", plan="plan.yaml", parameters={"source": "b.txt"}, approvals="grant"
    )
    assert statuses(again) == dict.fromkeys(["s-round-1", "w", "s"], "completed")
    assert (Path("o").read_text(), again.steps[1].task) == ("from b", "Read it in ${HOME}")
    assert not asked(model, "plan")


async def test_a_plan_built_by_hand_can_be_reviewed_first(make_engine):
    plan = Plan(steps=[Step(id="b", task="Use ${who}", dependencies=["a"]), Step(id="a", task="Begin")])
    model = ScriptedModel(steps={"a": [call("list_files"), "Begun."]})
    engine = make_engine(model)
    waiting = await engine.run("Go", plan=plan, parameters={"who": "Ann"}, approve=True)
    assert [step.task for step in waiting.approvals[0].plan.steps] == ["Begin", "Use Ann"]
    assert not model.requests
    assert (await answer(engine, waiting)).status == "achieved"
    assert "Begun." in asked(model, step_id="b")[0]


def test_a_misspelt_field_in_a_step_built_by_hand_is_an_error():
    with pytest.raises(InvalidPlan, match="no field `dependancies`"):
        Step(id="b", task="B", dependancies=["a"])


async def test_dollars_in_code_survive_an_export(make_engine):
    engine = make_engine(ScriptedModel([direct("python", code="cost = 3\nf'${cost}'")]))
    first = await engine.run("Price it", mode="dag")
    assert results(await engine.run("Price it", plan=await engine.handle(first.run_id).plan())) == ["$3"]


async def test_a_saved_plan_never_replans_on_its_own(make_engine):
    model = ScriptedModel(verdict={"achieved": False, "confidence": 0.1, "retry_could_help": True})
    result = await make_engine(model).run("Go", plan=[{"id": "a", "task": "Try"}])
    assert (result.status, asked(model, "plan")) == ("not_achieved", [])


def direct(tool, **arguments):
    return {"id": "a", "task": "A", "tool_hint": tool, "tool_arguments": arguments}


@pytest.mark.parametrize(
    ("steps", "parameters", "message"),
    [
        ([{"id": "a", "task": "A", "needs": "b"}], {}, "Step 'a' depends on 'b', which this plan lacks"),
        ([{"id": "a", "task": "A", "needs": "a"}], {}, "cycle: 'a' needs 'a'"),
        ([{"id": "a", "task": "A"}] * 2, {}, "Two steps have the id 'a'"),
        ([], {}, "no steps"),
        ([{"id": "a", "task": "See ${city}"}], {}, r"Step 'a' uses \$\{city\}.*--param city="),
        ([{"id": "a", "task": "See ${city}"}], {"city": "x", "ciyt": "y"}, "no parameter 'ciyt'"),
        ([direct("read_files", path="x")], {}, "Step 'a' .* must name a tool"),
        ([direct("read_file", file="x")], {}, "Step 'a': Invalid arguments"),
        ([direct("read_file") | {"tool_arguments": "[1]"}], {}, "step 'a' are not a JSON object"),
        ([direct("python", code="${n} + 1")], {"n": 1}, r'Step \'a\' .* inputs\["n"\]'),
        (
            [{"id": "b", "task": "B"}, direct("read_file", path="${b}") | {"for_each": "b"}],
            {},
            r"write \$\{item",
        ),
    ],
)
async def test_a_fault_is_named_before_any_run_begins(make_engine, steps, parameters, message):
    engine = make_engine(ScriptedModel())
    with pytest.raises(InvalidPlan, match=message):
        await engine.run("Go", plan={"steps": steps}, parameters=parameters)
    assert not await engine.log.runs()


async def test_a_run_without_a_plan_has_none_to_export(make_engine):
    engine = make_engine(ScriptedModel())
    result = await engine.run("Hi", mode="direct")
    with pytest.raises(UsageError, match="no plan to export"):
        await engine.handle(result.run_id).plan()
