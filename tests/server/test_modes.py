"""Every kind of planning, over HTTP."""

import json
from pathlib import Path

import yaml

from planloom import tool
from planloom.testing import ScriptedModel, call
from tests.helpers import asked
from tests.server.rig import CHAIN


@tool(read_only=True)
def population(city: str) -> str:
    """How many live in a city."""
    return f"{city} has {len(city)}00,000."


async def results(api, run_id):
    assert (await api.done(run_id))["status"] == "achieved"
    return {step["id"]: step["result"] for step in (await api.state(run_id))["steps"]}


async def test_direct_is_one_call(serve):
    api = await serve(ScriptedModel(answer="Four."), [population])
    done = await api.done(await api.start("2 + 2?", "direct"))
    assert (done["answer"], done["usage"]["calls"]) == ("Four.", 1)


async def test_a_graph_is_sent_back_then_edited_then_run(serve):
    model = ScriptedModel(CHAIN, replans=[CHAIN], verdict=True)
    api = await serve(model)
    run_id = await api.start(approve=True)
    first = await api.asked(run_id)
    assert [step["id"] for step in first["plan"]["steps"]] == ["a", "b"]
    await api.decide(first, False, comment="Look twice.")
    second = await api.asked(run_id)
    assert "Look twice." in asked(model, "plan")[-1]
    assert not asked(model, "turn")

    a, b = second["plan"]["steps"]
    refused = await api.decide(second, status=400, plan={"steps": [a | {"dependencies": ["b"]}, b]})
    assert "cycle" in refused["detail"]
    await api.decide(second, plan={"steps": [a, {"id": "mine", "task": "My own.", "dependencies": ["a"]}]})
    assert list(await results(api, run_id)) == ["a", "mine"]


async def test_a_plan_document_is_commented_on_edited_and_ticked(serve):
    model = ScriptedModel(
        steps={"plan": "# Plan\n\n- [ ] Draft\n", "plan-2": "# Plan\n\n- [ ] Draft\n- [ ] Check\n"}
    )
    api = await serve(model)
    run_id = await api.start(mode="plan")
    await api.decide(await api.asked(run_id), False, comment="Add a check.")
    review = await api.asked(run_id)
    assert "- [ ] Check" in review["document"]
    assert "open items" in (await api.decide(review, status=400, plan="Only prose."))["detail"]
    await api.decide(review, plan="# Plan\r\n\r\n* [ ] Write it\r\n\r\nSome prose.\r\n\r\n* [ ] Prove it\r\n")
    await results(api, run_id)
    assert "Prove it" in asked(model, "turn", "2")[0]
    assert "Result of 1." in asked(model, "turn", "2")[0]
    document = await api.get(f"/api/runs/{run_id}/files/{review['subject']}")
    assert document.text.count("[x]") == 2


async def test_spec_reviews_three_documents_and_ends_with_evidence(serve):
    drafts = {
        "requirements": "## Acceptance criteria\n\n- AC-1: It adds.\n",
        "design": "One function.",
        "tasks": "## Tasks\n\n- [ ] Write it (AC-1, AC-2)\n",
    }
    criteria = [{"id": f"AC-{n}", "met": True, "evidence": f"Test {n} passed."} for n in (1, 2)]
    api = await serve(ScriptedModel(steps=drafts, verdict={"criteria": criteria}))
    run_id = await api.start(mode="spec")
    await api.decide(await api.asked(run_id), plan=drafts["requirements"] + "- AC-2: It subtracts.\n")
    await api.decide(await api.asked(run_id))
    tasks = await api.asked(run_id)
    refused = await api.decide(tasks, status=400, plan="- [ ] Write it (AC-1)\n")
    assert "No task serves AC-2" in refused["detail"]
    await api.decide(tasks)
    done = await api.done(run_id)
    assert "| AC-2: It subtracts. | 1 | yes | Test 2 passed. |" in done["answer"]
    assert [Path(path).name for path in done["files"]] == ["requirements.md", "design.md", "tasks.md"]


async def test_a_team_works_once_its_list_is_approved(serve):
    tasks = [{"id": "api", "task": "Build it.", "blocks": ["docs"]}, {"id": "docs", "task": "Describe it."}]
    turns = [
        call("broadcast", content="The port is 81."),
        call("add_task", id="tests", task="Test it."),
        "Built.",
    ]
    model = ScriptedModel(tasks, steps={"api": turns})
    api = await serve(model)
    run_id = await api.start(mode="team")
    await api.decide(await api.asked(run_id))
    assert (await results(api, run_id)).keys() == {"api", "docs", "tests"}
    events = await api.events(run_id)
    assert [each["content"] for each in events if each["type"] == "team_message"] == ["The port is 81."]
    assert all(each["agent"] for each in events if each.get("event") == "started")
    assert "Built." in asked(model, "turn", "docs")[0]


async def test_a_plan_is_exported_edited_and_run_with_no_planner(serve):
    look = {"id": "look", "task": "Look.", "tool_hint": "population", "tool_arguments": '{"city": "Graz"}'}
    model = ScriptedModel([look])
    api = await serve(model, [population])
    run_id = await api.start()
    assert await results(api, run_id) == {"look": "Graz has 400,000."}
    plan = await api.ok("GET", f"/api/runs/{run_id}/plan")
    assert yaml.safe_load((await api.get(f"/api/runs/{run_id}/plan?format=yaml")).text) == plan

    plan["steps"][0]["tool_arguments"]["city"] = "${city}"
    assert "${city}" in await api.refusal("POST", "/api/runs", 400, json={"goal": "Again.", "plan": plan})
    again = await api.start("Again.", "auto", plan=plan, parameters={"city": "Marseille"})
    assert await results(api, again) == {"look": "Marseille has 900,000."}
    assert len(asked(model, "plan")) == 1


async def test_a_step_fans_out_over_items(serve):
    each = {"id": "each", "task": "Size ${item}.", "dependencies": ["list"], "for_each": "list"}
    each |= {"tool_hint": "population", "tool_arguments": {"city": "${item}"}}
    api = await serve(ScriptedModel(steps={"list": json.dumps(["Graz", "Porto"])}), [population])
    found = await results(api, await api.start(plan={"steps": [{"id": "list", "task": "List."}, each]}))
    assert "Graz has 400,000." in found["each"]
    assert "Porto has 500,000." in found["each"]
