import logging
from contextlib import AsyncExitStack

import pytest

from planloom import Engine, tool
from planloom.server import create_app
from planloom.testing import ScriptedModel
from tests.helpers import Hold
from tests.server.rig import TOKEN, Api, serving


@pytest.fixture
async def serve(caplog):
    """Starts a server around a scripted model, and gives a client. Whatever it logs as an error fails."""
    async with AsyncExitStack() as stack:

        async def start(model=None, tools=(), workspace=".", **settings):
            engine = Engine(tools, model=model or ScriptedModel(), workspace=workspace, settings=settings)
            url = await stack.enter_async_context(serving(create_app(engine, TOKEN)))
            return await stack.enter_async_context(Api(url))

        yield start
    records = caplog.get_records("call") + caplog.get_records("teardown")
    assert [caplog.handler.format(each) for each in records if each.levelno >= logging.ERROR] == []


@pytest.fixture
def hold():
    return Hold()


@pytest.fixture
def sent():
    return []


@pytest.fixture
def send(sent):
    @tool(approval=True)
    async def send(to: str) -> str:
        """Sends a letter."""
        sent.append(to)
        return f"Sent to {to}."

    return send
