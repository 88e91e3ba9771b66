"""What `planloom doctor` says of the shell."""

import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path

from planloom.common.settings import Settings
from planloom.errors import ToolError
from planloom.tools.code.hiding import HiddenFiles
from planloom.tools.code.inspection import LIBRARIES
from planloom.tools.code.sandbox import NoSandbox, Runner, find_sandbox
from planloom.tools.code.shell import ShellSettings
from planloom.tools.files.workspace import Workspace

Row = tuple[str, str, str]  # label, value and colour
ON_HOST = "PLANLOOM_SHELL=host gives a shell with no sandbox, which asks before every command."
COPIED = "; there is no overlay, so each command copies the workspace"


async def shell_facts(settings: Settings) -> list[Row]:
    chosen = settings.read(ShellSettings, "PLANLOOM_")
    if chosen.shell == "off":
        return [("sandbox", "no shell is offered (PLANLOOM_SHELL=off)", "")]
    rows = [await _try_sandbox(settings, chosen)]
    if missing := [name for module, name in LIBRARIES.items() if not find_spec(module)]:
        rows.append(("libraries", f"lacks {', '.join(missing)}; install the `analysis` extra", "yellow"))
    else:
        rows.append(("libraries", ", ".join(LIBRARIES.values()), ""))
    git = shutil.which("git")
    return [*rows, ("git", git or "not found; install it for work on repositories", "" if git else "yellow")]


async def _try_sandbox(settings: Settings, chosen: ShellSettings) -> Row:
    if chosen.shell == "host":
        return "sandbox", "none; every command asks first (PLANLOOM_SHELL=host)", "yellow"
    try:
        sandbox = find_sandbox()
        with tempfile.TemporaryDirectory(prefix="planloom-") as folder:
            hidden = HiddenFiles(Workspace(Path(folder), settings), dotfiles=False)
            runner = Runner(sandbox, hidden, chosen.limits, "A trial command")
            finished = await runner.run(["/bin/sh", "-c", "echo ok > trial.txt"])
            if not finished.changes or any(Path(folder).iterdir()):
                raise ToolError("A trial command's file was not held back. Set PLANLOOM_SHELL=off.")
    except NoSandbox as error:
        return "sandbox", f"none, so no shell is offered. {error} {ON_HOST}", "yellow"
    except ToolError as error:
        return "sandbox", f"failed {error}", "red"
    return "sandbox", f"ok {sandbox.kind}{COPIED * finished.copied}", "green"
