"""A server's tools in whole runs, on a scripted model."""

from planloom import Engine
from planloom.testing import ScriptedModel, call
from tests.mcp_client.helpers import methods, quirky, running, until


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
