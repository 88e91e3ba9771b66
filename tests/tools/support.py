import asyncio
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pytest

from planloom.common.settings import Settings
from planloom.errors import ToolError
from planloom.tools.base import ToolContext, ToolOutput
from planloom.tools.builtin import builtin_tools
from planloom.tools.call import call_tool
from planloom.tools.files import changes, diffs, reader_pool
from planloom.tools.files.workspace import Workspace
from tests.support import missing


class Toolbox:
    """The built-in tools, called as the steps of one run call them."""

    def __init__(self, workspace, **settings):
        self.settings = Settings(settings)
        self.by_name = {t.name: replace(t, builtin=True) for t in builtin_tools(self.settings, workspace)}
        self.context = ToolContext(workspace=workspace, inputs={"prices": "1,2,3"})

    async def call(self, name, /, **arguments):
        tool = self.by_name[name]
        succeeded, output = await call_tool(tool, tool.validate(arguments), self.context, self.settings)
        own = self.context.created
        named = tool.targets(tool.validate(arguments)) if tool.targets else ()  # as if they were approved
        if output.changes and all(changes.is_free(c, own) or c.path in named for c in output.changes):
            if output.saved:
                return succeeded, output
            try:
                changes.apply(Workspace(self.context.workspace, self.settings), output.changes)
            except ToolError as error:
                return False, ToolOutput(str(error))
            output = changes.with_changes(output, output.changes, summarize=bool(tool.code_parameter))
            made = [c for c in output.changes if c.after and (not c.before or c.path in own)]
            self.context = replace(self.context, created=own | {c.path: c.after.sha256 for c in made})
        return succeeded, output

    async def output(self, name, /, **arguments):
        succeeded, output = await self.call(name, **arguments)
        assert succeeded, output.text
        return output

    async def text(self, name, /, **arguments):
        return (await self.output(name, **arguments)).shown

    async def error(self, name, /, **arguments):
        succeeded, output = await self.call(name, **arguments)
        assert not succeeded, output.text
        return output.text

    async def diff(self, output):
        workspace = Workspace(self.context.workspace, self.settings)
        return (await asyncio.to_thread(diffs.summarize, output.changes, workspace)).text

    def asks(self, name, /, **arguments):
        tool = self.by_name[name]
        return tool.needs_approval(tool.validate(arguments), self.context)


@cache
def bubblewrap_works():
    command = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"]
    return shutil.which("bwrap") and subprocess.run(command, capture_output=True).returncode == 0


def sandbox(name, workspace, **settings):
    if name == "bubblewrap" and not bubblewrap_works():
        missing("bubblewrap with user namespaces (apt install bubblewrap)")
    return Toolbox(workspace, PLANLOOM_PYTHON_SANDBOX=name, **settings)


def with_shell():
    """The settings that give a run the sandboxed shell."""
    if not bubblewrap_works():
        missing("bubblewrap with user namespaces (apt install bubblewrap)")
    return {"PLANLOOM_SHELL": "sandbox"}


def tree(folder):
    return {p.relative_to(folder).as_posix(): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def children(parent="self"):
    found = set()
    for listing in Path(f"/proc/{parent}/task").glob("*/children"):
        try:
            found.update(listing.read_text().split())
        except OSError:  # that thread has just ended
            continue
    return found


async def assert_cancel_ends_its_process(call):
    if not Path("/proc/self/task").exists():
        call.close()
        pytest.skip("needs Linux's /proc")
    reader_pool.stop_idle()
    before = children()
    task = asyncio.create_task(call)
    with patch("planloom.tools.code.git_settings.read_config", lambda _: ()):  # that starts a child too
        while not (started := children() - before):
            assert not task.done(), task.result()
            await asyncio.sleep(0.005)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert not started & children()
