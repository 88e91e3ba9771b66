import asyncio

import pytest

from planloom import Engine
from tests.engine.stagehands import Office


@pytest.fixture
def office():
    return Office()


@pytest.fixture
async def engine_with(office):
    """Makes engines that share one log, as processes would, and checks that they leave no task behind."""
    made = []

    def make(model, tools=(), **settings):
        made.append(Engine([*office.tools, *tools], model=model, settings={"LLM_MAX_RETRIES": 0, **settings}))
        return made[-1]

    yield make
    for engine in made:
        await engine.aclose()
    assert asyncio.all_tasks() == {asyncio.current_task()}
