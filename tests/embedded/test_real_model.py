"""The whole pipeline on the embedded model. CI downloads it; elsewhere these skip until a run has."""

import asyncio
import time

import pytest
from pydantic import BaseModel

from planloom import Engine, tool
from planloom.common.settings import Settings
from planloom.core.messages import Message
from planloom.models.local import embedded_model
from planloom.models.local.library import DEFAULT, PUBLISHED, Library
from planloom.models.local.model import LocalSettings
from planloom.models.protocol import Request, Schema
from tests.helpers import shown
from tests.support import IN_CI, ROOT, missing

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(1200)]


@pytest.fixture(scope="module", autouse=True)
def model():
    """Keeps it in memory for all the tests."""
    library = Library(Settings().read(LocalSettings, "PLANLOOM_").folder / "models", print)
    if not (IN_CI or library.cached(DEFAULT) or library.cached(PUBLISHED)):
        missing("the embedded model: planloom run hello")
    loaded = embedded_model(None, Settings(), None)
    asyncio.run(loaded.prepare())
    return loaded


async def test_auto_mode_reads_a_file_and_streams_the_answer():
    async with Engine(workspace=ROOT) as engine:
        events = [event async for event in engine.stream("Who is the manager in examples/south.txt?")]
    assert (events[-1].status, "Ferreira" in shown(events)) == ("achieved", True), events[-1]
    assert [source.location for source in events[-1].sources] == ["examples/south.txt"]
    [notice] = [event.message for event in events if event.type == "notice"]
    assert "SmolLM3" in notice and "--model" in notice


async def test_the_planner_a_users_tool_the_verdict_and_a_typed_answer():
    class City(BaseModel):
        population: int

    @tool(read_only=True)
    def population(city: str) -> int:
        """The number of people who live in a city."""
        return {"Lyon": 520_417}[city]

    async with Engine([population]) as engine:
        result = await engine.run("How many people live in Lyon?", mode="dag", output_type=City)
        calls = [event for event in await engine.log.read(result.run_id) if event.type == "model_call"]
    assert result.output == City(population=520_417), result
    verdict, answer = calls[-2:]
    assert (calls[0].purpose, verdict.purpose, answer.purpose) == ("plan", "verdict", "answer")
    assert answer.usage.cached_tokens > verdict.usage.cached_tokens + 20  # it found the results in the cache


async def test_cancel_stops_generation(model):
    def request(pattern):
        text = Schema("text", "", {"type": "string", "pattern": pattern}, exact=True)
        return Request([Message(role="user", content="Count.")], schema=text, max_tokens=5000)

    async def seconds_for_a_word():
        start = time.monotonic()
        await model.complete(request("^one two three$"), lambda _: None)
        return time.monotonic() - start

    usual, begun = await seconds_for_a_word(), asyncio.Event()
    endless = asyncio.create_task(model.complete(request("^[a-z ]{4000}$"), lambda _: begun.set()))
    await begun.wait()
    endless.cancel()
    # The model serves one request at a time, so this one waits for as long as the other goes on.
    assert await seconds_for_a_word() < 1 + 5 * usual
