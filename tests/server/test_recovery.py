"""Which interrupted runs a server takes up."""

import time

import pytest

from planloom import Engine
from planloom.core.events import CancelRequested, RunResumed
from planloom.server import recovery
from planloom.server.app import build_app
from planloom.server.service import Service
from planloom.testing import ScriptedModel
from tests.helpers import until
from tests.server.rig import TOKEN, Api, serving


@pytest.fixture
def interrupt(hold):
    """Leaves a run interrupted in its first step, with `events` after that."""

    async def interrupt(*events, tools=(), served=True, workspace="."):
        model = ScriptedModel(steps={"step": hold.then("Found.")})
        async with Engine(tools, model=model, workspace=workspace) as engine:
            arrived = hold.arrived
            run = await engine.start("Do it.", mode="dag", launch={"outlives_server": served})
            await until(lambda before=arrived: hold.arrived > before)
        async with Engine([], model=model) as engine:
            for event in events:
                await engine.log.post(run.id, event.model_copy(update={"time": time.time()}))
        return run.id

    return interrupt


async def test_only_a_servers_own_runs_go_on(serve, interrupt, send, tmp_path, caplog):
    (tmp_path / "other").mkdir()
    left = [
        await interrupt(served=False),
        await interrupt(workspace="other"),
        lacks_tool := await interrupt(tools=[send]),
        crashes := await interrupt(*[RunResumed()] * recovery.MAX_RESUMES_WITHOUT_PROGRESS),
    ]
    cancelled, own = await interrupt(CancelRequested()), await interrupt()
    api = await serve()
    assert (await api.done(own))["status"] == "achieved"
    assert (await api.done(cancelled))["status"] == "cancelled"
    assert [(await api.state(run_id))["status"] for run_id in left] == ["interrupted"] * 4
    assert [message.split()[1] for message in caplog.messages] == [lacks_tool, crashes]
    await api.ok("POST", f"/api/runs/{crashes}/resume")
    assert (await api.done(crashes))["status"] == "achieved"


async def test_runs_are_taken_up_later_too_and_within_the_limit(serve, interrupt, monkeypatch):
    monkeypatch.setattr(recovery, "SWEEP_SECONDS", 0.05)
    runs = [await interrupt(), await interrupt()]
    api = await serve(PLANLOOM_MAX_RUNS=1)
    runs.append(await interrupt())
    spans = []
    for run_id in runs:
        events = await api.events(run_id)
        assert events[-1]["status"] == "achieved"
        spans += [event["time"] for event in events if event["type"] in ("run_resumed", "done")]
    assert len(spans) == 6
    assert spans == sorted(spans)


async def test_an_answer_that_was_recorded_just_before_a_crash_is_acted_on(serve):
    async with Engine([], model=ScriptedModel()) as engine:
        unanswered, answered = [
            await (await engine.start("Do it.", approve=True, launch={"outlives_server": True})).result()
            for _ in range(2)
        ]
        before = await engine.log.summary(unanswered.run_id)
        await engine.log.post(answered.run_id, answered.approvals[0].model_copy(update={"status": "granted"}))
    api = await serve()
    assert (await api.done(answered.run_id))["status"] == "achieved"
    assert (await api.reaches(unanswered.run_id, "waiting"))["last_seq"] == before.last_seq


async def test_a_run_does_not_go_on_with_a_tool_that_the_server_denies(interrupt, send, caplog):
    run_id = await interrupt(tools=[send])
    host = Service(Engine([send], model=ScriptedModel()), TOKEN, deny_tools=["send"])
    async with serving(build_app(host)) as url, Api(url) as api:
        await until(lambda: "does not allow: send" in caplog.text)
        assert "does not allow: send" in await api.refusal("POST", f"/api/runs/{run_id}/resume", 409)
        assert (await api.ok("POST", f"/api/runs/{run_id}/cancel"))["status"] == "cancelled"
