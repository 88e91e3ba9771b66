"""A long `react` run: its turn limit, its resume, its compaction, and "continue" after it."""

import itertools

import pytest

from planloom import Engine, tool
from planloom.testing import ScriptedModel, call
from tests.helpers import asked, in_turn


@tool(read_only=True)
def look(page: int, size: int = 1) -> str:
    return f"text of page {page}. " * size


def reader(pages, **arguments):
    numbers = itertools.count(1)

    def turn(_request):
        return call("look", page=page, **arguments) if (page := next(numbers)) <= pages else "Read."

    return ScriptedModel(route="react", replies={"turn": turn})


@pytest.mark.parametrize(
    ("settings", "turns"),
    [({}, 100), ({"LLM_PROFILE": "small"}, 20), ({"LLM_PROFILE": "small", "REACT_MAX_ITERATIONS": 30}, 30)],
)
async def test_the_limit_warns_and_stops_and_resume_keeps_the_transcript(settings, turns):
    async with Engine([look], model=(model := reader(2 * turns + 1)), settings=settings) as engine:
        result = await engine.run("Read it all.", mode="react")
        assert (result.status, len(asked(model))) == ("not_achieved", turns)
        assert f"{turns} turns" in result.error and f"page {turns}." in result.answer
        assert ["Turns left: 5" in text for text in asked(model)].index(True) == turns - 5
        assert (await engine.resume(result.run_id)).status == "not_achieved"
        result = await engine.resume(result.run_id)
    assert (result.status, result.answer, len(asked(model))) == ("achieved", "Read.", 2 * turns + 2)
    assert asked(model)[turns].startswith(asked(model)[turns - 1])
    assert asked(model)[-1].count("text of page 1.") == 1


async def test_continue_sees_the_work_of_a_run_that_stopped_short():
    async with Engine([look], model=(model := reader(9))) as engine:
        await engine.run("Read it all.", mode="react", conversation_id="c", max_calls=3)
        await engine.run("continue", mode="react", conversation_id="c")
        await engine.run("Thanks.", mode="react", conversation_id="c")
    assert 'look {"page": 3} gave: text of page 3.' in asked(model)[3]
    assert "stopped before" not in asked(model)[-1]


@pytest.mark.parametrize("summary", ["Notes.", ""], ids=["summarised", "no summary"])
async def test_compaction_keeps_the_task_and_the_users_words(summary):
    send = tool(lambda: "Sent.", name="send", approval=True)
    pages = [call("look", page=page, size=150) for page in range(12)]
    replies = {"turn": in_turn(call("send"), *pages, "Read."), "compaction": summary}
    model = ScriptedModel(replies=replies)
    async with Engine([look, send], model=model, settings={"LLM_CONTEXT_SIZE": 5000}) as engine:
        result = await engine.run("Read the ledger.", mode="react")
        run = engine.handle(result.run_id)
        await run.answer(result.approvals[0].approval_id, False, comment="Never send to Bob.")
        assert (await run.result()).status == "achieved"
    last = asked(model)[-1]
    assert len(asked(model, "compaction")) > 1 and "text of page 0." not in last
    assert "Read the ledger." in last and last.count("Never send to Bob.") == 1
