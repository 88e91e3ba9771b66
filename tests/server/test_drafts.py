"""The HTTP API shows no unmasked answer under a `before_answer` hook."""

from planloom import Engine
from planloom.server import create_app
from planloom.testing import ScriptedModel
from tests.engine.test_drafts import CARD, TEXT, Mask
from tests.helpers import step
from tests.server.rig import TOKEN, Api, serving


async def test_no_route_shows_the_unmasked_answer():
    engine = Engine([], model=ScriptedModel([step("a")], steps={"a": TEXT}, answer=TEXT), hooks=[Mask()])
    async with serving(create_app(engine, TOKEN)) as url, Api(url) as api:
        run_id = await api.start("Which card?")
        replies = [await api.events(run_id)]
        for route in ("", "/report", "/requests"):
            replies.append(await api.ok("GET", f"/api/runs/{run_id}{route}"))
    assert replies[1]["answer"] == "The card is [card]." and CARD not in str(replies)
