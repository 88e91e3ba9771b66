"""A seventh mode, in this one file, with state and work of its own."""

import pytest

from planloom import Engine, PlanloomError, tool
from planloom.agent.session import fixed_request
from planloom.core import phases
from planloom.core.events import Document, Phase, StepPlanned
from planloom.core.messages import Message
from planloom.core.revision import adopt
from planloom.core.state import Mode
from planloom.core.work import Work
from planloom.models.protocol import Request
from planloom.modes import MODES
from planloom.stages.analyzer import analyze
from planloom.stages.answer import answer
from planloom.steps.run import run_step
from planloom.testing import ScriptedModel, call


async def outline(session, work):
    request = Request([Message(role="user", content=f"Outline: {session.state.request()}")], "outline")
    reply = await session.text(session.resources.roles["smart"], work, "outline", fixed_request(request))
    session.record(Document(round=work.round, name="outline", path="outline.md", content=reply.text))


class Outline(Mode):
    """Each line of an outline is a step."""

    name = "outline"
    work = {"outline": outline, "step": run_step, "analyze": analyze, "answer": answer}

    def __init__(self):
        self.lines = {}

    def apply(self, state, event):
        if isinstance(event, Phase) and (event.name, event.status) == ("planning", "start"):
            state.work.begin(Work("outline", event.round))
        elif isinstance(event, Document):
            self.lines[event.round] = event.content.splitlines()
            state.work.stop(Work("outline", event.round))

    def decide(self, state):
        round_ = state.rounds[-1]
        if not round_.planned and (lines := self.lines.get(round_.number)):
            return adopt(
                round_, [StepPlanned(step_id=line, round=round_.number, task=line) for line in lines]
            )
        return phases.begin_planning(round_) or phases.execute(state, round_)


async def test_it_runs_and_resumes_in_another_engine(monkeypatch):
    monkeypatch.setitem(MODES, Outline.name, Outline)
    printed = []

    @tool(approval=True)
    def publish(title: str) -> str:
        """Publishes a chapter."""
        printed.append(title)
        return "Published."

    model = ScriptedModel(
        steps={"end": [call("publish", title="End"), "It is out."]},
        replies={"outline": "start\nend"},
        answer="Both chapters.",
    )
    async with Engine([publish], model=model) as engine:
        waiting = await engine.run("Write a book.", mode="outline")
    assert (waiting.status, printed) == ("waiting", [])

    async with Engine([publish], model=model) as engine:
        result = await engine.resume(waiting.run_id, approvals="grant")
        assert (result.status, result.answer, printed) == ("achieved", "Both chapters.", ["End"])
        assert [step.id for step in result.steps] == ["start", "end"]
        assert sum(request.purpose == "outline" for request in model.requests) == 1

        monkeypatch.delitem(MODES, Outline.name)
        with pytest.raises(PlanloomError, match="outline mode, which this planloom lacks"):
            await engine.resume(waiting.run_id)
