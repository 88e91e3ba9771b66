"""Starting, showing and steering runs."""

import asyncio

import pytest

from planloom import Engine
from planloom.models.protocol import ModelError
from planloom.testing import ScriptedModel, call
from tests.helpers import asked
from tests.server.rig import CHAIN, answer_in, read_until


async def test_a_run_is_started_streamed_and_shown(serve):
    api = await serve(ScriptedModel(CHAIN, answer="42"))
    run_id = await api.start("What is it?")
    events = await api.events(run_id)
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert (events[0]["type"], events[0]["goal"]) == ("run_started", "What is it?")
    assert (events[-1]["status"], events[-1]["answer"], answer_in(events)) == ("achieved", "42", "42")
    state = await api.state(run_id)
    assert (state["status"], state["answer"], state["last_seq"]) == ("achieved", "42", len(events))
    assert state["usage"] == events[-1]["usage"]
    assert [(step["id"], step["result"]) for step in state["steps"]] == [
        ("a", "Result of a."),
        ("b", "Result of b."),
    ]


async def test_runs_are_listed_in_pages_newest_first(serve):
    api = await serve()
    started = [await api.start(mode="direct") for _ in range(5)]
    pages, params = [], {"limit": 2}
    while params.get("before", True):
        page = await api.ok("GET", "/api/runs", params=params)
        pages.append([run["run_id"] for run in page["runs"]])
        params["before"] = page["next"]
    assert pages == [started[:2:-1], started[2:0:-1], started[:1]]


async def test_a_follow_up_reaches_the_planner(serve, hold):
    model = ScriptedModel(CHAIN, replans=[[{"id": "c", "task": "In euros."}]], steps={"a": hold.then("9")})
    api = await serve(model)
    run_id = await api.start()
    await hold.reached.wait()
    async with api.listening(run_id) as events:
        summary = await api.ok("POST", f"/api/runs/{run_id}/messages", json={"content": "Use euros."})
        await read_until(events, step_id="b", status="skipped")
    hold.release()
    assert summary["follow_ups"] == ["Use euros."]
    assert (await api.done(run_id))["status"] == "achieved"
    assert "[User follow-up]: Use euros." in asked(model, "plan")[-1]


async def test_a_cancelled_run_resumes_without_repeating_work(serve, hold):
    model = ScriptedModel(CHAIN, steps={"b": hold.then("Used.")})
    api = await serve(model)
    run_id = await api.start()
    await hold.reached.wait()
    assert "running" in await api.refusal("POST", f"/api/runs/{run_id}/resume", 409)
    assert "running" in await api.refusal("DELETE", f"/api/runs/{run_id}", 409)
    assert (await api.ok("POST", f"/api/runs/{run_id}/cancel"))["status"] == "cancelled"
    assert hold.cancelled == 1
    hold.release()
    resumed = await api.ok("POST", f"/api/runs/{run_id}/resume")
    rest = await api.events(run_id, resumed["after"])
    assert (rest[0]["type"], rest[-1]["status"]) == ("run_resumed", "achieved")
    assert len(asked(model, "turn", "a")) == len(asked(model, "plan")) == 1
    ends = [event["status"] for event in await api.events(run_id) if event["type"] == "done"]
    assert ends == ["cancelled", "achieved"]  # only a `done` that is last ends a stream


async def test_a_spent_budget_is_named_and_can_be_raised(serve):
    api = await serve(ScriptedModel(CHAIN))
    run_id = await api.start(max_calls=2)
    done = await api.done(run_id)
    assert (done["status"], done["usage"]["calls"]) == ("not_achieved", 2)
    assert "calls" in done["error"]
    await api.ok("POST", f"/api/runs/{run_id}/resume", json={"max_calls": 20.0})
    assert (await api.done(run_id))["status"] == "achieved"


async def test_a_failed_run_says_why_without_the_key(serve):
    key = "sk-a-key-that-must-not-show"
    api = await serve(ScriptedModel(ModelError("auth", f"The key {key} was refused.")), OTHER_API_KEY=key)
    events = await api.events(await api.start())
    assert events[-1]["status"] == "failed"
    assert "The key [redacted] was refused." in events[-1]["error"]
    assert key not in str(events)


async def test_an_ended_run_cannot_be_steered_but_can_be_deleted(serve):
    api = await serve()
    run_id = await api.start()
    await api.done(run_id)
    await api.refusal("POST", f"/api/runs/{run_id}/messages", 409, json={"content": "More."})
    await api.refusal("POST", f"/api/runs/{run_id}/cancel", 409)
    await api.refusal("POST", f"/api/runs/{run_id}/resume", 409)
    await api.ok("DELETE", f"/api/runs/{run_id}", 204)
    for method, route, body in [
        ("GET", "", None),
        ("DELETE", "", None),
        ("GET", "/events", None),
        ("GET", "/plan", None),
        ("GET", "/files/a.txt", None),
        ("POST", "/cancel", None),
        ("POST", "/resume", None),
        ("POST", "/messages", {"content": "More."}),
        ("POST", "/approvals/x", {"granted": True}),
    ]:
        assert run_id in await api.refusal(method, f"/api/runs/{run_id}{route}", 404, json=body)


async def test_each_of_two_calls_gets_its_own_answer(serve, send, sent):
    turns = [[call("send", to="ann"), call("send", to="bob")], "Sent."]
    api = await serve(ScriptedModel(steps={"step": turns}), [send])
    run_id = await api.start()
    async with api.listening(run_id) as events:
        async for event in events:
            if (event["type"], event.get("status")) == ("approval", "requested"):
                await api.decide(event, event["arguments"] == {"to": "bob"})
    assert (event["status"], sent) == ("achieved", ["bob"])


async def test_an_approval_counts_once(serve, send, sent):
    api = await serve(ScriptedModel(steps={"step": [call("send", to="ann"), "Sent."]}), [send])
    run_id = await api.start()
    approval = await api.asked(run_id)
    await api.decide(approval | {"approval_id": "other"}, status=404)
    path = f"/api/runs/{run_id}/approvals/{approval['approval_id']}"
    await asyncio.gather(*(api.post(path, json={"granted": True}) for _ in range(5)))
    assert (await api.done(run_id))["status"] == "achieved"
    assert sent == ["ann"]
    await api.decide(approval, status=409)


async def test_a_waiting_run_can_be_cancelled(serve):
    api = await serve()
    run_id = await api.start(approve=True)
    await api.asked(run_id)
    assert (await api.ok("POST", f"/api/runs/{run_id}/cancel"))["status"] == "cancelled"
    assert (await api.state(run_id))["approvals"] == []


@pytest.mark.parametrize(
    "word, calls, step", [("rerun", 2, "completed"), ("done", 1, "completed"), ("fail", 1, "failed")]
)
async def test_a_call_in_doubt_waits_for_the_users_word(serve, hold, word, calls, step):
    async def pay() -> str:
        """Pays."""
        await hold()
        return "Paid."

    api = await serve(ScriptedModel(steps={"step": [call("pay"), "It is paid."]}), [pay])
    run_id = await api.start(approvals="grant")
    await hold.reached.wait()
    await api.ok("POST", f"/api/runs/{run_id}/cancel")
    hold.release()
    await api.ok("POST", f"/api/runs/{run_id}/resume")
    doubt = await api.asked(run_id)
    assert (doubt["kind"], doubt["tool"]) == ("in_doubt", "pay")
    assert "rerun, done or fail" in (await api.decide(doubt, status=400))["detail"]
    await api.ok("POST", f"/api/runs/{run_id}/approvals/{doubt['approval_id']}", json={"in_doubt": word})
    await api.done(run_id)
    assert (hold.arrived, (await api.state(run_id))["steps"][0]["status"]) == (calls, step)


async def test_a_run_from_another_folder_is_not_run_again_here(serve, tmp_path):
    (tmp_path / "other").mkdir()
    async with Engine(model=ScriptedModel(), workspace=tmp_path / "other") as engine:
        result = await engine.run("Go.")
    api = await serve(ScriptedModel())
    refusal = await api.ok("POST", f"/api/runs/{result.run_id}/rerun", 409, json={})
    assert f"planloom run --reuse {result.run_id}" in refusal["detail"]


async def test_a_run_with_no_conversation_can_begin_one(serve):
    api = await serve(model := ScriptedModel(answer="Lyon is larger."))
    await api.done(first := await api.start("Lyon or Graz?"))
    name = (await api.ok("POST", f"/api/runs/{first}/conversation"))["conversation_id"]
    await api.done(second := await api.start("Are you sure?", conversation_id=name))
    assert "Lyon is larger." in asked(model, "plan")[-1]
    for run_id in first, second:
        assert await api.ok("POST", f"/api/runs/{run_id}/conversation") == {"conversation_id": name}
        assert (await api.ok("GET", f"/api/runs/{run_id}"))["conversation_id"] == name
    [listed] = (await api.ok("GET", "/api/conversations", params={"q": "graz"}))["conversations"]
    assert (listed["conversation_id"], listed["title"], listed["runs"]) == (name, "Lyon or Graz?", 2)


async def test_a_conversation_gives_later_runs_the_earlier_turns(serve, hold):
    model = ScriptedModel(answer="Lyon is larger.", steps={"react": hold.then("Yes.")})
    api = await serve(model)
    name = (await api.ok("POST", "/api/conversations", 201))["conversation_id"]
    assert (await api.ok("GET", f"/api/conversations/{name}"))["runs"] == []
    await api.done(first := await api.start("Lyon or Graz?", conversation_id=name))
    await api.done(other := await api.start("Something else.", conversation_id="仕事/2 ?#"))
    assert "Lyon" not in asked(model, "plan")[-1]
    second = await api.start("Are you sure?", "react", conversation_id=name)
    await hold.reached.wait()
    assert "Lyon is larger." in asked(model, "turn", "react")[0]

    page = await api.ok("GET", "/api/conversations", params={"limit": 1})
    assert [(each["title"], each["runs"]) for each in page["conversations"]] == [("Lyon or Graz?", 2)]
    page = await api.ok("GET", "/api/conversations", params={"limit": 1, "before": page["next"]})
    assert (page["conversations"][0]["conversation_id"], page["next"]) == ("仕事/2 ?#", None)
    assert (await api.ok("GET", "/api/conversations/仕事%2F2%20%3F%23"))["runs"][0]["run_id"] == other
    shown = await api.ok("GET", f"/api/conversations/{name}")
    assert [run["run_id"] for run in shown["runs"]] == [first, second]

    await api.refusal("DELETE", f"/api/conversations/{name}", 409)
    hold.release()
    await api.done(second)
    await api.ok("DELETE", f"/api/conversations/{name}", 204)
    await api.refusal("GET", f"/api/conversations/{name}", 404)
    assert [run["run_id"] for run in (await api.ok("GET", "/api/runs"))["runs"]] == [other]


async def test_a_run_of_another_workspace_is_shown_but_not_driven(serve, tmp_path):
    (tmp_path / "other").mkdir()
    here, there = await serve(), await serve(workspace="other")
    approval = await here.asked(await there.start(approve=True))
    assert "planloom resume" in (await here.decide(approval, status=409))["detail"]
    await there.decide(approval)
    assert (await here.done(approval["run_id"]))["status"] == "achieved"


async def test_bad_requests_name_the_cause_and_start_nothing(serve):
    api = await serve()
    cycle = {"steps": [CHAIN[0] | {"dependencies": ["b"]}, CHAIN[1]]}
    for body, status, words in [
        ({}, 422, "`goal` is missing"),
        ({"goal": " \n"}, 400, "empty"),
        ({"goal": "x", "mode": "fast"}, 422, "'dag'"),
        ({"goal": "x", "max_call": 3}, 422, "`max_call` is not a field"),
        ({"goal": "x", "max_calls": 0}, 422, "greater than 0"),
        ({"goal": "x", "max_cost": 1}, 400, "price"),
        ({"goal": "x", "deny_tools": ["pyhton"]}, 400, "no tool 'pyhton'"),
        ({"goal": "x", "plan": cycle}, 400, "cycle"),
        ({"goal": "x", "plan": "/etc/plan.yaml"}, 422, "`plan`"),
        ({"goal": "x" * 1_000_001}, 400, "1,000,000"),
        ([], 422, "The body"),
    ]:
        assert words in await api.refusal("POST", "/api/runs", status, json=body)
    as_json = {"Content-Type": "application/json"}
    for content in [b"{", b'{"goal": "\\ud800"}', b'{"goal": "\xff"}', b"[" * 100_000, b'{"max_cost": NaN}']:
        assert "JSON" in await api.refusal("POST", "/api/runs", 422, content=content, headers=as_json)
    assert "Content-Type" in await api.refusal("POST", "/api/runs", 422, data={"goal": "x"})
    assert (await api.ok("GET", "/api/runs"))["runs"] == []


async def test_an_answer_that_neither_grants_nor_denies_leaves_the_question_open(serve):
    api = await serve(ScriptedModel(CHAIN))
    asked = await api.asked(run_id := await api.start(approve=True))
    route = f"/api/runs/{run_id}/approvals/{asked['approval_id']}"
    assert "`granted`" in (await api.ok("POST", route, 400, json={"in_doubt": "done"}))["detail"]
    assert len((await api.state(run_id))["approvals"]) == 1
