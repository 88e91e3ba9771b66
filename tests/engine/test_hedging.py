"""With a model behind an endpoint, work begins before it is known to be wanted."""

import asyncio
import json

import pytest

from planloom import Engine
from planloom.testing import ScriptedModel, call
from tests.agent.harness import writer
from tests.engine.stagehands import Dribbling
from tests.helpers import Hold, first_event, step
from tests.model_server import ModelServer


def once(model, purpose, reply):
    """A reply that is given only once the model has been asked for something else."""

    async def wait(_=None):
        while not any(request.purpose == purpose for request in model.requests):
            await asyncio.sleep(0.005)
        return reply

    return wait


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
    model = ScriptedModel(steps={"react": [call("write", text="x"), "Written."]})
    model._replies["route"] = once(model, "turn", route)
    with ModelServer(model) as server:
        async with Engine([write], settings=server.env) as engine:
            result = await engine.run("Go.")
            events = await engine.log.read(result.run_id)
    assert (result.status, wrote) == ("achieved", written)
    assert sum(request.step_id == "react" for request in model.requests) == turns
    assert result.usage.calls == len(model.requests)
    before = events[: [event.type for event in events].index("routing")]
    assert {event.type for event in before} <= {"run_started", "model_call"}


async def test_a_model_object_is_asked_for_the_route_first_and_alone():
    route = Hold({"mode": "react", "explanation": "Short."})
    async with Engine([], model=(model := ScriptedModel(replies={"route": route}))) as engine:
        run = await engine.start("Go.")
        await route.reached.wait()
        assert len(model.requests) == 1
        route.release()
        assert (await first_event(run, type="routing")).reasoning == "Short."


async def test_a_run_does_not_wait_for_the_routers_explanation():
    never = Hold()
    model = Dribbling(ScriptedModel(), "route", '{"mode": "dag", "domain_hint": null, "expl', never)
    with ModelServer(model) as server:
        async with Engine([], settings=server.env) as engine:
            result = await engine.run("Go.")
    assert (result.status, [each.id for each in result.steps]) == ("achieved", ["step"])


async def test_after_many_calls_the_answer_is_drafted_beside_the_verdict():
    model = ScriptedModel([step(f"s{n}") for n in range(20)], answer="Drafted.")
    model._replies["verdict"] = once(model, "answer", json.dumps({"achieved": True}))
    with ModelServer(model) as server:
        async with Engine([], settings=server.env) as engine:
            assert (await engine.run("Go.", mode="dag")).answer == "Drafted."
