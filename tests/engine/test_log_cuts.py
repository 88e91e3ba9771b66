"""Cuts the log of several runs after every event, resumes, and must reach the same end."""

from collections import Counter

import pytest

from planloom import Engine
from planloom.testing import ScriptedModel, call
from tests.engine.stagehands import Office
from tests.helpers import direct, events_of, shown, step
from tests.support import slow_except

ANSWER = "An answer that is long enough to come in several pieces."
TURNS = {
    "a": [call("look", key="1"), [call("look", key="2"), call("send", text="a")], "Found a."],
    "react": [call("look", key="1"), call("send", text="react"), ANSWER],
    "pay": [call("pay", amount=5), "Paid."],
}
DIAMOND = [step("a"), direct("b", "look", key="3"), direct("c", "send", "a", "b", text="${a} ${b}")]
STORIES = {
    "diamond": {"plan": DIAMOND},
    "chain": {"plan": [direct("x", "send", text="x"), direct("y", "send", "x", text="y"), step("a", "y")]},
    "replanning": {"plan": [step("a")], "replans": [[direct("c", "send", "a", text="c")]]},
    "missed": {"plan": [step("a")], "verdict": {"achieved": False, "confidence": 0.9}},
    "follow-up": {"plan": [step("nudge"), step("never", "nudge")], "replans": [[step("a", "nudge")]]},
    "approval": {"plan": [step("pay"), step("a")]},
    "react": {"route": "react"},
    "eager": {"plan": DIAMOND},
}


class Telling:
    """One engine that plays a story, with a user who approves everything and follows up once."""

    def __init__(self, story, home):
        self.story, self.office = story, Office()
        self.model = ScriptedModel(**STORIES[story], steps=TURNS | {"nudge": self.nudge}, answer=ANSWER)
        eager = {"DAG_EAGER_ANSWER": story == "eager"}
        self.engine = Engine(self.office.tools, model=self.model, settings={"PLANLOOM_HOME": home, **eager})

    async def nudge(self, _):
        while not (state := await self.run.state()).rounds[0].planned:
            pass
        if not state.follow_ups:
            await self.run.follow_up("Change it.")
        return "Nudged."

    async def from_the_start(self):
        self.run = await self.engine.begin("Go.", approve=self.story == "approval")
        return await self.to_the_end()

    async def from_(self, events):
        writer = self.engine.log.create(events[0])
        for event in events[1:]:
            writer.append(event)
            if event.type == "answer":
                await writer.flush()  # or neighbouring deltas merge
        await writer.release()
        self.run = self.engine.handle(events[0].run_id)
        await self.run.resume()
        return await self.to_the_end()

    async def to_the_end(self):
        async with self.engine:
            while waiting := (await self.run.result()).approvals:
                await self.run.answer(waiting[0].approval_id, in_doubt="done")
            return await events_of(self.run)


def replies(events):
    return Counter((e.purpose, e.round, e.step_id) for e in events if e.type == "model_call" and e.reply)


def calls(events, tool):
    return [e for e in events if e.type == "step_progress" and e.tool == tool]


@pytest.mark.parametrize("story", slow_except(STORIES, "diamond"))
async def test_a_run_cut_after_any_event_ends_the_same_and_repeats_nothing(story, tmp_path):
    unbroken = Telling(story, tmp_path / "whole")
    whole = await unbroken.from_the_start()
    assert unbroken.office.sent

    for cut in range(1, len(whole)):
        before, telling = whole[:cut], Telling(story, tmp_path / str(cut))
        events, where = await telling.from_(before), f"cut after {before[-1]!r}"
        office = telling.office

        assert (events[-1].status, events[-1].answer) == (whole[-1].status, whole[-1].answer), where
        assert shown(events) == whole[-1].answer, where
        assert not replies(events) - replies(whole), where
        assert len(telling.model.requests) == sum(event.type == "model_call" for event in events[cut:]), where
        # A side effect that was announced before the cut has happened, as far as anyone can know.
        assert sorted([e.arguments["text"] for e in calls(before, "send")] + office.sent) == sorted(
            unbroken.office.sent
        ), where
        assert len(calls(before, "pay")) + len(office.paid) == len(unbroken.office.paid), where
        recorded = [e.content for e in before if e.type == "tool_result" and e.tool == "look"]
        assert sorted(recorded + [f"record {key}" for key in office.looked]) == sorted(
            f"record {key}" for key in unbroken.office.looked
        ), where
