"""A plan's fields are checked, and a step's result is validated once."""

import json

import pytest
from pydantic import BaseModel, Field, field_validator

from planloom import Engine, Plan, Step
from planloom.core.events import event_adapter
from planloom.errors import InvalidPlan
from planloom.testing import ScriptedModel
from tests.helpers import step


@pytest.mark.parametrize(
    "build", [lambda f: Plan(**f), Plan.model_validate, lambda f: Plan.model_validate_json(json.dumps(f))]
)
@pytest.mark.parametrize(
    "fields", [{"steps": [step("a", whn={"b": 1})]}, {"steps": [step("a")], "ouput": "a"}]
)
def test_a_misspelt_field_is_refused(build, fields):
    with pytest.raises(ValueError, match=r"no field `(whn|ouput)`"):
        build(fields)


def test_the_constructor_raises_our_own_error_and_a_lone_step_is_checked_too():
    with pytest.raises(InvalidPlan, match="whn"):
        Plan(steps=[step("a", whn={})])
    with pytest.raises(ValueError, match="whn"):
        Step.model_validate(step("a", whn={}))


def test_a_stored_plan_may_have_a_later_releases_fields():
    plan = {"steps": [step("a", later=1)], "later": 1}
    stored = {"type": "run_started", "goal": "Go.", "mode": "dag", "options": {"plan": plan}}
    assert event_adapter().validate_json(json.dumps(stored)).options.plan.steps[0].id == "a"


class Percent(BaseModel):
    value: float

    @field_validator("value")
    @classmethod
    def fraction(cls, value):
        return value / 100


class ReadAs(BaseModel):
    value: int = Field(0, validation_alias="total")


class WrittenAs(BaseModel):
    value: int = Field(serialization_alias="Total")


class Excluded(BaseModel):
    value: int = Field(0, exclude=True)


async def run_typed(kind, reply, **fields):
    steps = [Step(id="list", task="List."), Step(id="a", task="Do.", output_type=kind, **fields)]
    model = ScriptedModel(steps={"list": '["x"]', "a": reply, "a[1]": reply})
    async with Engine([], model=model) as engine:
        return await engine.run("Go.", plan=Plan(steps=steps, output="a"))


@pytest.mark.parametrize("fan_out", [False, True])
@pytest.mark.parametrize(
    ("kind", "reply", "value"),
    [
        (Percent, '{"value": 25}', 0.25),
        (ReadAs, '{"total": 412}', 412),
        (WrittenAs, '{"value": 412}', 412),
        (Excluded, '{"value": 412}', 412),
    ],
)
async def test_a_result_is_validated_once(kind, reply, value, fan_out):
    result = await run_typed(kind, reply, for_each="list" if fan_out else None)
    outputs = [result.output, result.steps[1].output]
    assert [(each[0] if fan_out else each).value for each in outputs] == [value, value]


@pytest.mark.parametrize(
    ("kind", "reply", "value"),
    [
        (list[int], "```json\n[14, 27]\n```", [14, 27]),
        (list[int], "Here they are:\r\n```\r\n[14,\r\n 27]\r\n```\r\nDone.", [14, 27]),
        (list[int], "```json [14, 27]```", [14, 27]),
        (list[int], "The numbers are: [14, 27].", [14, 27]),
        (list[int], "```json\n[]\n```", []),
        (list[list[int]], "```json\n[[1], [2]]\n```", [[1], [2]]),
        (int, "```\n14\n```", 14),
        (bool, "`true`", True),
        (str, "```\n14\n```", "```\n14\n```"),
        (list[int], "I found none, as [1] says.", None),
    ],
)
async def test_json_is_found_in_a_fence(kind, reply, value):
    assert (await run_typed(kind, reply)).output == value
