"""The built-in tools, which an engine uses unless it is given its own list."""

from collections.abc import Sequence
from pathlib import Path

from planloom.common.settings import Settings
from planloom.tools.base import Tool, ToolContext
from planloom.tools.call import OutputLimit
from planloom.tools.code.cpython import cpython_tool
from planloom.tools.code.python import PythonSettings, monty_tool
from planloom.tools.code.shell import ShellSettings, shell_tools
from planloom.tools.files.finding import Finder
from planloom.tools.files.reading import Reader
from planloom.tools.files.workspace import Workspace
from planloom.tools.files.writing import writing_tools
from planloom.tools.function import builtin_tool
from planloom.tools.knowledge import knowledge_tools
from planloom.tools.skills import skill_tools
from planloom.tools.today import today
from planloom.tools.web import web_tools


def builtin_tools(settings: Settings, workspace: Path) -> list[Tool]:
    settings.read(OutputLimit, "PLANLOOM_")  # a bad value is reported now, and not in the middle of a run
    limits = settings.read(PythonSettings, "PLANLOOM_")
    folder = Workspace(workspace, settings)
    reader = Reader(folder)
    shell = shell_tools(folder, settings)
    if limits.python_sandbox == "monty":
        python = monty_tool(reader, limits, has_shell=bool(shell))
    else:
        python = cpython_tool(folder, limits, settings.read(ShellSettings, "PLANLOOM_").limits)
    return [
        reader.tool(),
        *Finder(reader).tools(),
        *writing_tools(folder),
        python,
        *shell,
        *knowledge_tools(settings),
        *web_tools(settings),
        *skill_tools(settings, workspace, has_shell=bool(shell)),
        builtin_tool(today, read_only=True, pinned=True),
        builtin_tool(ask_user, read_only=True, pinned=True),
    ]


async def ask_user(question: str, run: ToolContext, choices: Sequence[str] = ()) -> str:
    """Ask the user, only if you cannot find out and a wrong guess is costly."""
    return await run.ask(question, choices)
