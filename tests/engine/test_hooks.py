"""Hooks, typed results of any type, and the sync twins."""

from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from pydantic import BaseModel

from planloom import Engine, Hooks, Plan, PlanloomError, ToolError
from planloom.cli.options import EngineOptions
from planloom.testing import ScriptedModel, call
from tests.helpers import direct, events_of, shown, step

TURNS = [call("look", key="ada@example.org"), call("pay", amount=500), "Paid for Ada."]


def scripted(**more):
    return ScriptedModel(steps={"step": TURNS, "react": TURNS}, answer="Paid for Ada.", **more)


class Redact(Hooks):
    def before_model(self, request, run):
        messages = [
            m.model_copy(update={"content": m.content.replace("Ada", run.context)}) for m in request.messages
        ]
        return replace(request, messages=messages)

    async def before_tool(self, name, arguments, run):
        return {"amount": min(arguments["amount"], 100)} if name == "pay" else None

    def after_tool(self, name, result, run):
        return result.replace("record", "entry")

    def before_answer(self, answer, run):
        return answer.replace("Ada", run.context)


@pytest.mark.parametrize(
    "arguments",
    [{"mode": "auto"}, {"mode": "react"}, {"plan": Plan(steps=[step("step")], output="step")}],
    ids=["every stage", "react", "a plan's output"],
)
async def test_hooks_cover_models_tools_and_the_answer_and_the_gate_shows_what_runs(office, arguments):
    async with Engine(office.tools, model=(model := scripted()), hooks=[Redact()]) as engine:
        waiting = await engine.run("Pay Ada.", context="X", **arguments)
        assert waiting.approvals[0].arguments == {"amount": 100}
        result = await engine.resume(waiting.run_id, approvals="grant")
        events = await engine.log.read(result.run_id)
    assert (result.status, result.answer, shown(events), office.paid) == (
        "achieved",
        *["Paid for X."] * 2,
        [100],
    )
    assert not any("Ada" in message.content for request in model.requests for message in request.messages)
    assert not any("Ada" in event.content for event in events if event.type == "answer")
    assert "record ada" not in "".join(event.model_dump_json() for event in events)


async def test_a_tool_error_refuses_the_call_in_a_direct_step_too(office):
    class AllowList(Hooks):
        def before_tool(self, name, arguments, run):
            raise ToolError("Not on the list.")

    plan = Plan(steps=[direct("a", "send", text="hi") | {"fallback": False}], output="a")
    async with Engine(office.tools, hooks=[AllowList()]) as engine:
        result = await engine.run("Go.", plan=plan)
    assert (result.status, result.steps[0].error, office.sent) == ("not_achieved", "Not on the list.", [])


@pytest.mark.parametrize("mode", ["auto", "react"])
@pytest.mark.parametrize("fault", [KeyError("boom"), 7], ids=["raises", "returns a number"])
@pytest.mark.parametrize("name", ["before_model", "before_tool", "after_tool", "before_answer"])
async def test_a_faulty_hook_fails_the_run_and_what_it_guarded_does_not_happen(office, name, fault, mode):
    faults = [fault]

    def method(self, *_):
        if faults and isinstance(fault, Exception):
            raise faults.pop()
        return faults.pop() if faults else None

    hooks = [type("Guard", (Hooks,), {name: method})()]
    async with Engine(office.tools, model=(model := scripted()), hooks=hooks) as engine:
        run = await engine.start("Go.", mode=mode, approvals="grant")
        events = await events_of(run)
        assert (events[-1].status, events[-1].answer) == ("failed", "") and "hook" in events[-1].error
        happened = {
            "before_model": model.requests,
            "before_tool": office.looked,
            "after_tool": [event for event in events if event.type == "tool_result"],
            "before_answer": [event for event in events if event.type == "answer"],
        }
        assert not happened[name]
        assert ((await engine.resume(run.id)).answer, office.paid) == ("Paid for Ada.", [500])


async def test_a_run_never_goes_on_without_its_hooks(office):
    async with Engine(office.tools, model=scripted(), hooks=[Hooks()]) as engine:
        waiting = await engine.run("Go.", mode="react")
    async with Engine(office.tools, model=scripted()) as engine:
        with pytest.raises(PlanloomError, match="hooks that are missing here: Hooks"):
            await engine.resume(waiting.run_id, approvals="grant")


def test_a_tools_file_gives_its_hooks_to_commands_and_workers():
    Path("guard.py").write_text("import planloom\nclass Guard(planloom.Hooks): ...\nhooks = [Guard()]\n")
    assert EngineOptions(tools=(Path("guard.py"),)).engine().hooks.names == ("Guard",)


class City(BaseModel):
    name: str


@dataclass
class Point:
    x: int


@pytest.mark.parametrize(
    ("kind", "said", "value"),
    [
        (list[City], {"value": [{"name": "Graz"}]}, [City(name="Graz")]),
        (list[City], [{"name": "Graz"}], [City(name="Graz")]),
        (Point, {"x": 1}, Point(1)),
        (int, {"value": 3050}, 3050),
        (dict[str, int], {"value": 1}, {"value": 1}),
    ],
)
def test_any_type_is_an_output_type_and_a_sync_program_can_answer_and_resume(office, kind, said, value):
    model = ScriptedModel(steps={"step": TURNS}, replies={"answer": lambda _: said})
    engine = Engine(office.tools, model=model)
    waiting = engine.run_sync("Go.", mode="dag", output_type=kind)
    result = engine.handle(waiting.run_id).answer_sync(waiting.approvals[0].approval_id)
    assert result.output == engine.resume_sync(waiting.run_id).output == value
    assert model.requests[-1].schema.parameters["type"] == "object"
