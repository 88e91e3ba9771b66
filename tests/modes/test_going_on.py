"""However a run is stopped, it goes on to the same end, and nothing that was finished is done again."""

import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from planloom.testing import ScriptedModel
from tests.helpers import Hold, asked
from tests.modes import jobs
from tests.modes.jobs import JOBS, LEDGER, engine_on, model_for, start
from tests.modes.support import events_of, statuses
from tests.support import slow_except


def take_ledger():
    entries = LEDGER.read_text().split() if LEDGER.exists() else []
    LEDGER.unlink(missing_ok=True)
    return entries


def outline(result, events):
    kinds = Counter(event.type for event in events)
    documents = {event.name: event.content for event in events if event.type == "document"}
    assert all(Path(e.path).read_text() == documents[e.name] for e in events if e.type == "document")
    return (
        result.status,
        result.answer,
        statuses(result),
        documents,
        kinds["team_message"],
        kinds["step_planned"],
    )


async def unbroken(job):
    async with engine_on(model_for(job)) as engine:
        result = await (await start(engine, job)).result()
        events = await events_of(engine, result.run_id)
    assert (result.status, take_ledger()) == ("achieved", [] if job == "direct" else ["a", "b", "c"])
    return result, events


@pytest.mark.parametrize("job", slow_except(JOBS, "spec"))
async def test_a_killed_process(job):
    whole, whole_events = await unbroken(job)
    with subprocess.Popen(
        [sys.executable, "-P", jobs.__file__, job], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            run_id, calls_before = process.stdout.readline().split()
        finally:
            process.kill()
    assert process.returncode == -signal.SIGKILL
    model = model_for(job)
    async with engine_on(model) as engine:
        result = await engine.resume(run_id)
        assert outline(result, await events_of(engine, run_id)) == outline(whole, whole_events)
    assert take_ledger() == ([] if job == "direct" else ["a", "b", "c"])
    assert int(calls_before) + len(model.requests) == whole.usage.calls


@pytest.mark.parametrize("job", slow_except(JOBS, "direct", "team"))
async def test_a_log_that_ends_after_any_event(job):
    whole, events = await unbroken(job)
    meant, model = outline(whole, events), model_for(job)
    async with engine_on(model) as engine:
        for length in range(1, len(events)):
            run_id = f"cut-{length}"
            kept = [event.model_copy(update={"run_id": run_id}) for event in events[:length]]
            kept = [
                e.model_copy(update={"path": f"plans/{run_id}/{e.name}.md"}) if e.type == "document" else e
                for e in kept
            ]
            writer = engine.log.create(kept[0])
            for event in kept[1:]:
                writer.append(event)
            await writer.release()
            model.requests.clear()
            result = await engine.resume(run_id, in_doubt="done")
            begun = [e.arguments["entry"] for e in kept if e.type == "step_progress" and e.tool == "book"]
            assert outline(result, await events_of(engine, run_id)) == meant, kept[-1]
            assert begun + take_ledger() == ([] if job == "direct" else ["a", "b", "c"]), kept[-1]
            assert len(model.requests) + sum(e.type == "model_call" for e in kept) <= whole.usage.calls, kept[
                -1
            ]


@pytest.mark.parametrize("job", [job for job in JOBS if job != "direct"])
async def test_a_budget_that_is_spent_after_every_second_call(job):
    whole, _ = await unbroken(job)
    model = model_for(job)
    async with engine_on(model) as engine:
        result, allowed = await (await start(engine, job, max_calls=2)).result(), 2
        while allowed < whole.usage.calls:
            assert (result.status, len(model.requests)) == ("not_achieved", allowed)
            assert "max_calls" in result.error
            allowed += 2
            result = await engine.resume(result.run_id, max_calls=allowed)
    assert (result.status, result.answer, take_ledger()) == ("achieved", whole.answer, ["a", "b", "c"])
    assert len(model.requests) == whole.usage.calls


async def test_direct_mode_is_one_call_without_tools_and_takes_a_follow_up():
    held = Hold()
    model = ScriptedModel(answer=lambda request: held if request.round == 1 else "Bonjour.")
    async with engine_on(model) as engine:
        run = await engine.start("Greet me", mode="direct")
        await held.reached.wait()
        await run.follow_up("In French")
        result = await run.result()
    assert (result.status, result.answer, result.steps) == ("achieved", "Bonjour.", ())
    assert [bool(request.tools) for request in model.requests] == [False, False]
    assert "In French" in asked(model, "answer")[1]
