"""The small profile on a scripted model: what it makes of replies, good and bad."""

import json
from pathlib import Path

import pytest
from pydantic import BaseModel

from planloom import Engine, tool
from planloom.testing import FunctionModel
from tests.model_server import ModelServer

READ_A, READ_B = ({"tool": "read_file", "path": name} for name in ("a.txt", "b.txt"))
PYTHON, YES = {"tool": "python"}, {"achieved": True}


@pytest.fixture(autouse=True)
def files():
    Path("a.txt").write_text("Apples: 12\nGrower: Nora Walsh\n")
    Path("b.txt").write_text("Apples: 30\n")


def in_turn(*replies):
    left = list(replies)
    return FunctionModel(lambda request: left.pop(0))


def plan(*steps):
    return {"steps": steps}


async def run(goal, model, tools=(), **arguments):
    async with Engine(model=model, extra_tools=tools, settings={"LLM_PROFILE": "small"}) as engine:
        return await engine.run(goal, deny_tools=["web_*"], **arguments)


async def test_any_server_can_be_asked_with_the_profile():
    with ModelServer(in_turn(plan(READ_A, READ_B, PYTHON), "answer = 12 + 30", YES, "42 apples.")) as server:
        async with Engine(settings=server.env | {"LLM_PROFILE": "small"}) as engine:
            result = await engine.run("Add the apples in a.txt and b.txt.", deny_tools=["web_*"])
    assert (result.status, [step.result for step in result.steps][-1]) == ("achieved", "42")
    assert server.requests[-1].messages[-3].content.endswith("Result: 42")


async def test_a_sum_that_drops_a_number_is_asked_for_again():
    model = in_turn(plan(PYTHON), "answer = 20 * 9", "One is 20 / 4 = 6.\nNine are 6 * 9 = 1.", YES, "45.")
    result = await run("4 hats cost 20. What do 9 cost?", model)
    assert (result.status, result.steps[0].result) == ("achieved", "45.0")


@pytest.mark.parametrize(
    ("goal", "replies"),
    [
        ("4 hats cost 20. What do 9 cost?", [plan(PYTHON), "answer = 20 * 9", "It is 20 * 9 = 180."]),
        ("Add a.txt and b.txt.", [plan(READ_A, READ_B, PYTHON), "answer = 12 + 12", "It is 12 + 12 = 24."]),
        ("What is 4 over 0?", [plan(PYTHON), "answer = 4 / 0", "answer = 4 / 0"]),
        ("Who is the grower in a.txt?", [plan(READ_A), {"answer": "The grower is John Smith."}]),
        ("Who is the buyer in a.txt?", [plan(READ_A), {"answer": None}]),
        ("Who is in c.txt?", [plan({"tool": "read_file", "path": "c.txt"}), *[{"path": "c.txt"}] * 2]),
    ],
)
async def test_what_can_be_told_to_be_wrong_is_not_achieved(goal, replies):
    assert (await run(goal, in_turn(*replies))).status == "not_achieved"


async def test_a_guessed_figure_leads_to_a_plan_that_calculates():
    model = in_turn(
        plan(READ_A), {"answer": "35 apples."}, plan(READ_A, PYTHON), "answer = 12 * 3", YES, "36 apples."
    )
    result = await run("How many apples are 3 lots of a.txt?", model)
    assert (result.status, result.steps[-1].result) == ("achieved", "36")
    [allowed] = model.requests[2].schema.parameters["properties"]["steps"]["anyOf"]
    assert allowed["prefixItems"][-1]["properties"] == {"tool": {"const": "python"}}


async def test_a_gap_is_never_negative():
    model = in_turn(plan(READ_A, READ_B, PYTHON), "answer = a_apples - b_apples", YES, "It has 18 more.")
    result = await run("How many more apples has b.txt than a.txt?", model)
    assert (result.status, result.steps[-1].result) == ("achieved", "18")


async def test_a_repeated_call_takes_effect_once():
    rung = []

    @tool
    def ring(bell: str) -> str:
        """Rings a bell."""
        rung.append(bell)
        return "Rung."

    result = await run(
        "Ring the tower bell.", in_turn(plan(*[{"tool": "ring", "bell": "tower"}] * 3)), [ring]
    )
    assert (result.status, result.answer, rung) == ("achieved", "Rung.", ["tower"])


async def test_output_type_is_filled_from_the_checked_answer():
    class Grower(BaseModel):
        name: str

    model = in_turn(plan(READ_A), {"answer": "It is Nora Walsh."}, {"name": "Nora Walsh"})
    result = await run("Who is the grower in a.txt?", model, output_type=Grower)
    assert result.output == Grower(name="Nora Walsh")
    assert "It is Nora Walsh." in model.requests[-1].messages[-1].content


async def test_a_goal_that_needs_no_tool_is_offered_none():
    model = in_turn(plan({"tool": "none"}), "Hello.")
    assert (await run("Say hello.", model)).answer == "Hello."
    assert not model.requests[-1].tools
    assert "web_" not in json.dumps(model.requests[0].schema.parameters)
