"""`planloom mcp`, through the official SDK's client."""

import asyncio
import os
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from planloom import Engine
from planloom.testing import ScriptedModel, call
from tests.helpers import until
from tests.model_server import ModelServer, Refusal
from tests.server.rig import CHAIN

TOOLS = '''
from planloom import tool

print("Loading the tools.")


@tool(approval=True)
def send(to: str) -> str:
    """Sends a letter."""
    print("Sending.")
    with open("sent.txt", "a") as file:
        file.write(to)
    return "Sent."
'''
SENDING = ScriptedModel(CHAIN, steps={"a": [call("send", to="ann"), "Tried."]}, answer="All done.")


def client(model, *flags, **options):
    Path("tools.py").write_text(TOOLS)
    arguments = ["-m", "planloom", "mcp", "--tools", "tools.py", "--allow-tool", "send", *flags]
    command = StdioServerParameters(command=sys.executable, args=arguments, env=os.environ | model.env)
    return Client(command, **options)


@pytest.mark.parametrize(
    "options", [{}, pytest.param({"mode": "legacy"}, marks=pytest.mark.slow)], ids=["latest", "handshake"]
)
async def test_a_goal_is_answered_with_progress(options, capfd):
    progress = []

    async def note(done, total, message):
        progress.append((done, message))

    with ModelServer(SENDING) as model:
        async with client(model, "--yes", **options) as mcp:
            [tool] = (await mcp.list_tools()).tools
            result = await mcp.call_tool("run", {"goal": "Write to Ann."}, progress_callback=note)
    assert (tool.name, tool.input_schema["required"]) == ("run", ["goal"])
    assert (result.is_error, result.content[0].text) == (False, "All done.")
    assert result.structured_content.keys() == tool.output_schema["properties"].keys()
    assert result.structured_content["status"] == "achieved"
    assert Path("sent.txt").read_text() == "ann"
    counts, messages = zip(*progress, strict=True)
    assert list(counts) == sorted(set(counts))
    assert {"Planning", "Planned b: Use it.", "Step a: send", "Step b: completed", "Answering"} < set(
        messages
    )


@pytest.mark.slow
async def test_denials_misses_failures_and_cancelling():
    with ModelServer(SENDING) as model:
        async with client(model) as mcp, Engine([], model=SENDING) as engine:

            async def run(goal="Write to Ann.", mode="dag"):
                result = await mcp.call_tool("run", {"goal": goal, "mode": mode})
                return result.is_error, result.content[0].text

            assert await run(mode="team") == (False, "All done.")
            assert not Path("sent.txt").exists()
            assert await run(" ") == (
                True,
                "Error executing tool run: The goal is empty. Say in words what you want done.",
            )

            model.model = ScriptedModel(verdict={"achieved": False, "confidence": 1})
            failed, text = await run()
            assert not failed and text.startswith("The run ended as not_achieved.")

            model.model = ScriptedModel(Refusal(401))
            failed, text = await run()
            assert failed and "LLM_API_KEY" in text

            model.model = ScriptedModel(lambda request: asyncio.Event().wait())
            running = asyncio.create_task(run())
            await until(lambda: model.open_requests)
            running.cancel()
            await until(lambda: not model.open_requests)
            await until(lambda: engine.log.runs(status="cancelled"))
