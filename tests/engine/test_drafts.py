"""Under a `before_answer` hook, no event that a front end gets has the unmasked answer."""

import pytest

from planloom import Engine, Hooks, tool
from planloom.cli import main
from planloom.common.concurrency import in_thread
from planloom.testing import ScriptedModel, call
from tests.helpers import direct, events_of, step

CARD = "4111111111111111"
TEXT = f"The card is {CARD}."


class Mask(Hooks):
    def before_answer(self, answer, run):
        return answer.replace(CARD, "[card]")


@tool(read_only=True)
def account() -> str:
    """The account."""
    return TEXT


@pytest.mark.parametrize(
    "arguments",
    [
        {"mode": "react"},
        {"mode": "dag"},
        {"plan": {"steps": [step("a")], "output": "a"}},
        {"plan": {"steps": [direct("a", "account")], "output": "a"}},
    ],
)
async def test_no_event_has_the_unmasked_answer(arguments, capsys):
    model = ScriptedModel([step("a")], steps={"a": TEXT, "react": TEXT}, answer=TEXT)
    async with Engine([account], model=model, hooks=[Mask()]) as engine:
        events = [event async for event in engine.stream("Which card?", **arguments)]
    async with Engine([], model=ScriptedModel()) as without_hooks:
        events += await events_of(without_hooks.handle(events[0].run_id))
    assert events[-1].answer == "The card is [card]."
    assert not [event for event in events if CARD in event.model_dump_json()]
    for options in ([], ["--json"]):
        assert await in_thread(main, ["runs", events[0].run_id, *options]) == 0
    assert CARD not in "".join(capsys.readouterr())


async def test_a_cancel_from_an_engine_without_the_hook_shows_no_result():
    model = ScriptedModel(steps={"a": TEXT, "b": call("ask_user", question="Which?")})
    async with Engine(model=model, hooks=[Mask()]) as engine:
        waiting = await engine.run("Go.", plan=[step("a"), step("b", "a")])
    async with Engine([], model=ScriptedModel()) as without_hooks:
        run = without_hooks.handle(waiting.run_id)
        await run.cancel()
        assert CARD not in "".join(event.model_dump_json() for event in await events_of(run))
