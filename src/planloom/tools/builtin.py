"""The tools that an engine has unless it is given others."""

from pathlib import Path

from planloom.settings import Settings
from planloom.tools.base import Tool
from planloom.tools.python import PythonSettings, monty_tool
from planloom.tools.reading import Reader
from planloom.tools.workspace import Workspace


def builtin_tools(settings: Settings, workspace: Path) -> list[Tool]:
    reader = Reader(Workspace(workspace, settings))
    return [*reader.tools(), monty_tool(settings.read(PythonSettings, "PLANLOOM_"))]
