"""The starter model itself. CI downloads it; elsewhere these skip until a run has."""

import asyncio
import time

import pytest
from pydantic import BaseModel

from planloom import Engine, tool
from planloom.common.settings import Settings
from planloom.core.messages import Message
from planloom.models.local import embedded_model
from planloom.models.local.library import PUBLISHED, Library
from planloom.models.local.model import LocalSettings
from planloom.models.protocol import Request
from tests.support import IN_CI, ROOT, missing

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(900)]
GOAL = "How many bicycles were sold in total, according to examples/north.txt and examples/south.txt?"
NO_WEB = {"deny_tools": ["web_*"]}


@pytest.fixture(scope="module", autouse=True)
def model():
    """Keeps it in memory for all the tests."""
    folder = Settings().read(LocalSettings, "PLANLOOM_").folder / "models"
    if not IN_CI and not Library(folder, print).cached(PUBLISHED):
        missing(f"the starter model: planloom run --model local:{PUBLISHED} hello")
    loaded = embedded_model(PUBLISHED, Settings(), None)
    asyncio.run(loaded.prepare())
    return loaded


def engine(*tools):
    return Engine(model=f"local:{PUBLISHED}", extra_tools=tools, workspace=ROOT)


async def test_the_readmes_goal():
    async with engine() as local:
        events = [event async for event in local.stream(GOAL, **NO_WEB)]
    planned = [(event.tool_hint, len(event.dependencies)) for event in events if event.type == "step_planned"]
    assert planned == [("read_file", 0), ("read_file", 0), ("python", 2)]
    assert (events[-1].status, "343" in events[-1].answer) == ("achieved", True)
    assert sum(event.type == "answer" for event in events) > 1
    [notice] = [event.message for event in events if event.type == "notice"]
    assert "SmolLM2-360M" in notice
    assert "--model" in notice


async def test_a_users_tool_and_output_type():
    class Total(BaseModel):
        total: int

    @tool(read_only=True)
    def population(city: str) -> int:
        """The number of people who live in a city."""
        return {"Lyon": 520_000, "Graz": 290_000}[city]

    async with engine(population) as local:
        result = await local.run(
            "How many people live in Lyon and Graz together?", output_type=Total, **NO_WEB
        )
    assert result.output == Total(total=810_000)


@pytest.mark.parametrize(
    ("mode", "goal", "expected"),
    [
        ("auto", "Who is the manager in examples/south.txt?", "Ferreira"),
        ("react", "Who is the manager in examples/north.txt?", "Lindqvist"),
        ("direct", "What is the capital of France?", "Paris"),
    ],
)
async def test_modes(mode, goal, expected):
    async with engine() as local:
        result = await local.run(goal, mode=mode, **NO_WEB)
    assert (result.status, expected in result.answer) == ("achieved", True), result.answer


async def test_cancel_stops_generation(model):
    def request(pattern):
        return Request([Message(role="user", content="Count.")], pattern=pattern, max_tokens=5000)

    async def seconds_for_a_word():
        start = time.monotonic()
        await model.complete(request("one two three"), lambda _: None)
        return time.monotonic() - start

    usual, begun = await seconds_for_a_word(), asyncio.Event()
    endless = asyncio.create_task(model.complete(request("[a-z ]{4000}"), lambda _: begun.set()))
    await begun.wait()
    endless.cancel()
    # The model serves one request at a time, so this one waits for as long as the other goes on.
    assert await seconds_for_a_word() < 1 + 5 * usual
