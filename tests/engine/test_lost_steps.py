"""Steps that the provider fails are never passed over, and waiting for it is not the step's own time."""

import asyncio

import pytest

from planloom import tool
from planloom.models.protocol import BadReply, ModelError, Unavailable
from planloom.testing import ScriptedModel
from tests.helpers import asked, direct, events_of, step

LIST = tool(lambda: list("abcdefghijkl"), name="letters", description="Lists.", read_only=True)
PLAN = [direct("list", "letters"), step("each", for_each="list"), step("total", "each", partial=True)]


async def test_a_run_is_not_achieved_without_them_and_resuming_retries_only_them(engine_with):
    down = True

    def item(request):
        lost = down and int(request.step_id[5:-1]) % 2
        return ModelError("transient", "It failed (500).") if lost else "Fine."

    model = ScriptedModel(PLAN, steps={"each": item})
    result = await engine_with(model, [LIST]).run("Go.", mode="dag")
    assert (result.status, asked(model, "verdict"), asked(model, step_id="total")) == ("failed", [], [])
    assert "failed on 6 of the steps (each[1], each[3]," in result.error and "(500)" in result.error
    assert sum(each.status == "completed" for each in result.steps) == 7

    down, model.requests = False, []
    assert (await engine_with(model, [LIST]).resume(result.run_id)).status == "achieved"
    assert {each.step_id for each in model.requests} == {
        None,
        "total",
        *(f"each[{n}]" for n in range(1, 12, 2)),
    }


async def test_a_bad_reply_is_the_steps_own_failure(engine_with):
    model = ScriptedModel(steps={"step": BadReply("It was empty.")})
    result = await engine_with(model).run("Go.", mode="dag")
    assert ([each.status for each in result.steps], len(asked(model, "verdict"))) == (["failed"], 1)


@pytest.mark.looptime
async def test_an_outage_does_not_use_up_a_steps_time(engine_with):
    now = asyncio.get_running_loop().time
    until = now() + 100
    model = ScriptedModel(steps={"step": lambda _: Unavailable("503") if now() < until else "Fine."})
    run = await engine_with(model, LLM_MAX_RETRIES=2, DAG_STEP_TIMEOUT=50).start("Go.", mode="dag")
    events = await events_of(run)
    assert [each.status for each in (await run.result()).steps] == ["completed"]
    assert ["not taking requests" in each.message for each in events if each.type == "notice"] == [True]
