"""Saves a table as a built-in tool's call, so that it has the usual approval, reuse and undo."""

from dataclasses import replace
from pathlib import PurePath

from planloom.core.table import Table
from planloom.tools.base import Tool, ToolOutput
from planloom.tools.files import changes
from planloom.tools.files.table_files import table_bytes
from planloom.tools.files.workspace import Workspace
from planloom.tools.files.writing import replacing
from planloom.tools.function import builtin_tool


def check_saving(workspace: Workspace, table: Table, path: str) -> None:
    """Raises `PlanloomError` if the file could not be written. Blocking."""
    changes.propose(workspace, path, table_bytes(table, PurePath(path).suffix.lower()))


def saving_tool(workspace: Workspace, table: Table) -> Tool:
    def save_table(path: str) -> ToolOutput:
        """Write the table to a file."""
        proposed = changes.propose(workspace, path, table_bytes(table, PurePath(path).suffix.lower()))
        return ToolOutput(f"Saved the table as {proposed[0].path}.", changes=proposed)

    tool = replacing(builtin_tool(save_table), workspace, lambda arguments: [arguments["path"]])
    return replace(tool, builtin=True, preview=lambda arguments, _: save_table(**arguments).changes)
