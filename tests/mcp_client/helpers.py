import json
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from planloom.common.settings import Settings
from planloom.tools.base import ToolContext
from planloom.tools.mcp import McpServers

QUIRKY = str(Path(__file__).with_name("quirky.py"))


def quirky(*quirks, version="2025-11-25", **entry):
    return {"command": sys.executable, "args": ["-S", QUIRKY, "journal", version, *quirks], **entry}


def journal():
    path = Path("journal")
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def methods():
    return [entry["method"] for entry in journal() if "method" in entry]


def running():
    """The journal's processes that are still there. A zombie only waits for init."""
    pids = ",".join(str(entry["pid"]) for entry in journal() if "pid" in entry)
    listed = subprocess.run(["ps", "-o", "stat=,pid=", "-p", pids], capture_output=True, text=True).stdout
    return [line for line in listed.splitlines() if not line.strip().startswith("Z")]


class Connected:
    def __init__(self, servers, tools):
        self.servers, self.tools = servers, {tool.name: tool for tool in tools}

    async def call(self, name, /, **arguments):
        tool = self.tools[name]
        return await tool.run(tool.validate(arguments), ToolContext())


@asynccontextmanager
async def connected(settings=None, **entries):
    servers = McpServers({"mcpServers": entries}, Settings(settings))
    try:
        yield Connected(servers, await servers.tools())
    finally:
        await servers.aclose()
