"""Runs a goal through the engine, and keeps what the models were asked and what the log holds."""

from dataclasses import dataclass

from planloom import Engine, RunResult, tool
from planloom.testing import ScriptedModel
from tests.helpers import in_turn

GOAL = "Reach the goal."


@dataclass
class Played:
    result: RunResult
    events: list
    model: object

    def step(self, step_id="step"):
        return next(step for step in reversed(self.result.steps) if step.id == step_id)

    def asked(self, purpose, step_id=None):
        return [r for r in self.model.requests if r.purpose == purpose and step_id in (None, r.step_id)]

    def of(self, kind):
        return [event for event in self.events if event.type == kind]

    def ran(self):
        """The tools that were really called."""
        return [event.tool for event in self.of("step_progress") if event.event == "iteration"]


async def play(model, *tools, goal=GOAL, mode="dag", settings=None, models=None, **arguments):
    async with Engine(tools, model=model, models=models, settings=settings) as engine:
        result = await engine.run(goal, mode=mode, **arguments)
        events = await engine.log.read(result.run_id)
    shown = ""
    for event in events:
        if event.type == "answer":
            shown = "" if event.status == "reset" else shown + event.content
    assert shown == result.answer
    return Played(result, events, model)


def one_step(*turns, **more):
    """A plan of one step that takes these turns in order, and repeats the last."""
    return ScriptedModel(steps={"step": in_turn(*turns), "react": in_turn(*turns)}, **more)


def offered(request):
    """Less the two that every agent has."""
    return {schema.name for schema in request.tools} - {"read_result", "report_failure", "today"}


def assert_paired(request):
    """As providers demand: every call is answered at once, and no result lacks its call."""
    waiting = []
    for message in request.messages:
        if message.role == "tool":
            assert message.tool_call_id == waiting.pop(0)
        else:
            assert not waiting
            waiting = [call.id for call in message.tool_calls]
    assert not waiting


@tool(read_only=True)
async def look(key: str) -> str:
    """Looks something up."""
    return f"value of {key}"


def writer():
    """A tool with a side effect, and the list of what it has written."""
    written = []

    async def write(text: str) -> str:
        """Writes something down."""
        written.append(text)
        return "written"

    return tool(write), written
