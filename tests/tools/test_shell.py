"""The `shell` tool by itself, in a real sandbox."""

import asyncio
import os
import socket
import sys

import pytest

from planloom.tools.code import shell as shell_module
from planloom.tools.code.job import Sandbox
from planloom.tools.code.sandbox import Runner
from tests.support import ROOT, slow_except
from tests.tools.support import Toolbox, assert_cancel_ends_its_process, children, tree, with_shell, write


@pytest.fixture(params=slow_except(["overlay", "copy"], "overlay"))
def make(request, workspace, monkeypatch):
    monkeypatch.setattr(Runner, "overlay", request.param == "overlay")
    return lambda **settings: Toolbox(workspace, **with_shell(), **settings)


async def test_new_files_are_saved_and_caches_are_not(make, workspace):
    write(workspace, {"lib.py": "N = 7"})
    tools = make()
    command = "mkdir -p out/a empty; python -m compileall -q .; cat $INPUTS/prices lib.py | tee out/a/é.txt"
    output = await tools.output("shell", command=command)
    assert (output.text, output.note, output.created) == (
        "1,2,3N = 7",
        "[Saved: out/a/é.txt]",
        ("out/a/é.txt",),
    )
    assert [source.location for source in output.sources] == ["lib.py"]
    assert set(tree(workspace)) == {"lib.py", "empty", "out", "out/a", "out/a/é.txt"}
    output = await tools.output("shell", command="mv out/a/é.txt empty; rm -r out; chmod +x empty/*")
    assert output.saved and set(tree(workspace)) == {"lib.py", "empty", "empty/é.txt"}
    assert os.access(workspace / "empty/é.txt", os.X_OK)


async def test_other_changes_are_only_shown(make, workspace):
    write(
        workspace, {"a.txt": "1\n2\n", "same": "x", "d/e/f.txt": "f\n", "d/kept": "k", "b.bin": b"\0\xff\1"}
    )
    before = tree(workspace)
    command = "sed -i s/2/3/ a.txt; touch same .new; rm -r d; mkdir -p d/e; printf k >d/kept"
    command += "; rm b.bin; ln -s /etc l"
    output = await make().output("shell", command=command)
    assert [c.path for c in output.changes if not c.is_date_only] == [
        ".new",
        "a.txt",
        "b.bin",
        "d/e/f.txt",
        "l",
    ]
    diff = await make().diff(output)
    assert "--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n 1\n-2\n+3\n" in diff
    assert "[a link to '/etc']" in diff and "3 bytes" in diff
    assert tree(workspace) == before


async def test_it_has_no_keys_no_network_and_no_other_files(make, workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("SOMETHING", "hush")
    write(
        workspace, dict.fromkeys([".env", "a/b/.env.local", "planloom.toml", "state/log", ".ssh/id"], "hush")
    )
    write(tmp_path, {"outside.txt": "hush"})
    tools = make(PLANLOOM_HOME=str(workspace / "state"))
    command = f"env; grep -r h . {tmp_path}; cat /proc/*/environ; echo x >.env; echo x >../outside.txt"
    output = await tools.error("shell", command=command)
    assert "hush" not in output and "[No file was saved: .env is private" in output
    assert (workspace / ".env").read_text() == (tmp_path / "outside.txt").read_text() == "hush"
    write(workspace, {"a/b/.env": "hush"})  # made after the first look
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = f"cat a/b/.env; echo >/dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        error = await tools.error("shell", command=command)
    assert "refused" in error and "hush" not in error


LIMITS = {
    "status 3": ("exit 3", {}),
    "time limit of 0.3 s": ("sleep 1000 & sleep 1000", {"SECONDS": 0.3}),
    "output limit": ("yes", {}),
    "scratch space": ("head -c 9000000 /dev/zero >big; true", {"SCRATCH_MB": 2}),
    "2 MB of scratch": (
        "for n in 1 2 3; do head -c 900000 /dev/zero >/tmp/$n; done; true",
        {"SCRATCH_MB": 2},
    ),
    "limit of 10 processes": ("for n in $(seq 20); do sleep 1000 & done; wait", {"PROCESSES": 10}),
    "MemoryError": ("python -c 'bytearray(10**9)'", {"MEMORY_MB": 100}),
    "memory limit": (
        "for n in 1 2 3; do python -c 'import time; a = b\"a\" * 50_000_000; time.sleep(99)' & done; wait",
        {"MEMORY_MB": 100},
    ),
}


@pytest.mark.parametrize(
    "words", slow_except(list(LIMITS), "status 3", "scratch space", "time limit of 0.3 s")
)
async def test_a_failure_or_a_limit_leaves_the_workspace_as_it_was(make, workspace, words):
    command, limits = LIMITS[words]
    write(workspace, {"a.txt": "mine"})
    tools = make(**{f"PLANLOOM_SHELL_{name}": value for name, value in limits.items()})
    error = await tools.error("shell", command=f"echo x | tee a.txt new.txt; {command}")
    assert words in error and "No file was saved" in error
    assert tree(workspace) == {"a.txt": b"mine"}


async def test_cancelling_ends_it_and_nothing_outlives_it(make):
    tools = make()
    assert await tools.text("shell", command="sleep 1000 & read line; echo left") == "left"
    await assert_cancel_ends_its_process(tools.call("shell", command="sleep 1000"))


@pytest.mark.slow
async def test_a_file_that_another_changes_meanwhile_is_not_overwritten(make, workspace):
    tools = make()
    await tools.output("shell", command="echo 1 >a.txt")
    before, call = children(), asyncio.create_task(tools.error("shell", command="echo 2 >>a.txt; sleep 1"))
    while not children() - before:
        await asyncio.sleep(0.02)
    await asyncio.sleep(0.02)
    write(workspace, {"a.txt": "3"})
    assert "changed by another" in await call and tree(workspace) == {"a.txt": b"3"}


@pytest.mark.slow
async def test_the_workspace_may_hold_planlooms_own_python():
    """As it does after `uv run` in a clone."""
    tools = Toolbox(ROOT, **with_shell(), PLANLOOM_PYTHON_SANDBOX="bubblewrap")
    assert await tools.text("shell", command="python -c 'import psutil; print(1)'") == "1"
    assert await tools.text("python", code="import psutil; 1") == "1"


async def test_on_the_host_every_command_asks(workspace):
    write(workspace, {"a.txt": "1"})
    tools = Toolbox(workspace, PLANLOOM_SHELL="host")
    assert tools.asks("shell", command="ls")
    output = await tools.output("shell", command="echo 2 | tee a.txt b.txt")
    assert (output.files, [change.path for change in output.changes]) == (("b.txt", "a.txt"), ["b.txt"])


async def test_without_a_sandbox_there_is_no_shell_and_python_says_how_to_get_one(workspace, monkeypatch):
    error = await Toolbox(workspace, **with_shell()).error("python", code="import pandas")
    assert "The `shell` tool has" in error
    monkeypatch.setenv("PATH", "")
    tools = Toolbox(workspace, PLANLOOM_SHELL="sandbox")
    assert not {"shell", "read_skill"} & set(tools.by_name)
    assert "planloom doctor" in await tools.error("python", code="import pandas")


@pytest.mark.skipif(sys.platform != "linux", reason="stands in for macOS")
async def test_the_way_to_seatbelt_with_a_stand_in_that_confines_nothing(workspace, tmp_path, monkeypatch):
    write(tmp_path, {"sandbox-exec": '#!/bin/sh\necho "$2"; shift 2; exec "$@"'})
    (program := tmp_path / "sandbox-exec").chmod(0o755)
    monkeypatch.setattr(shell_module, "find_sandbox", lambda: Sandbox("seatbelt", (str(program),)))
    write(workspace, {"a.txt": "1\n"})
    output = await Toolbox(workspace, PLANLOOM_SHELL="sandbox").output("shell", command="echo 2 >a.txt")
    assert (
        "(deny default)" in output.text and "network" not in output.text and str(workspace) not in output.text
    )
    assert output.changes[0].after.data == b"2\n" and tree(workspace) == {"a.txt": b"1\n"}
