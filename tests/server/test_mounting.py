"""The app inside a user's own."""

from fastapi import FastAPI

from planloom import Engine
from planloom.server import create_app
from planloom.testing import ScriptedModel, call
from tests.helpers import asked
from tests.server.rig import CHAIN, TOKEN, Api, serving


def shop(engine, with_lifespan=True):
    agent = create_app(engine, token=TOKEN)
    app = FastAPI(lifespan=(lambda _: agent.router.lifespan_context(agent)) if with_lifespan else None)
    app.mount("/tools/agent", agent)

    @app.post("/restock")
    async def restock():
        return {"run_id": (await engine.start("Restock.", mode="dag")).id}

    return app


async def test_the_api_and_the_page_work_under_a_prefix():
    def stock(item: str) -> int:
        """How many there are."""
        return 12

    engine = Engine([stock], model=ScriptedModel(steps={"step": [call("stock", item="nails"), "Twelve."]}))
    async with serving(shop(engine)) as url, Api(url, "none") as own, Api(f"{url}/tools/agent") as api:
        run_id = (await own.ok("POST", "/restock"))["run_id"]  # the user's routes need no token
        events = await api.events(run_id)
        assert [event["content"] for event in events if event["type"] == "tool_result"] == ["12"]
        assert (await api.ok("GET", "/api/info"))["tools"] == ["stock"]
        assert (await api.ok("GET", "/openapi.json"))["servers"] == [{"url": "/tools/agent"}]
        await own.refusal("GET", "/tools/agent/v1/models", 401)
        page = await own.get("/tools/agent", follow_redirects=True)
        assert (page.url.path, page.headers["content-type"]) == ("/tools/agent/", "text/html; charset=utf-8")


async def test_without_the_lifespan_runs_go_on_at_the_first_request(hold):
    model = ScriptedModel(CHAIN, steps={"b": hold.then("Used.")})
    async with serving(shop(Engine([], model=model))) as url, Api(f"{url}/tools/agent") as api:
        run_id = await api.start()
        await hold.reached.wait()
    assert hold.cancelled == 1
    hold.release()
    async with (
        Engine([], model=model) as engine,
        serving(shop(engine, with_lifespan=False)) as url,
        Api(f"{url}/tools/agent") as api,
    ):
        assert (await api.done(run_id))["status"] == "achieved"
    assert len(asked(model, "turn", "a")) == 1
