"""Work that begins before it is known to be wanted."""

import asyncio
import json
from dataclasses import replace

import pytest

from planloom import Engine, Hooks
from planloom.core.events import Phase, StepPlanned, StepProgress
from planloom.models import ModelError
from planloom.testing import ScriptedModel, call
from tests.agent.harness import writer
from tests.engine.stagehands import Dribbling
from tests.helpers import Hold, step, until
from tests.model_server import ModelServer


def once(model, purpose, reply):
    """A reply that is given only once the model has been asked for something else."""

    async def wait(_=None):
        await until(lambda: any(request.purpose == purpose for request in model.requests))
        await asyncio.sleep(0.005)
        return reply

    return wait


def slow_to_route(route, **script):
    model = ScriptedModel(**script)
    model._replies["route"] = once(model, "turn", route)
    return model


@pytest.mark.parametrize(
    ("route", "turns", "written"),
    [
        ({"mode": "react"}, 2, ["x"]),
        ({"mode": "dag"}, 1, []),
        ({"mode": "react", "domain_hint": "legal"}, 3, ["x"]),
    ],
)
async def test_the_first_turn_is_asked_beside_the_router_and_used_only_if_it_fits(route, turns, written):
    write, wrote = writer()
    model = slow_to_route(route, steps={"react": [call("write", text="x"), "Written."]})
    with ModelServer(model) as server:
        async with Engine([write], settings=server.env) as engine:
            result = await engine.run("Go.")
            events = await engine.log.read(result.run_id)
    assert (result.status, wrote) == ("achieved", written)
    assert sum(request.step_id == "react" for request in model.requests) == turns
    assert result.usage.calls == len(model.requests)
    before = events[: [event.type for event in events].index("routing")]
    assert {event.type for event in before} <= {"run_started", "model_call"}


@pytest.mark.parametrize(
    "arguments",
    [
        {"max_calls": 10},
        {"max_tokens": 10_000},
        {"instructions": "Be brief.", "history": [{"role": "user", "content": "Hello."}]},
        {"attachments": ["notes.txt"]},
    ],
    ids=lambda arguments: next(iter(arguments)),
)
async def test_the_hedge_is_the_request_that_the_step_makes(arguments, tmp_path):
    (tmp_path / "notes.txt").write_text("A note. " * 5000)
    model = slow_to_route({"mode": "react"})
    async with Engine([], model=model, settings={"LLM_CONTEXT_SIZE": 400_000}) as engine:
        result = await engine.run("Go.", **arguments)
    assert (result.status, [request.purpose for request in model.requests]) == ("achieved", ["route", "turn"])


async def test_a_hook_sees_a_hedged_request_once_and_before_it_is_sent():
    seen = []

    class Mask(Hooks):
        async def before_model(self, request, run):
            seen.append(request.purpose)
            masked = [
                m.model_copy(update={"content": m.content.replace("4111", "X")}) for m in request.messages
            ]
            return replace(request, messages=masked)

    model = slow_to_route({"mode": "react"})
    async with Engine([], model=model, hooks=[Mask()]) as engine:
        assert (await engine.run("Charge 4111.")).status == "achieved"
    assert seen == [request.purpose for request in model.requests] == ["route", "turn"]
    assert "4111" not in repr(model.requests)


async def test_a_hedge_that_is_not_logged_yet_counts_against_the_budget():
    model = slow_to_route(ModelError("transient", "Down.", retry_after=0.001))
    async with Engine([], model=model, settings={"LLM_MAX_RETRIES": 20}) as engine:
        result = await engine.run("Go.", max_calls=10)
    assert "max_calls" in result.error
    assert len(model.requests) == result.usage.calls == 10


@pytest.mark.parametrize(("settings", "budget"), [({"LLM_MAX_REQUESTS": 1}, {}), ({}, {"max_calls": 5})])
async def test_no_hedge_holds_up_the_router_or_takes_much_of_a_budget(settings, budget):
    async def route(_):
        await asyncio.sleep(0.02)
        return {"mode": "dag"}

    async with Engine([], model=ScriptedModel(replies={"route": route}), settings=settings) as engine:
        result = await engine.run("Go.", **budget)
    assert (result.status, result.usage.calls) == ("achieved", 5)


async def test_a_run_does_not_wait_for_the_routers_explanation():
    model = Dribbling(ScriptedModel(), "route", '{"mode": "dag", "domain_hint": null, "expl', Hold())
    async with Engine([], model=model) as engine:
        result = await engine.run("Go.")
    assert (result.status, [each.id for each in result.steps]) == ("achieved", ["step"])


async def test_after_many_calls_the_answer_is_drafted_beside_the_verdict():
    model = ScriptedModel([step(f"s{n}") for n in range(20)], answer="Drafted.")
    model._replies["verdict"] = once(model, "answer", json.dumps({"achieved": True}))
    async with Engine([], model=model) as engine:
        assert (await engine.run("Go.", mode="dag")).answer == "Drafted."


@pytest.mark.parametrize(("route", "steps"), [("dag", ["early"]), ("react", ["react"])])
async def test_a_stored_run_that_planned_before_its_route_resumes(route, steps):
    """Released versions could do so, with DAG_EAGER_PLAN."""
    async with Engine([], model=ScriptedModel(route=route)) as engine:
        started = (await engine.log.read((await engine.run("Go.")).run_id))[0]
        about = {"run_id": "eager", "round": 1}
        writer = engine.log.create(started.model_copy(update={"run_id": "eager"}))
        for event in [
            Phase(name="planning", status="start", **about),
            StepPlanned(step_id="early", task="Look.", **about),
            Phase(name="planning", status="done", **about),
            Phase(name="executing", status="start", **about),
            StepProgress(step_id="early", event="started", **about),
            StepProgress(step_id="early", event="completed", status="completed", result="Seen.", **about),
        ]:
            writer.append(event)
        await writer.release()
        result = await engine.resume("eager")
    assert (result.status, [each.id for each in result.steps]) == ("achieved", steps)
