"""The child processes of tools, as the system sees them."""

import asyncio
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from planloom.tools.files import reader_pool
from tests.support import ROOT
from tests.tools.support import Toolbox, children, sandbox

pytestmark = pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="needs Linux's /proc")
SECRETS = [
    "LLM_API_KEY",
    "OPENAI_API_KEY",
    "PLANLOOM_TOKEN",
    "PLANLOOM_DATABASE_URL",
    "HTTPS_PROXY",
    "ANY_OTHER",
]
SPIN = "while True: pass"


def descendants(parent="self"):
    return {each for child in children(parent) for each in (child, *descendants(child))}


def about(pid, what):
    with suppress(OSError):
        return Path("/proc", pid, what).read_bytes()
    return b""


@pytest.mark.parametrize("kind", ["monty", "bubblewrap", "converter"])
async def test_no_setting_or_key_is_in_their_environment(kind, workspace, monkeypatch):
    for name in SECRETS:
        monkeypatch.setenv(name, "made-up-secret")
    reader_pool.stop_idle()
    before, own_command = descendants(), about("self", "cmdline")
    if kind == "converter":
        shutil.copy(ROOT / "examples/suppliers/offers/lefevre.docx", workspace)
        work = asyncio.create_task(Toolbox(workspace).call("read_file", path="lefevre.docx"))
    else:
        work = asyncio.create_task(
            sandbox(kind, workspace, PLANLOOM_PYTHON_SECONDS=1).call("python", code=SPIN)
        )
    seen = {}
    while not work.done():
        for pid in descendants() - before:
            # Until a child has started its program, it shows what its parent has.
            if (command := about(pid, "cmdline")) not in (b"", own_command):
                seen[command] = seen.get(command, b"") + about(pid, "environ")
        await asyncio.sleep(0.02)
    assert seen
    assert [
        command[:60] for command, environment in seen.items() if b"made-up" in command + environment
    ] == []


@pytest.mark.parametrize("seconds", [0, 0.001, 0.003, 0.01, 0.1])
async def test_a_sandbox_that_is_cancelled_as_it_starts_leaves_nothing_running(workspace, seconds):
    def survivors():
        """They would no longer be our descendants, but bubblewrap's command line names the workspace."""
        return [
            pid.name for pid in Path("/proc").glob("[0-9]*") if bytes(workspace) in about(pid.name, "cmdline")
        ]

    before = children()
    work = asyncio.create_task(sandbox("bubblewrap", workspace).call("python", code=SPIN))
    while children() <= before:
        await asyncio.sleep(0)
    await asyncio.sleep(seconds)
    work.cancel()
    await asyncio.wait([work])
    async with asyncio.timeout(20):
        while survivors():
            await asyncio.sleep(0.05)
