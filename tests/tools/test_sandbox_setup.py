"""The sandbox on systems and in folders that differ from the usual."""

import subprocess
import sys

import pytest

from planloom import Engine
from planloom.cli.commands import doctor
from planloom.common.settings import Settings
from planloom.testing import ScriptedModel
from planloom.tools.code import isolation, sandbox
from tests.support import ROOT
from tests.tools.support import Toolbox, with_shell, write

# As under Ubuntu's `unprivileged_userns` profile: `unshare` succeeds, and what needs a capability fails.
APPARMOR = """
import pathlib, runpy
write = pathlib.Path.write_text
def denied(path, text):
    if str(path).startswith("/proc/self"):
        raise PermissionError(13, "Permission denied")
    return write(path, text)
pathlib.Path.write_text = denied
runpy.run_module("planloom.tools.code.supervisor", run_name="__main__")
"""


async def test_a_namespace_without_capabilities_falls_back_to_a_copy(monkeypatch):
    run = sandbox.run_process
    monkeypatch.setattr(
        sandbox, "run_process", lambda _, *rest, **more: run([sys.executable, "-c", APPARMOR], *rest, **more)
    )
    [(_, said, colour), *_] = await doctor.shell_facts(Settings(with_shell()))
    assert colour == "green" and said.endswith(doctor.COPIED)


@pytest.mark.parametrize("program", doctor.TRIALS)
async def test_doctor_fails_when_a_program_does_not_run_in_the_sandbox(monkeypatch, program):
    monkeypatch.setitem(doctor.TRIALS, program, f"{program} --no-such-option")
    [(_, said, colour), *_] = await doctor.shell_facts(Settings(with_shell()))
    assert colour == "red" and f"A trial of {program} failed" in said


@pytest.mark.skipif(sys.platform != "linux", reason="takes bubblewrap away")
@pytest.mark.parametrize(("shell", "count"), [("sandbox", 1), ("off", 0)])
async def test_a_missing_sandbox_is_one_notice_with_the_fix(monkeypatch, shell, count):
    monkeypatch.setenv("PATH", "")
    model = ScriptedModel(steps={"react": ["Done."]})
    async with Engine(model=model, settings={"PLANLOOM_SHELL": shell}) as engine:
        run = await engine.start("Hello.", mode="react")
        await run.result()
        notices = [event.message async for event in run.events() if event.type == "notice"]
    assert sum("Install the bubblewrap package" in notice for notice in notices) == count


async def test_a_command_can_serve_on_localhost(workspace):
    code = (
        "import socket; server = socket.create_server(('localhost', 0)); "
        "print(socket.create_connection(('localhost', server.getsockname()[1])).getpeername()[0])"
    )
    output = await Toolbox(workspace, **with_shell()).output("shell", command=f'python -c "{code}"')
    assert output.text == "127.0.0.1"


@pytest.mark.parametrize("folder", ["linked", "main/sub"])
async def test_git_names_the_limit_where_its_data_is_outside(tmp_path, folder):
    script = "git init -q main; cd main; mkdir sub; git -c user.name=a -c user.email=a@b commit -qm a "
    subprocess.run(
        script + "--allow-empty; git worktree add -q ../linked", shell=True, cwd=tmp_path, check=True
    )
    assert "linked worktree" in await Toolbox(tmp_path / folder, **with_shell()).error(
        "shell", command="git log"
    )


async def test_git_needs_no_system_file_in_the_sandbox(workspace, tmp_path, monkeypatch):
    write(tmp_path, {"etc/gitconfig": "[init]\ndefaultBranch = trunk"})
    monkeypatch.setenv("GIT_CONFIG_SYSTEM", str(tmp_path / "etc/gitconfig"))
    monkeypatch.delenv("GIT_CONFIG_NOSYSTEM", raising=False)
    command = "echo $GIT_CONFIG_NOSYSTEM $(git config init.defaultBranch)"
    assert (await Toolbox(workspace, **with_shell()).output("shell", command=command)).text == "1 trunk"


def test_seatbelt_allows_a_framework_pythons_app(tmp_path):
    prefix = tmp_path / "Library/Frameworks/Python.framework/Versions/3.13"
    write(prefix, {"bin/python3": "", "Resources/Python.app/Contents/MacOS/Python": ""})
    readable = list(sandbox._installation([str(prefix / "bin/python3")]))
    assert f'(subpath "{prefix}")' in isolation.seatbelt_command("", tmp_path, tmp_path, readable)[2]


def test_the_image_has_what_the_model_and_the_sandbox_need():
    """Only the files are checked: no test builds the image."""
    assert {"bubblewrap", "git", "libgomp1"} <= set((ROOT / "Dockerfile").read_text().split())
    shared = (ROOT / "compose.yaml").read_text().partition("services:")[0]
    assert "seccomp=unconfined" in shared and "apparmor=unconfined" in shared
