"""Going on after an outside failure, and calls in doubt."""

import asyncio

import pytest

from planloom import PlanloomError, ToolContext
from planloom.models.protocol import ModelError
from planloom.testing import ScriptedModel, call
from tests.helpers import Hold, asked, direct, events_of, step

CHAIN = [direct("a", "send", text="a"), step("b", "a")]


@pytest.mark.parametrize("purpose", ["route", "plan", "turn", "verdict"])
async def test_a_run_that_met_a_bad_key_goes_on_with_a_good_one(engine_with, office, purpose):
    failed = await engine_with(ScriptedModel(CHAIN, replies={purpose: ModelError("auth", "Bad key.")})).run(
        "Go."
    )
    assert (failed.status, "Bad key." in failed.error) == ("failed", True)
    model = ScriptedModel(CHAIN)
    result = await engine_with(model).resume(failed.run_id)
    assert (result.status, result.error, office.sent) == ("achieved", None, ["a"])
    assert model.requests[0].purpose == purpose


@pytest.mark.parametrize("more", [{}, {"max_calls": 20}])
async def test_a_run_that_spent_its_budget_goes_on(engine_with, office, more):
    engine = engine_with(ScriptedModel(CHAIN, answer="Whole."))
    spent = await engine.run("Go.", mode="dag", max_calls=2)
    assert (spent.status, "max_calls" in spent.error, "Result of b." in spent.answer) == (
        "not_achieved",
        True,
        True,
    )
    result = await engine.resume(spent.run_id, **more)
    assert (result.status, result.answer, result.usage.calls, office.sent) == ("achieved", "Whole.", 4, ["a"])


async def test_a_cancelled_run_goes_on_and_its_stream_ends_at_the_last_done(engine_with, office):
    hold = Hold()
    run = await engine_with(ScriptedModel(CHAIN, steps={"b": hold})).start("Go.")
    await hold.reached.wait()
    await run.cancel()
    assert (await engine_with(ScriptedModel(CHAIN)).resume(run.id)).status == "achieved"
    ends = [
        getattr(event, "status", None)
        for event in await events_of(run)
        if event.type in ("done", "run_resumed")
    ]
    assert (ends, office.sent) == (["cancelled", None, "achieved"], ["a"])


async def test_a_run_with_a_live_owner_is_refused(engine_with):
    hold = Hold("Done.")
    run = await engine_with(ScriptedModel(steps={"step": hold})).start("Go.")
    await hold.reached.wait()
    await run.state()
    with pytest.raises(PlanloomError, match="process"):
        await engine_with(ScriptedModel()).resume(run.id)
    hold.release()
    assert (await run.result()).status == "achieved"


async def test_resuming_a_finished_run_asks_nothing(engine_with):
    first, model = await engine_with(ScriptedModel()).run("Go."), ScriptedModel()
    assert (await engine_with(model).resume(first.run_id), model.requests) == (first, [])


class Mailer:
    """Its first call never returns."""

    def __init__(self):
        self.keys, self.reached = [], asyncio.Event()

    async def mail(self, run: ToolContext) -> str:
        """Mails."""
        self.keys.append(run.idempotency_key)
        self.reached.set()
        return await asyncio.sleep(60 if len(self.keys) == 1 else 0, "mailed")


@pytest.mark.parametrize(
    ("word", "calls", "status"), [("rerun", 2, "completed"), ("done", 1, "completed"), ("fail", 1, "failed")]
)
async def test_a_call_in_doubt_waits_for_the_users_word(engine_with, word, calls, status):
    mailer = Mailer()
    engine = engine_with(ScriptedModel(steps={"step": [call("mail"), "Mailed."]}), [mailer.mail])
    run = await engine.start("Go.")
    await mailer.reached.wait()
    await run.cancel()

    waiting = await engine.resume(run.id, approvals="grant")
    assert (waiting.status, waiting.approvals[0].kind, len(mailer.keys)) == ("waiting", "in_doubt", 1)
    with pytest.raises(PlanloomError, match="rerun, done or fail"):
        await run.answer(waiting.approvals[0].approval_id)
    result = await engine.resume(run.id, in_doubt=word)
    assert (result.steps[0].status, len(mailer.keys), len(set(mailer.keys))) == (status, calls, 1)


@pytest.mark.looptime
async def test_a_call_that_timed_out_is_not_made_again_by_a_later_plan(engine_with):
    mailer = Mailer()
    model = ScriptedModel([direct("a", "mail")], replans=[[direct("b", "mail")]])
    waiting = await engine_with(model, [mailer.mail], DAG_STEP_TIMEOUT=1).run("Go.")
    assert (waiting.status, waiting.approvals[0].kind, len(mailer.keys)) == ("waiting", "in_doubt", 1)
    assert "it may have happened" in asked(model, "plan")[1]
