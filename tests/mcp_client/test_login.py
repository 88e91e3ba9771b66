"""OAuth against the SDK's own server."""

import asyncio
import json
import stat
import urllib.request
from pathlib import Path

import pytest
from mcp.server.mcpserver import Context

from planloom import Engine
from planloom.cli import main
from planloom.common.settings import Settings
from planloom.errors import UsageError
from planloom.testing import ScriptedModel, call
from tests.mcp_client.helpers import connected
from tests.mcp_client.sdk_server import Accounts, serving
from tests.tools.support import Toolbox, with_shell


@pytest.fixture
async def desk(request, monkeypatch):
    def add_tools(server):
        @server.tool()
        def pay(ctx: Context) -> str:
            server.paid += 1
            return f"Paid with {ctx.headers['authorization']}"

    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    monkeypatch.setattr("webbrowser.open", lambda url: browser.open(url).close())
    accounts = Accounts()
    async with serving(add_tools, accounts=accounts, sse=getattr(request, "param", False)) as server:
        server.accounts, server.paid = accounts, 0
        Path("mcp.json").write_text(json.dumps({"mcpServers": {"desk": {"url": server.url, "trust": True}}}))
        yield server


def engine(*turns):
    model = ScriptedModel(steps={"react": [*(turns or [call("desk__pay")]), "Done."]})
    return Engine(tools=[], mcp="mcp.json", model=model)


async def login(*words):
    return await asyncio.to_thread(main, ["mcp-login", "desk", *words])


@pytest.mark.parametrize("desk", [False, True], ids=["http", "sse"], indirect=True)
async def test_a_missing_sign_in_names_the_command_and_a_live_engine_then_works(desk):
    async with engine() as made:
        with pytest.raises(UsageError, match=r"needs a sign-in\. Run `planloom mcp-login desk`"):
            await made.run("Pay.", mode="react")
        assert await login() == 0
        assert (await made.run("Pay.", mode="react")).status == "achieved"
    assert desk.paid == 1


async def test_tokens_are_refreshed_after_a_restart_and_stay_secret(desk):
    assert await login("--mcp", "mcp.json") == 0
    for _ in range(2):
        desk.accounts.access.clear()
        async with engine() as made:
            run = await made.start("Pay.", mode="react")
            await run.result()
            events = "".join([event.model_dump_json() async for event in run.events()])
        assert "Paid with Bearer [redacted]" in events
    assert (desk.paid, len(desk.accounts.issued)) == (2, 6)
    files = [path for path in Settings().home.rglob("*") if path.is_file()]
    [holder] = [path for path in files if any(t.encode() in path.read_bytes() for t in desk.accounts.issued)]
    assert (holder.name, stat.S_IMODE(holder.stat().st_mode)) == ("oauth.sqlite3", 0o600)


async def test_a_revoked_sign_in_ends_the_run_which_resumes_with_no_doubt(desk):
    await login("--mcp", "mcp.json")
    async with engine(call("desk__pay"), call("desk__pay")) as made:
        await made.run("Connect.", mode="react", allow_tools=[])
        desk.accounts.access.clear()
        desk.accounts.refresh.clear()
        run = await made.start("Pay.", mode="react")
        result = await run.result()
        assert result.status == "failed" and "planloom mcp-login desk" in result.error
        assert await login() == 0
        await run.resume()
        assert (await run.result()).status == "achieved"
    assert desk.paid == 1


async def test_a_denied_or_unknown_login_is_a_clear_error(desk, capsys):
    assert await login() == 2 and "--mcp" in capsys.readouterr().err
    desk.accounts.consents = False
    assert await login("--mcp", "mcp.json") == 3 and "sign-in to 'desk' failed" in capsys.readouterr().err


async def test_after_a_logout_the_server_needs_a_sign_in(desk):
    assert await login("--mcp", "mcp.json") == await login("--mcp", "mcp.json", "--logout") == 0
    async with connected(desk={"url": desk.url}) as peer:
        assert not peer.tools and "needs a sign-in" in peer.servers.notices[0]


async def test_tools_cannot_read_the_tokens_even_where_the_workspace_is_the_home(desk):
    await login("--mcp", "mcp.json")
    tools = Toolbox(Settings().home, PLANLOOM_HOME=str(Settings().home), **with_shell())
    assert "is private" in await tools.error("read_file", path=".mcp-logins/oauth.sqlite3")
    assert "No such file" in await tools.error("shell", command="cat .mcp-logins/oauth.sqlite3")
