"""A server's tools in whole runs, on a scripted model."""

import sys
from pathlib import Path

import pytest

from planloom import Engine
from planloom.testing import ScriptedModel, call
from tests.helpers import until
from tests.mcp_client.helpers import methods, quirky, running
from tests.pictures.samples import plain


def engine(turn, **servers):
    return Engine(tools=[], mcp={"mcpServers": servers}, model=ScriptedModel(steps={"step": [turn, "Done."]}))


async def test_a_write_waits_for_approval_and_a_dead_server_is_only_a_notice():
    async with engine(call("q__write", text="hi"), q=quirky(), dead={"command": "no-such-program"}) as made:
        run = await made.start("Write.", mode="dag")
        [asked] = (await run.result()).approvals
        assert "tools/call" not in methods()
        await run.answer(asked.approval_id)
        result = await run.result()
        notices = [event.message async for event in run.events() if event.type == "notice"]
    assert result.status == "achieved" and methods().count("tools/call") == 1
    assert [source.location for source in result.sources] == ["q/write"]
    assert any("'dead' is left out" in notice for notice in notices)
    await until(lambda: not running())


async def test_a_write_that_is_cut_off_is_not_repeated_without_the_users_word():
    async with engine(call("q__write", text="crash"), q=quirky(trust=True)) as made:
        result = await made.run("Write.", mode="dag", approvals="grant")
    assert [asked.kind for asked in result.approvals] == ["in_doubt"]
    assert methods().count("tools/call") == 1


@pytest.mark.slow
async def test_a_tools_picture_reaches_the_model():
    Path("a.png").write_bytes(plain())
    Path("camera.py").write_text(
        "from mcp.server.mcpserver import Image, MCPServer\n"
        "server = MCPServer('camera')\n"
        "server.tool(name='snap')(lambda: ['The door', Image('a.png')])\n"
        "server.run()\n"
    )
    model = ScriptedModel(steps={"react": [call("c__snap"), "Done."]})
    servers = {"c": {"command": sys.executable, "args": ["camera.py"], "trust": True}}
    async with Engine(tools=[], mcp={"mcpServers": servers}, model=model) as made:
        await made.run("Look.", mode="react")
    assert model.requests[-1].messages[-1].content.startswith("The door")
    assert list(model.requests[-1].image_data.values()) == [plain()]
