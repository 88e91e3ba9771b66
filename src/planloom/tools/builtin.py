"""The tools that an engine has unless it is given others."""

from pathlib import Path

from planloom.settings import Settings
from planloom.tools.base import Tool
from planloom.tools.bubblewrap import bubblewrap_tool
from planloom.tools.call import OutputLimit
from planloom.tools.finding import Finder
from planloom.tools.function import tool
from planloom.tools.knowledge import knowledge_tools
from planloom.tools.python import PythonSettings, monty_tool
from planloom.tools.reading import Reader
from planloom.tools.skills import skill_tools
from planloom.tools.web import web_tools
from planloom.tools.workspace import Workspace
from planloom.tools.writing import writing_tools


def builtin_tools(settings: Settings, workspace: Path) -> list[Tool]:
    settings.read(OutputLimit, "PLANLOOM_")  # a bad value is reported now, and not in the middle of a run
    limits = settings.read(PythonSettings, "PLANLOOM_")
    folder = Workspace(workspace, settings)
    reader = Reader(folder)
    return [
        tool(reader.read_file, read_only=True),
        *Finder(reader).tools(),
        *writing_tools(folder),
        monty_tool(reader, limits) if limits.python_sandbox == "monty" else bubblewrap_tool(folder, limits),
        *knowledge_tools(settings),
        *web_tools(settings),
        *skill_tools(settings, workspace),
    ]
