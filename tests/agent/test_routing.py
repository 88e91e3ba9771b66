import json
from pathlib import Path

import pytest

from planloom import Engine, tool
from planloom.core.messages import Reply
from planloom.models.protocol import ModelError
from planloom.testing import ScriptedModel, call
from tests.agent.harness import look, offered, one_step, play
from tests.helpers import step, text_of

LEGAL = {"route": {"mode": "react", "domain_hint": "legal"}}
web_search = tool(lambda query: "A page.", name="web_search", read_only=True)
read_skill = tool(lambda name: "A skill.", name="read_skill", read_only=True)
SEARCH = call("web_search", query="tort")


def purposes(model):
    return [request.purpose for request in model.requests]


async def test_each_role_gets_its_own_work():
    hints = {"plain": None, "quick": "fast", "deep": "Reasoning", "own": "counsel", "odd": "unheard-of"}
    plan = [step(id_, model_hint=hint) for id_, hint in hints.items()]
    models = {name: ScriptedModel(plan, name=name) for name in ("smart", "fast", "reasoning", "counsel")}
    played = await play(ScriptedModel(name="general"), mode="auto", models=models)
    work = {(e.step_id or e.purpose): (e.role, e.model, e.provider) for e in played.of("model_call")}
    roles = {"route": "fast", "plan": "smart", "verdict": "smart", "answer": "smart", "plain": "general"}
    roles |= {"quick": "fast", "deep": "reasoning", "own": "counsel", "odd": "general"}
    assert work == {what: (role, role, "custom") for what, role in roles.items()}


async def test_reasoning_falls_back_on_smart_and_fast_on_general():
    smart = ScriptedModel([step("quick", model_hint="fast"), step("deep", model_hint="reasoning")])
    played = await play(ScriptedModel(), models={"smart": smart})
    assert [request.step_id for request in played.model.requests] == ["quick"]
    assert [request.step_id for request in smart.requests if request.step_id] == ["deep"]


async def test_auto_is_the_default():
    async with Engine([], model=(model := ScriptedModel())) as engine:
        await engine.run("Go.")
    assert purposes(model) == ["route", "plan", "turn", "verdict", "answer"]


@pytest.mark.parametrize(
    ("reply", "mode", "domain"),
    [
        ({"mode": "react", "domain_hint": None}, "react", None),
        ({"mode": "DAG", "domain_hint": "Medical"}, "dag", "medical"),
        ('Sure:\n```json\n{"mode": "dag", "domain_hint": "cooking",}\n```', "dag", None),
        ({"mode": "team"}, "react", None),
        ("I cannot say.", "react", None),
        (ModelError("transient", "Down."), "react", None),
    ],
)
async def test_the_route_is_read_as_meant_or_else_is_react(reply, mode, domain):
    played = await play(ScriptedModel(replies={"route": reply}), mode="auto")
    [routing] = played.of("routing")
    assert (routing.mode, routing.domain_hint, played.result.status) == (mode, domain, "achieved")
    assert bool(played.asked("plan")) == (mode == "dag")


@pytest.mark.parametrize("purpose", ["route", "plan", "turn", "verdict"])
@pytest.mark.parametrize(("kind", "named"), [("auth", "LLM_API_KEY"), ("billing", "Add credit")])
async def test_a_refused_key_or_an_empty_account_ends_the_run_at_once(purpose, kind, named):
    played = await play(ScriptedModel(replies={purpose: ModelError(kind, "No.")}), mode="auto")
    assert played.result.status == "failed" and named in played.result.error
    assert purposes(played.model)[-1] == purpose and len(played.asked(purpose)) == 1


async def test_direct_is_one_pass_without_tools():
    played = await play(ScriptedModel(answer="Four."), look, mode="direct", instructions="Be brief.")
    [request] = played.model.requests
    assert (played.result.answer, played.result.status, request.tools) == ("Four.", "achieved", ())
    assert "Be brief." in request.messages[0].content


async def test_react_streams_its_answer_but_not_what_leads_up_to_a_call():
    answer = "A long answer. " * 40
    preamble = Reply(text="Let me look.", tool_calls=(call("look", key="a"),))
    played = await play(one_step(preamble, answer), look, mode="react")
    assert played.result.answer == answer and purposes(played.model) == ["turn", "turn"]
    assert all(event.status == "delta" for event in played.of("answer"))
    assert played.of("answer")[0].seq < played.of("model_call")[-1].seq


async def test_the_planner_is_told_the_domain_and_its_skills():
    model = ScriptedModel(replies={"route": {"mode": "dag", "domain_hint": "financial"}})
    asked = (await play(model, read_skill, mode="auto")).asked("plan")[0].messages[-1].content
    assert "financial work" in asked and '"reasoning"' in asked and "read_skill" in asked


async def test_a_specialist_uses_the_reasoning_model_and_must_search_first():
    expert = one_step("From memory.", SEARCH, "Checked.")
    played = await play(ScriptedModel(replies=LEGAL), web_search, mode="auto", models={"reasoning": expert})
    assert purposes(played.model) == ["route"] and "check every citation" in text_of(expert.requests[0])
    assert [event.content for event in played.of("answer")] == ["Checked."]


@pytest.mark.parametrize(
    ("tools", "turns"),
    [
        ([], ["From memory."]),
        ([web_search], ["From memory."]),
        ([web_search], ["From memory.", ModelError("invalid", "No.")]),
        ([tool(lambda query: 1 / 0, name="web_search", read_only=True)], [SEARCH, "From memory."]),
    ],
    ids=["no tool", "it will not search", "the model fails", "the search fails"],
)
async def test_without_a_search_the_answer_says_that_its_citations_are_unchecked(tools, turns):
    answer = (await play(one_step(*turns, replies=LEGAL), *tools, mode="auto")).result.answer
    assert answer.startswith("From memory.") and answer.count("are unchecked") == 1


async def test_a_specialist_always_keeps_its_skills_and_search():
    others = [tool(lambda: "", name=f"t{n}") for n in range(12)]
    model = one_step(SEARCH, "Checked.", replies=LEGAL | {"selection": {"tools": ["t1"]}})
    played = await play(model, web_search, read_skill, *others, mode="auto")
    assert offered(played.asked("turn")[0]) == {"t1", "web_search", "read_skill", "request_tools"}


async def test_a_step_keeps_the_model_that_it_began_with():
    fast = one_step(call("look", key="a"), ModelError("transient", "Down."), call("nothing"), "Found.")
    played = await play(ScriptedModel([step("step", model_hint="fast")]), look, models={"fast": fast})
    [started] = [event for event in played.of("step_progress") if event.event == "started"]
    assert (started.role, purposes(fast), played.asked("turn")) == ("fast", ["turn"] * 4, [])


@pytest.mark.parametrize(
    ("purpose", "reply"),
    [
        ("route", {"mode": "dag"}),
        ("plan", {"steps": [step("step")]}),
        ("selection", {"tools": ["t1"]}),
        ("citations", {"sound": True}),
        ("verdict", {"achieved": True}),
    ],
)
async def test_every_structured_reply_has_the_three_levels(purpose, reply):
    def only_in_prose(request):
        return "Hmm." if request.schema or request.json_mode else f"Here it is: {json.dumps(reply)}"

    tools = [tool(lambda: "", name=f"t{n}") for n in range(13)]
    replies = {"selection": {"tools": ["t1"]}, purpose: only_in_prose}
    played = await play(one_step("See 410 U.S. 113.", replies=replies), *tools, mode="auto")
    levels = [(bool(request.schema), request.json_mode) for request in played.asked(purpose)]
    assert levels == [(True, False), (False, True), (False, True), (False, False)]
    assert (played.result.answer, offered(played.asked("turn")[0]) & {"t1", "t2"}) == ("Done.", {"t1"})


async def test_a_specialist_who_cites_nothing_but_the_users_file_is_not_sent_to_the_web():
    Path("contract.txt").write_text("Deliver by 1 May.")
    model = ScriptedModel(replies=LEGAL, steps={"react": [call("read_file", path="contract.txt"), "1 May."]})
    async with Engine(extra_tools=[web_search], model=model) as engine:
        assert (await engine.run("When is it due?")).answer == "1 May."
    assert sum(request.purpose == "turn" for request in model.requests) == 2
