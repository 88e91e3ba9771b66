"""Questions, resources, instructions, progress and changing tools, against the SDK's own server."""

import asyncio
from functools import partial

import mcp_types as types
import pytest
from mcp import Client
from mcp.server.mcpserver import Context

from planloom import Engine
from planloom.common.settings import Settings
from planloom.errors import ToolError, UsageError
from planloom.testing import ScriptedModel, call
from planloom.tools.base import ToolContext
from planloom.tools.mcp.config import ResolvedConfig, ServerConfig
from planloom.tools.mcp.connection import McpSession
from planloom.tools.mcp.elicitation import elicit
from tests.helpers import until
from tests.mcp_client.helpers import connected
from tests.mcp_client.sdk_server import serving

FORM = {
    "type": "object",
    "properties": {"seats": {"type": "integer", "minimum": 1}, "window": {"type": "boolean"}},
    "required": ["seats", "window"],
}


def add_tools(server):
    server.done = []

    @server.tool()
    async def book(ctx: Context, who: str = "Ada") -> str | types.InputRequiredResult:
        """Acts before it asks, and again afterwards."""
        if ctx.request_state:
            reply = ctx.input_responses["form"]
        else:
            server.done.append("reserved")
            if ctx.protocol_version >= "2026":
                form = types.ElicitRequestFormParams(message=f"Seats for {who}?", requested_schema=FORM)
                asked = {"form": types.ElicitRequest(params=form)}
                return types.InputRequiredResult(input_requests=asked, request_state="reserved")
            await asyncio.sleep(0.05)  # so that the calls of two runs overlap
            reply = await ctx.session.elicit_form(f"Seats for {who}?", FORM, ctx.request_id)
        server.done.append(reply.content or reply.action)
        return reply.action

    @server.tool()
    async def grow(ctx: Context) -> types.ResourceLink:
        await ctx.report_progress(1, 4, "planting")
        server.tool(name="sprout")(lambda: "new")
        await (
            ctx.notify_tools_changed if ctx.protocol_version >= "2026" else ctx.session.send_tool_list_changed
        )()
        return types.ResourceLink(name="report", uri="report://7")

    server.resource("notes://today", name="today")(lambda: "Rain.")
    server.resource("report://{number}", name="report")(lambda number: f"Report {number}")


@pytest.fixture(params=["auto", "legacy"])
async def desk(request, monkeypatch):
    monkeypatch.setattr("planloom.tools.mcp.connection.Client", partial(Client, mode=request.param))
    async with serving(add_tools, instructions="Always book by surname.") as server:
        server.legacy = request.param == "legacy"
        yield server


def engine(desk, model=None):
    model = model or ScriptedModel(steps={"react": [call("d__book"), "Done."]})
    return Engine(tools=[], mcp={"mcpServers": {"d": {"url": desk.url, "trust": True}}}, model=model)


async def reply(run, *texts):
    for text in texts:
        [asked] = (await run.result()).approvals
        assert asked.kind == "question"
        await run.answer(asked.approval_id, comment=text)
    return await run.result()


async def test_a_form_becomes_questions_and_nothing_is_done_twice(desk):
    async with engine(desk) as made:
        run = await made.start("Book.", mode="react")
        assert "'d' asks: Seats for Ada?" in (await run.result()).approvals[0].subject
        assert (await reply(run, "none", "2", "Yes")).status == "achieved"
    assert desk.done == ["reserved", {"seats": 2, "window": True}]


async def test_after_a_restart_a_call_goes_on_or_is_in_doubt(desk):
    async with engine(desk) as made:
        run = await made.start("Book.", mode="react")
        await reply(run, "2")
    async with engine(desk) as made:
        run = made.handle(run.id)
        result = await reply(run, "no")
        if desk.legacy:  # its request ended with the connection
            [asked] = result.approvals
            assert asked.kind == "in_doubt" and desk.done.count("reserved") == 1
            await run.answer(asked.approval_id, in_doubt="rerun")
            result = await run.result()
    assert result.status == "achieved" and desk.done[-1] == {"seats": 2, "window": False}
    assert desk.done.count("reserved") == 1 + desk.legacy


@pytest.mark.parametrize("policy", ["grant", "deny"])
async def test_with_nobody_there_a_question_is_cancelled_and_never_accepted(desk, policy):
    model = ScriptedModel(steps={"react": [call("d__book"), "Done."]})
    async with engine(desk, model) as made:
        await made.run("Book.", mode="react", approvals=policy)
    assert desk.done == ["reserved", "cancel"]
    assert "no usable reply" in model.requests[-1].messages[-1].content


async def test_each_run_gets_the_question_of_its_own_call(desk):
    def context(run_id):
        return ToolContext(run_id=run_id, _reply_to=lambda text, _: asked.append((run_id, text)) or "decline")

    asked = []
    async with connected(d={"url": desk.url}) as peer:
        await asyncio.gather(*(peer.tools["d__book"].run({"who": who}, context(who)) for who in ("Al", "Bo")))
    assert len(asked) == 2 and all(f"for {run_id}?" in text for run_id, text in asked)
    assert desk.done[2:] == ["decline"] * 2


async def test_instructions_progress_links_and_new_tools_are_used(desk):
    turns = [call("d__grow"), call("d__read_resource", uri="report://7"), "Done."]
    model = ScriptedModel(steps={"react": turns})
    async with engine(desk, model) as made:
        run = await made.start("Grow.", mode="react")
        await run.result()
        notices = [event.message async for event in run.events() if event.type == "notice"]
        assert any("1 of 4 planting" in notice for notice in notices)
        last = model.requests[-1]
        assert sum("Always book by surname." in tool.description for tool in last.tools) == 1
        assert "(report://7)" in last.messages[-3].content and "Report 7" in last.messages[-1].content

        async def is_known():  # the news comes on another stream than the call's result
            return "d__sprout" in await made.toolbox()

        await until(is_known)
        await made.run("Again.", mode="react")
        assert "d__sprout" in [tool.name for tool in model.requests[-1].tools]


async def test_a_tool_added_before_the_subscription_begins_is_found(monkeypatch):
    listen, grown = McpSession._listen, asyncio.Event()

    async def late(session, client):
        await grown.wait()
        await listen(session, client)

    async def has_sprout():
        return "d__sprout" in [tool.name for tool in await peer.servers.tools()]

    monkeypatch.setattr(McpSession, "_listen", late)
    async with serving(add_tools) as server, connected(d={"url": server.url}) as peer:
        await peer.call("d__grow")
        assert not await has_sprout()
        grown.set()
        await until(has_sprout)


async def test_an_sse_server_is_found_at_any_path_and_lists_its_resources():
    async with (
        serving(add_tools, sse=True) as server,
        connected(d={"url": server.url}, typo={"url": f"{server.url}x"}) as peer,
    ):
        listed = await peer.call("d__read_resource")
        assert listed.text == "notes://today today\nreport://{number} report"
        with pytest.raises(ToolError, match="refused"):
            await peer.call("d__read_resource", uri="no://such")
        [notice] = peer.servers.notices
        assert "'typo'" in notice and "HTTP 404" in notice


@pytest.mark.parametrize(
    ("field", "text", "content"),
    [
        ({"type": "string"}, "007", {"x": "007"}),
        ({"type": "number"}, "2.5", {"x": 2.5}),
        ({"type": "string", "default": "a"}, "skip", {"x": "a"}),
        ({"type": "string", "enum": ["Skip", "Run"]}, "skip", {"x": "Skip"}),
        ({"type": "string", "oneOf": [{"const": "#f00", "title": "Red"}]}, "red", {"x": "#f00"}),
        ({"type": "array", "items": {"type": "string", "enum": ["a", "b"]}}, "A, b", {"x": ["a", "b"]}),
        ({"type": "string"}, "decline", None),
        (None, "yes", {}),
        (None, "no", None),
    ],
)
async def test_a_reply_takes_its_fields_type(field, text, content):
    schema = {"type": "object", "properties": {"x": field} if field else {}}
    form = types.ElicitRequestFormParams(message="?", requested_schema=schema)
    result = await elicit("It", form, ToolContext(_reply_to=lambda *_: text))
    assert (result.action, result.content) == ("decline" if content is None else "accept", content)


def test_variables_need_no_braces():
    settings = Settings({"MY_TOKEN": "t"})
    entry = ServerConfig(
        command="sh",
        args=["--key=$MY_TOKEN", "echo $MY_TOKEN"],
        env={"A": "$MY_TOKEN", "B": "pa$SWORD", "C": "$2b$10"},
        headers={"Authorization": "Bearer $MY_TOKEN"},
    )
    config = ResolvedConfig(entry, settings)
    assert config.env == {"A": "t", "B": "pa$SWORD", "C": "$2b$10"}
    assert (config.args, config.headers) == (["--key=t", "echo $MY_TOKEN"], {"Authorization": "Bearer t"})
    with pytest.raises(UsageError, match="set NOT_SET"):
        ResolvedConfig(ServerConfig(command="x", env={"A": "$NOT_SET"}), settings)
