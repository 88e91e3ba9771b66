"""Workers and servers that die, freeze, leave or lack something."""

import asyncio
import signal
import time
from dataclasses import replace
from datetime import datetime

import pytest

from planloom.core.events import Approval, RunStarted
from planloom.errors import PlanloomError
from planloom.testing import call
from tests.cluster.rig import steps
from tests.helpers import first_event, until

pytestmark = pytest.mark.heartbeat
QUICK = {"PLANLOOM_TEMPORAL_HEARTBEAT_SECONDS": "4"}


@pytest.fixture
def start(rig):
    """Starts workers that end with the test."""
    workers = []

    async def start(*words, **settings):
        workers.append(await asyncio.to_thread(rig.worker, *words, **settings))
        return workers[-1]

    yield start
    for worker in workers:
        worker.stop()


async def dismiss(worker):
    """Not a kill: that could catch it holding a task, which the next worker would get a heartbeat later."""
    worker.send(signal.SIGTERM)
    assert await asyncio.to_thread(worker.process.wait) == 0


async def test_a_killed_workers_run_moves_on_and_its_side_effect_is_put_to_the_user(rig, start):
    script = {"a": [call("send", key="a"), call("watch"), "Seen."], "b": [call("ship"), "Shipped."]}
    rig.script(steps("a", "b"), steps=script)
    doomed = await start(**QUICK)
    async with rig.engine(**QUICK) as engine:
        run = await engine.start("Ship.", mode="dag", approvals="grant")
        await rig.doing(run, "watch:began")
        await rig.doing(run, "ship:began")
        await first_event(run, tool="watch")
        doomed.stop()
        assert (await engine.log.summary(run.id)).status == "running"
        rig.let_go(run)
        await start(**QUICK)
        waiting = await run.result()
        [asked] = waiting.approvals
        assert (waiting.status, asked.kind, asked.tool) == ("waiting", "in_doubt", "ship")
        await run.answer(asked.approval_id, in_doubt="done")
        assert (await run.result()).status == "achieved"
    assert (rig.did(run.id)["send:a"], rig.did(run.id)["ship:began"]) == (1, 1)
    assert (rig.asked("plan"), rig.asked("turn")) == (1, 5)


async def test_a_frozen_worker_that_comes_back_writes_nothing_and_starts_no_side_effect(rig, start):
    """Its model replies while it is frozen, so the call to `send` is the first thing that it wakes to."""
    frozen = []

    async def reply_when_frozen(request):
        await until(lambda: frozen)
        return call("send", key="a")

    rig.script(steps("a"), steps={"a": [reply_when_frozen, call("watch"), "Sent."]})
    sleeper = await start(**QUICK)
    async with rig.engine(**QUICK) as engine:
        run = await engine.start("Send.", mode="dag")
        await until(lambda: rig.asked("turn"))
        await first_event(run, name="planning", status="done")
        sleeper.send(signal.SIGSTOP)
        frozen.append(True)
        heir = await start(**QUICK)
        await rig.doing(run, "watch:began")
        sleeper.send(signal.SIGCONT)
        await dismiss(sleeper)  # it ends once it has dealt with all that it held
        rig.let_go(run)
        assert (await run.result()).status == "achieved"
        events = await engine.log.read(run.id)
    assert [entry for entry in rig.ledger(run.id) if entry[0] == "send:a"] == [("send:a", heir.process.pid)]
    assert (
        sum(event.type == "model_call" and event.purpose == "turn" and not event.error for event in events)
        == 3
    )


async def test_sigterm_lets_calls_finish_and_hands_the_rest_on(rig, engine, start):
    told = []

    async def slow(request):
        await until(lambda: told)
        return call("send", key="b")

    rig.script(steps("a", "b"), steps={"a": [call("ship"), "Shipped."], "b": [slow, "Sent."]})
    leaver = await start(PLANLOOM_WORKER_GRACE_SECONDS="300")
    run = await engine.start("Ship.", mode="dag")
    await rig.doing(run, "ship:began")
    await until(lambda: rig.asked("turn") == 2)
    heir = await start()
    leaver.send(signal.SIGTERM)
    await until(lambda: (run.id, "") in rig.cluster.claims(rig.cluster.owner(heir)))
    told.append(True)
    await rig.doing(run, "send:b")
    assert leaver.process.poll() is None
    rig.let_go(run)
    assert (await run.result()).status == "achieved"
    assert await asyncio.to_thread(leaver.process.wait) == 0
    old, new = leaver.process.pid, heir.process.pid
    assert rig.ledger(run.id) == [("ship:began", old), ("send:b", new), ("ship:ended", old)]
    assert (rig.asked("plan"), rig.asked("turn")) == (1, 4)
    assert leaver.output.splitlines()[1:] == ["It has handed its work on."]


async def test_a_side_effect_that_outlasts_the_grace_is_in_doubt(rig, engine, start):
    rig.script(steps("a"), steps={"a": [call("ship"), "Shipped."]})
    leaver = await start(PLANLOOM_WORKER_GRACE_SECONDS="0.5")
    run = await engine.start("Ship.", mode="dag")
    await rig.doing(run, "ship:began")
    await dismiss(leaver)
    await start()
    assert [asked.kind for asked in (await run.result()).approvals] == ["in_doubt"]


async def test_a_worker_that_lacks_a_tool_says_so(rig, engine, start):
    rig.script()
    unfit = await start("--deny-tool", "send,pay")
    failed = await engine.run("Think.", mode="dag")
    assert failed.status == "failed"
    for text in (failed.error, unfit.output):
        assert "lacks these tools: pay, send. Start every worker with the same tool options" in text
    assert rig.models.requests == []
    await dismiss(unfit)
    await start()
    assert (await engine.resume(failed.run_id)).status == "achieved"


async def test_a_run_that_keeps_killing_its_workers_is_failed(rig, engine):
    from temporalio.testing import ActivityEnvironment

    from planloom.runtime.cluster.activity import MAX_ATTEMPTS, Activity
    from planloom.runtime.cluster.connection import Temporal
    from planloom.runtime.cluster.workflow import Job

    rig.script()
    run = await engine.start("Think.")
    temporal = ActivityEnvironment()
    temporal.info = replace(temporal.info, attempt=MAX_ATTEMPTS + 1, started_time=datetime.now())
    activity = Activity(engine, Temporal(engine.settings), "last", ())
    assert await temporal.run(activity.work, Job(run.id)) is False
    assert "10 workers in a row died" in (await run.result()).error
    assert rig.models.requests == []


async def test_with_no_worker_a_run_says_so_and_can_be_cancelled(rig):
    async with rig.engine(PLANLOOM_TEMPORAL_QUEUE="deserted") as engine:
        run = await engine.start("Think.")
        assert "Start `planloom worker`" in (await first_event(run, type="notice")).message
        assert (await engine.log.summary(run.id)).status == "running"
        await run.cancel()
        assert (await run.result()).status == "cancelled"


async def test_what_a_dying_server_never_told_temporal_is_taken_up(rig, engine, start):
    rig.script()
    worker = await start()
    waiting = await engine.run("Think.", mode="dag", approve=True)
    await dismiss(worker)
    long_ago = time.time() - 3600
    granted = Approval(**dict(waiting.approvals[0]) | {"status": "granted", "plan": None, "time": long_ago})
    await engine.log.post(waiting.run_id, granted)
    for run_id, placed in ("forgotten", True), ("local", False):
        started = RunStarted(run_id=run_id, goal="Think.", mode="direct", time=long_ago)
        await engine.log.create(started, placed=placed).release()
    await start()
    for run_id in (waiting.run_id, "forgotten"):
        assert (await engine.handle(run_id).result()).status == "achieved"
    assert (await engine.log.summary("local")).status == "interrupted"  # until the user asks for it
    assert (await engine.resume("local")).status == "achieved"


async def test_a_run_that_temporal_never_got_is_not_kept(rig, monkeypatch):
    from benchmarks.servers import TemporalServer

    monkeypatch.setattr("planloom.runtime.cluster.connection.PATIENCE_SECONDS", 0.1)
    with TemporalServer() as temporal:
        async with rig.engine(PLANLOOM_TEMPORAL_ADDRESS=temporal.address) as engine:
            await engine.start("Think.", conversation_id="outage")
            temporal.stop()
            with pytest.raises(PlanloomError, match="that the server is up"):
                await engine.start("Think again.", conversation_id="outage")
            [kept] = await engine.log.runs(conversation_id="outage")
            await engine.handle(kept.run_id).cancel()
    assert kept.goal == "Think."
