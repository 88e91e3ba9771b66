"""`planloom serve` as a process: its link, its stop, and what goes on after a crash."""

import asyncio
import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from planloom.cli import main
from planloom.testing import ScriptedModel, call
from tests.cli.shell import Shell
from tests.helpers import PATIENCE, ThreadHold, asked, until
from tests.model_server import ModelServer
from tests.server.rig import CHAIN, LONG_ANSWER, Api, Stalling, answer_in, read_until

SERVE = [sys.executable, "-m", "planloom", "serve"]
TOOLS = '''
import asyncio
from pathlib import Path


async def pay(to: str) -> str:
    """Pays someone. Paying "slow" ends once there is a file called go."""
    with open("paid.txt", "a") as file:
        print(to, file=file)
    while to == "slow" and not Path("go").exists():
        await asyncio.sleep(0.02)
    return "Paid."
'''
MCP_PEER = """
from mcp.server.mcpserver import MCPServer

def double(n: int) -> int:
    return 2 * n

server = MCPServer("peer", log_level="ERROR")
server.tool()(double)
server.run()
"""


@asynccontextmanager
async def process(model, *flags, **settings):
    """A client for the link that the server prints. The server must have nothing to complain of."""
    Path("tools.py").write_text(TOOLS)
    command = [*SERVE, "--port", "0", "--tools", "tools.py", "--allow-tool", "pay,list_files", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    server = await asyncio.create_subprocess_exec(*command, env=os.environ | model.env | settings, **pipes)
    try:
        line = (await asyncio.wait_for(server.stdout.readline(), PATIENCE)).decode()
        link = re.fullmatch(r"planloom is at (http://127\.0\.0\.1:\d+)/#token=(\S+)\n", line)
        assert link, await server.stderr.read()
        async with Api(link[1], link[2]) as api:
            yield api, server
    finally:
        if server.returncode is None:
            server.kill()
        output = await server.communicate()
    assert output == (b"", b"")


def paid():
    return Path("paid.txt").read_text().split() if Path("paid.txt").exists() else []


@pytest.mark.slow
async def test_users_come_and_go_while_the_server_runs(capsys):
    with ModelServer() as model:
        async with process(model) as (operator, _):
            assert await asyncio.to_thread(main, ["users", "add", "ada"]) == 0
            async with Api(operator.url, capsys.readouterr().out.split()[-1]) as ada:
                assert (await ada.ok("GET", "/api/info"))["owner"] == "ada"
                await ada.asked(run_id := await ada.start(approve=True))
                assert (await operator.ok("GET", "/api/runs"))["runs"] == []
                async with ada.stream("GET", f"/api/runs/{run_id}/events") as stream:
                    assert await asyncio.to_thread(main, ["users", "remove", "ada"]) == 0
                    assert b"no longer signed in" in await stream.aread()
                await ada.refusal("GET", "/api/info", 401)


async def test_the_link_the_host_check_and_the_servers_tools():
    with ModelServer() as model:
        async with process(model, PLANLOOM_ALLOWED_ORIGINS="https://agent.example") as (api, _):
            assert (await api.get("/")).headers["content-type"].startswith("text/html")
            for host in ["localhost:8000", "[::1]:8000", "app.localhost", "Agent.example"]:
                await api.ok("GET", "/api/runs", headers={"Host": host})
            for host in ["rebound.example", "localhost.example:8000", "127.0.0.1.example"]:
                headers = {"Host": host, "Origin": f"http://{host}"}
                assert "loopback" in await api.refusal("GET", "/api/runs", 403, headers=headers)

            assert sorted((await api.ok("GET", "/api/info"))["tools"]) == ["list_files", "pay"]
            for fields, tools in [
                ({"allow_tools": ["python", "pay"]}, ["pay"]),
                ({"deny_tools": ["pay"]}, ["list_files"]),
            ]:
                events = await api.events(await api.start(**fields))
                assert (events[0]["options"]["tools"], events[-1]["status"]) == (tools, "achieved")


@pytest.mark.slow
async def test_headers_that_never_end_are_refused():
    with ModelServer() as model:
        async with process(model) as (api, _):
            reader, writer = await asyncio.open_connection("127.0.0.1", api.base_url.port)
            writer.write(b"GET /healthz HTTP/1.1\r\nCookie: " + b"x" * 65_536)
            assert b"64 KB" in await reader.read()
            writer.close()
            await api.ok("POST", "/api/files", 201, files={"file": ("a.bin", b"x" * 5_000_000)})


@pytest.mark.slow
async def test_tools_in_subprocesses_work_on_the_servers_event_loop():
    peer = {"command": sys.executable, "args": ["-c", MCP_PEER]}
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"peer": peer}}))
    calls = {"python": {"code": "print(6 * 7)"}, "double": {"n": 4}}
    with ModelServer() as model:
        async with process(model, "--mcp", "mcp.json", "--allow-tool", "python,*double") as (api, server):
            tools = (await api.ok("GET", "/api/info"))["tools"]
            steps = [
                {"id": name, "task": "Call it.", "tool_hint": tool, "tool_arguments": arguments}
                for name, arguments in calls.items()
                for tool in tools
                if tool.endswith(name)
            ]
            await api.done(run_id := await api.start(plan={"steps": steps}, approvals="grant"))
            assert [step["result"].strip() for step in (await api.state(run_id))["steps"]] == ["42", "8"]
            server.terminate()
            assert await server.wait() == 0


@pytest.mark.parametrize(
    "flags, words",
    [
        ([], "already in use. Choose another --port"),
        (["--port", "70000"], "65535"),
        (["--port", "0", "--deny-tool", "pyhton"], "no tool"),
    ],
)
def test_a_server_that_cannot_start_says_why(flags, words):
    with socket.create_server(("127.0.0.1", 0)) as taken, ModelServer() as model:
        ended = Shell(os.environ | model.env)("serve", *(flags or ["--port", taken.getsockname()[1]]))
    assert (ended.status, ended.out, ended.err.count("\n")) == (2, "", 1)
    assert words in ended.err


async def test_after_a_kill_runs_go_on_by_themselves():
    hold = ThreadHold()
    script = ScriptedModel(CHAIN, steps={"a": [call("pay", to="ann"), "Paid."]}, answer=LONG_ANSWER)
    slow = {"steps": [{"id": "s", "task": "Pay.", "tool_hint": "pay", "tool_arguments": {"to": "slow"}}]}
    with ModelServer(Stalling(script, hold)) as model:
        async with process(model) as (api, server):
            answering, paying = await api.start(), await api.start(plan=slow)
            reviewing = await api.asked(
                await api.start(approve=True, plan={"steps": [{"id": "r", "task": "Read."}]})
            )
            async with api.listening(answering) as events:
                first = await read_until(events, type="answer")
            await until(lambda: "slow" in paid())
            server.kill()
            await server.wait()
        hold.release()
        async with process(model) as (api, _):
            await until(lambda: len(asked(script, "answer")) == 2)  # before any request
            rest = await api.events(answering, first[-1]["seq"])
            assert first + rest == await api.events(answering)
            assert answer_in(first + rest) == rest[-1]["answer"] == LONG_ANSWER
            assert [len(asked(script, purpose)) for purpose in ("plan", "turn")] == [1, 3]

            await api.decide(await api.asked(paying), in_doubt="done")
            await api.decide(reviewing)
            for run_id in (paying, reviewing["run_id"]):
                assert (await api.done(run_id))["status"] == "achieved"
    assert sorted(paid()) == ["ann", "slow"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=["SIGTERM", "SIGINT"])
@pytest.mark.slow
async def test_a_stop_is_graceful(number):
    hold = ThreadHold()

    async def late(request):
        await hold()
        return "Found."

    script = ScriptedModel(CHAIN, steps={"a": [call("pay", to="slow"), "Paid."], "react": late})
    chat = {"model": "planloom-react", "messages": [{"role": "user", "content": "Look."}]}
    with ModelServer(script) as model:
        async with process(model) as (api, server):
            run_id = await api.start()
            await until(paid)
            chatting = asyncio.create_task(api.post("/v1/chat/completions", json=chat))
            async with (
                api.listening(run_id) as events,
                api.streaming("POST", "/api/react", json={"q": "Look."}) as bound,
            ):
                await until(lambda: model.open_requests == 2)
                server.send_signal(number)
                heard = [event async for event in events]  # the stream is ended properly, not cut
                assert "done" not in [event["type"] async for event in bound]
            assert "was cancelled" in (await chatting).json()["detail"]
            await asyncio.sleep(0.3)
            Path("go").touch()  # the side effect that is under way may finish
            assert await server.wait() == 0
        async with process(model) as (api, _):
            rest = await api.events(run_id, heard[-1]["seq"])
            statuses = [run["status"] for run in (await api.ok("GET", "/api/runs"))["runs"]]
    assert statuses == ["cancelled", "cancelled", "achieved"]
    assert (paid(), [each for each in rest if each["type"] == "approval"]) == (["slow"], [])
