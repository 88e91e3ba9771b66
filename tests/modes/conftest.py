import pytest

from planloom import Engine


@pytest.fixture
async def make_engine():
    """Engines with the built-in tools on the test's folder, closed afterwards."""
    made = []

    def make(model, tools=None, **settings):
        made.append(Engine(tools, model=model, settings=settings))
        return made[-1]

    yield make
    for engine in made:
        await engine.aclose()
