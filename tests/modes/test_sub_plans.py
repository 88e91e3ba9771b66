from pathlib import Path

import pytest

from planloom.testing import ScriptedModel, call
from tests.helpers import asked
from tests.modes.support import answer, statuses

TOP = [{"id": "given", "task": "Find it."}, {"id": "big", "task": "Do a lot.", "dependencies": ["given"]}]
PARTS = [{"id": "x", "task": "One half."}, {"id": "y", "task": "The other.", "dependencies": ["x"]}]
SPLITS = [call("split_task"), "Put together."]


def model_with(parts, **steps):
    def plan(request):
        return {"steps": parts if request.step_id else TOP}

    return ScriptedModel(steps={"big": SPLITS, **steps}, replies={"plan": plan})


async def test_parts_run_in_the_one_slot_that_their_parent_gives_up(make_engine):
    model = model_with(PARTS)
    result = await make_engine(model, MAX_CONCURRENCY=1).run("Work", mode="dag")
    assert statuses(result) == dict.fromkeys(["given", "big", "big/x", "big/y"], "completed")
    assert len(asked(model, "plan")) == 2
    assert "Part: Do a lot." in asked(model, "plan")[1]
    assert all(f"Result of {id_}." in asked(model, step_id="big/y")[0] for id_ in ("given", "big/x"))
    assert "Result of big/y." in asked(model, step_id="big")[1]
    assert "Put together." in asked(model, "verdict")[0]


@pytest.mark.parametrize(
    ("settings", "depth"), [({}, 2), ({"DAG_MAX_PLAN_DEPTH": 0}, 0), ({"DAG_MAX_PLAN_DEPTH": 3}, 3)]
)
async def test_splitting_stops_at_the_stated_depth(make_engine, settings, depth):
    def turn(request):
        may_split = any(tool.name == "split_task" for tool in request.tools)
        return call("split_task") if may_split and request.messages[-1].role != "tool" else "Done."

    model = ScriptedModel([{"id": "a", "task": "All."}], replies={"turn": turn})
    result = await make_engine(model, **settings).run("Work", mode="dag")
    assert list(statuses(result)) == ["a" + "/a" * level for level in range(depth + 1)]


async def test_parts_may_fan_out_and_name_each_other_in_direct_calls(make_engine):
    parts = [
        {"id": "x", "task": "Name the files."},
        {"id": "y", "task": "Say what."},
        {
            "id": "z",
            "task": "Write",
            "dependencies": ["y"],
            "for_each": "x",
            "tool_hint": "write_file",
            "tool_arguments": {"path": "${item}", "content": "${y} ${given}"},
        },
    ]
    await make_engine(model_with(parts, **{"big/x": "- 1.txt\n- 2.txt"})).run("Work", mode="dag")
    assert Path("2.txt").read_text() == "Result of big/y. Result of given."


async def test_a_failed_part_is_told_to_the_step(make_engine):
    model = model_with(PARTS, **{"big/x": call("report_failure", reason="too hard")})
    result = await make_engine(model).run("Work", mode="dag")
    assert "too hard" in asked(model, step_id="big")[1]
    assert statuses(result)["big"] == "completed"


async def test_a_step_that_gets_no_valid_plan_goes_on_alone(make_engine):
    model = model_with([PARTS[0] | {"dependencies": ["y"]}, PARTS[1]])
    result = await make_engine(model).run("Work", mode="dag")
    assert "do it yourself" in asked(model, step_id="big")[1]
    assert (result.status, list(statuses(result))) == ("achieved", ["given", "big"])


async def test_an_approval_inside_a_sub_plan_repeats_nothing(make_engine):
    Path("old.txt").write_text("old")
    model = model_with(PARTS, **{"big/y": [call("write_file", path="old.txt", content="new"), "Replaced."]})
    waiting = await make_engine(model).run("Work", mode="dag")
    result = await answer(make_engine(model), waiting)
    assert (result.status, Path("old.txt").read_text()) == ("achieved", "new")
    assert (len(asked(model, "plan")), len(asked(model, step_id="big/x"))) == (2, 1)


async def test_the_limit_on_turns_holds_in_parts(make_engine):
    model = model_with(PARTS[:1], **{"big/x": lambda r: call("search_files", text=str(len(r.messages)))})
    await make_engine(model, DAG_STEP_MAX_ITERATIONS=3).run("Work", mode="dag")
    assert len(asked(model, step_id="big/x")) == 3
