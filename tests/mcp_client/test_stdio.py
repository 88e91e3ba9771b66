import asyncio
import json
import os
import signal
import sys

import pytest

from planloom.common.settings import Settings
from planloom.core.messages import Source
from planloom.errors import ToolError
from planloom.tools import mcp
from planloom.tools.base import OutcomeUnknown, ToolContext
from tests.helpers import until
from tests.mcp_client.helpers import connected, journal, methods, quirky, running
from tests.mcp_client.quirky import MODERN, TOOLS


@pytest.mark.parametrize("version", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])
async def test_older_servers_get_the_handshake_after_the_probe(version):
    async with connected(q=quirky(version=version)) as peer:
        output = await peer.call("q__echo", text="こんにちは\nworld")
    assert output.text == "こんにちは\nworld"
    assert output.sources == (Source(kind="mcp", location="q/echo"),)
    assert methods()[:3] == ["server/discover", "initialize", "notifications/initialized"]


async def test_a_modern_server_gets_the_version_with_each_request():
    async with connected(q=quirky(version=MODERN)) as peer:
        assert (await peer.call("q__echo", text="hi")).text == "hi"
    assert "initialize" not in methods()
    assert all(MODERN in each["params"]["_meta"].values() for each in journal() if "id" in each)


async def test_a_server_that_ignores_the_probe_gets_the_handshake(monkeypatch):
    monkeypatch.setattr("mcp.client.session.DISCOVER_TIMEOUT_SECONDS", 0.2)
    async with connected(q=quirky("deaf")) as peer:
        assert (await peer.call("q__echo", text="hi")).text == "hi"


async def test_logs_and_banners_neither_block_nor_show(capfd):
    async with connected(q=quirky("noisy")) as peer:
        assert (await peer.call("q__echo", text="hi")).text == "hi"
    assert capfd.readouterr() == ("", "")


async def test_paging_goes_past_an_empty_cursor_and_long_names_map_back():
    async with connected(q=quirky()) as peer:
        assert len(peer.tools) == len(TOOLS)
        await peer.call("q__admin.tools_" + "x" * 100)
    assert journal()[-2]["params"]["name"] == TOOLS[-1]["name"]


async def test_names_that_clash_stay_apart():
    async with connected(**{"my server": quirky(), "my_server": quirky()}) as peer:
        outputs = [await peer.call(name) for name in ("my_server__echo", "my_server__echo_2")]
    assert [output.sources[0].location for output in outputs] == ["my server/echo", "my_server/echo"]


async def test_endless_paging_is_capped():
    async with connected(q=quirky("endless")) as peer:
        assert len(peer.tools) == len(TOOLS)
    assert methods().count("tools/list") == 100


async def test_failures_and_structured_content():
    async with connected(q=quirky()) as peer:
        with pytest.raises(ToolError, match="The disk is full"):
            await peer.call("q__echo", text="fail")
        with pytest.raises(ToolError, match="refused the call: No such thing"):
            await peer.call("q__echo", text="refuse")
        with pytest.raises(ToolError, match="Invalid arguments"):
            await peer.call("q__echo", text=["list"])
        assert (await peer.call("q__echo", text="structured")).text == '{"total": 3}'
        assert (await peer.call("q__echo", text="both")).text == '{"total": 3}'


@pytest.mark.parametrize("text", ["ask", "stall"])
async def test_input_required_is_never_taken_for_a_result(text):
    async with connected(q=quirky(version=MODERN)) as peer:
        with pytest.raises(ToolError, match=r"ask(ed|ing) for input"):
            await peer.call("q__echo", text=text)


@pytest.mark.parametrize(
    ("entry", "approval", "read_only"),
    [
        ({}, {"write", "put"}, set()),
        ({"trust": True}, set(), {"echo"}),
        ({"autoApprove": ["write"]}, {"put"}, set()),
    ],
)
async def test_hints_and_trust(entry, approval, read_only):
    async with connected(q=quirky(includeTools=["echo", "write", "put"], **entry)) as peer:
        tools = {name.removeprefix("q__"): tool for name, tool in peer.tools.items()}
    assert {name for name, tool in tools.items() if tool.needs_approval({}, ToolContext())} == approval
    assert {name for name, tool in tools.items() if tool.read_only} == read_only


async def test_cancelling_a_call_tells_the_server():
    async with connected(q=quirky()) as peer:
        call = asyncio.create_task(peer.call("q__write", text="hang"))
        await until(lambda: "tools/call" in methods())
        call.cancel()
        await until(lambda: "notifications/cancelled" in methods())
        assert (await peer.call("q__echo", text="still here")).text == "still here"


async def test_a_crash_leaves_the_call_in_doubt_and_the_next_call_restarts_the_server():
    async with connected(q=quirky()) as peer:
        with pytest.raises(OutcomeUnknown):
            await peer.call("q__write", text="crash")
        assert methods().count("tools/call") == 1
        assert (await peer.call("q__echo", text="back")).text == "back"


async def test_a_server_that_died_while_idle_leaves_nothing_in_doubt():
    async with connected(q=quirky()) as peer:
        os.kill(int((await peer.call("q__echo", text="pid")).text), signal.SIGKILL)
        await until(lambda: peer.servers._calls("q").connection._sessions[-1].lost)
        assert (await peer.call("q__write", text="saved")).text == "saved"


async def test_dead_servers_cost_only_their_own_tools():
    async with connected(
        missing={"command": "no-such-program"},
        broken={"command": sys.executable, "args": ["-c", "raise SystemExit('DATABASE_URL is not set')"]},
        unset=quirky(env={"TOKEN": "${NO_SUCH_TOKEN}"}),
        homeless=quirky(cwd="no-such-folder"),
        good=quirky("bad-schema"),
    ) as peer:
        assert [name.partition("__")[0] for name in peer.tools] == ["good"] * len(TOOLS)
        causes = ["no-such-program cannot", "DATABASE_URL is", "set NO_SUCH_TOKEN", "no-such-folder", "'bad'"]
        for notice, cause in zip(peer.servers.notices, causes, strict=True):
            assert cause in notice


async def test_a_server_that_never_answers_is_given_up_and_stopped():
    async with connected({"PLANLOOM_MCP_CONNECT_TIMEOUT": 2}, q=quirky("mute")) as peer:
        assert not peer.tools
        assert "did not answer within 2 s" in peer.servers.notices[0]
        await until(lambda: not running())


async def test_a_dead_server_is_tried_again_later(tmp_path, monkeypatch):
    async with connected(q=quirky(cwd="later")) as peer:
        assert not peer.tools
        (tmp_path / "later").mkdir()
        monkeypatch.setattr(mcp, "RETRY_SECONDS", 0)
        await peer.servers.tools()
        await until(lambda: not peer.servers.notices)
        assert len(await peer.servers.tools()) == len(TOOLS)


async def test_a_server_gets_only_the_keys_in_its_entry_and_cannot_repeat_them(monkeypatch):
    monkeypatch.setenv("LLM_API_KEY", "sk-for-the-model-only")
    monkeypatch.setenv("DATABASE_URL", "postgres://me:secret@db")
    env = {"GITHUB_TOKEN": "ghp-written-in-the-file", "PORT": 8, "DEBUG": True}
    async with connected(q=quirky(env=env)) as peer:
        seen = json.loads((await peer.call("q__echo", text="environment")).text)
    assert not {"LLM_API_KEY", "DATABASE_URL"} & seen.keys()
    assert (seen["GITHUB_TOKEN"], seen["PORT"], seen["DEBUG"]) == ("[redacted]", "8", "true")


async def test_closing_goes_from_end_of_input_to_term_to_kill():
    async with connected(q=quirky("stubborn", "parent")):
        assert len(running()) == 2
    assert methods()[-2:] == ["EOF", "TERM"]
    await until(lambda: not running())


async def test_a_server_that_exits_takes_its_children_along():
    async with connected(q=quirky("parent")):
        assert len(running()) == 2
    await until(lambda: not running())


ENGINE = """
import asyncio, json, sys
from planloom.common.settings import Settings
from planloom.tools.mcp import McpServers

async def main():
    print(len(await servers.tools()), flush=True)
    await asyncio.sleep(float(sys.argv[2]))

servers = McpServers(json.loads(sys.argv[1]), Settings())
asyncio.run(main())
"""


async def start_engine(entry, seconds):
    arguments = ["-X", "dev", "-c", ENGINE, json.dumps({"q": entry}), str(seconds)]
    pipe = asyncio.subprocess.PIPE
    engine = await asyncio.create_subprocess_exec(sys.executable, *arguments, stdout=pipe, stderr=pipe)
    assert int(await engine.stdout.readline()) == len(TOOLS)
    return engine


@pytest.mark.slow
async def test_no_child_outlives_an_engine_that_is_killed():
    engine = await start_engine(quirky("stubborn", "parent"), 60)
    assert len(running()) == 2
    engine.kill()
    await engine.communicate()
    await until(lambda: not running())


@pytest.mark.slow
async def test_an_engine_that_is_never_closed_leaves_no_child_and_no_warning():
    engine = await start_engine(quirky("parent"), 0)
    _, errors = await engine.communicate()
    assert [line for line in errors.decode().splitlines() if not line.startswith("Executing <")] == []
    await until(lambda: not running())


def test_tools_from_one_loop_work_in_the_next():
    servers = mcp.McpServers({"q": quirky()}, Settings())
    echo = asyncio.run(servers.tools())[0]
    assert asyncio.run(echo.run({"text": "again"}, ToolContext())).text == "again"
    assert not running()


async def test_a_server_that_writes_no_newline_is_stopped(monkeypatch):
    monkeypatch.setattr("planloom.tools.mcp.transports.MAX_MESSAGE_BYTES", 1 << 20)
    endless = {"command": sys.executable, "args": ["-S", "-c", "while True: print('x' * 999, end='')"]}
    async with connected(q=endless) as peer:
        [notice] = peer.servers.notices
    assert "a line of over 1 MB" in notice
