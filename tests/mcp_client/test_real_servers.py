import asyncio
import json
import os
import shutil
from subprocess import DEVNULL, PIPE

import pytest

from planloom.errors import ToolError
from planloom.tools.base import ToolContext
from tests.mcp_client.helpers import connected
from tests.support import missing

pytestmark = pytest.mark.real_mcp


def program(name, how):
    return shutil.which(name) or missing(f"{name} on PATH ({how})")


async def test_mcp_server_time():
    command = program("mcp-server-time", "uv tool install mcp-server-time")
    async with connected(time={"command": f"{command} --local-timezone UTC"}) as peer:
        assert set(peer.tools) == {"time__get_current_time", "time__convert_time", "time__read_resource"}
        assert not peer.tools["time__convert_time"].approval
        zones = {"source_timezone": "UTC", "target_timezone": "Asia/Tokyo"}
        converted = await peer.call("time__convert_time", time="01:30", **zones)
        assert "T10:30" in json.loads(converted.text)["target"]["datetime"]
        with pytest.raises(ToolError, match="Mars/Olympus"):
            await peer.call("time__get_current_time", timezone="Mars/Olympus")


async def test_server_everything(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-servers")
    command = program("mcp-server-everything", "npm install -g @modelcontextprotocol/server-everything")
    async with connected(all={"command": command}) as peer:
        assert peer.servers.notices == []
        assert "5" in (await peer.call("all__get-sum", a=2, b=3)).text
        assert (await peer.call("all__get-tiny-image")).images[0].data.startswith(b"\x89PNG")
        assert "demo://" in (await peer.call("all__get-resource-links", count=2)).text
        assert "OPENAI_API_KEY" not in (await peer.call("all__get-env")).text
        weather = await peer.call("all__get-structured-content", location="Chicago")
        assert "temperature" in json.loads(weather.text)
        assert peer.tools["all__toggle-simulated-logging"].approval
        listed = (await peer.call("all__read_resource")).text.split()[0]
        assert len((await peer.call("all__read_resource", uri=listed)).text) > 100
        user = ToolContext(_reply_to=lambda _, choices: "skip" if "skip" in choices else "Grace Hopper")
        assert "Grace Hopper" in (await peer.tools["all__trigger-elicitation-request"].run({}, user)).text


@pytest.mark.parametrize(("transport", "path"), [("streamableHttp", "mcp"), ("sse", "sse")])
async def test_server_everything_over_http(transport, path, unused_tcp_port):
    command = program("mcp-server-everything", "npm install -g @modelcontextprotocol/server-everything")
    env = os.environ | {"PORT": str(unused_tcp_port)}
    server = await asyncio.create_subprocess_exec(command, transport, env=env, stdout=DEVNULL, stderr=PIPE)
    try:
        await server.stderr.readuntil(f"port {unused_tcp_port}".encode())
        async with connected(all={"url": f"http://127.0.0.1:{unused_tcp_port}/{path}"}) as peer:
            assert peer.servers.notices == []
            assert (await peer.call("all__echo", message="é")).text == "Echo: é"
    finally:
        server.kill()
        await server.communicate()
