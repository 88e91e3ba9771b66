"""Tools that change the workspace: `write_file` and `edit_file`."""

import os
import stat
from pathlib import Path
from typing import Any

from planloom.errors import ToolError
from planloom.tools.base import Change, Tool, ToolContext, ToolOutput, Version
from planloom.tools.files.changes import is_hidden, read_version, write_lock
from planloom.tools.files.documents import CONVERTED, HTML, SAVE_AS, read_text
from planloom.tools.files.workspace import Workspace, write_atomically
from planloom.tools.function import builtin_tool

NOT_TEXT = (CONVERTED | SAVE_AS.keys()) - HTML - {".rtf", ".eml"}


def change_needs_approval(workspace: Workspace, path: str, context: ToolContext) -> bool:
    try:
        file = workspace.resolve(path)
    except ToolError:
        return False  # the call will fail, so there is nothing to ask
    name = workspace.name(file)
    is_theirs = os.path.exists(file) or is_hidden(name)
    return is_theirs and name not in context.created and not os.path.isdir(file)


def save(workspace: Workspace, file: Path, data: bytes) -> tuple[Change, ...]:
    """Returns what has changed: the file, and then the folders that were made for it."""
    before, folders = read_version(file), [each for each in file.parents if not os.path.exists(each)]
    try:
        write_atomically(file, data)
        after = Version(data, stat.S_IFREG | file.stat().st_mode & 0o777)
    except OSError as error:
        raise ToolError(f"{workspace.name(file)} cannot be written: {error.strerror}.") from None
    made = (Change(workspace.name(each), None, Version(b"", stat.S_IFDIR)) for each in folders)
    return Change(workspace.name(file), before, after), *made


def writing_tools(workspace: Workspace) -> list[Tool]:
    def check_is_text(file: Path) -> None:
        if os.path.isdir(file):
            raise ToolError(f"{workspace.name(file)} is a folder. Give the path of a file.")
        if file.suffix.lower() in NOT_TEXT:
            raise ToolError(f"A {file.suffix} file cannot be written as text. Use .md, .csv or .html.")

    def needs_approval(arguments: dict[str, Any], context: ToolContext) -> bool:
        return change_needs_approval(workspace, arguments["path"], context)

    def write_file(path: str, content: str) -> ToolOutput:
        """Create or replace a text file."""
        file = workspace.resolve(path)
        check_is_text(file)
        name = workspace.name(file)
        with write_lock:
            changes = save(workspace, file, content.encode(errors="replace"))
        is_new = not changes[0].before
        report = f"{'Wrote' if is_new else 'Replaced'} {name} ({len(content):,} characters)."
        return ToolOutput(report, files=(name,), created=(name,) if is_new else (), changes=changes)

    def edit_file(path: str, old_text: str, new_text: str, replace_all: bool = False) -> ToolOutput:
        """Replace exact text in a file."""
        file = workspace.existing(path)
        check_is_text(file)
        name = workspace.name(file)
        with write_lock:
            text, encoding = read_text(file)
            old, new = _match_line_endings(text, old_text, new_text)
            count = text.count(old) if old else 0
            if count == 0:
                raise ToolError(f"old_text is not in {name}. Read the file, and copy the text exactly.")
            if count > 1 and not replace_all:
                raise ToolError(f"old_text is in {name} {count} times. Give more of it, or set replace_all.")
            try:
                changes = save(workspace, file, text.replace(old, new).encode(encoding))
            except UnicodeEncodeError as error:
                raise ToolError(
                    f"{name} is saved as {encoding}, which has no {error.object[error.start]!r}. "
                    "Leave that out, or use write_file, which writes UTF-8."
                ) from None
        report = f"Edited {name} in {count} place{'s' * (count > 1)}."
        return ToolOutput(report, files=(name,), changes=changes)

    return [builtin_tool(each, approval=needs_approval) for each in (write_file, edit_file)]


def _match_line_endings(text: str, old: str, new: str) -> tuple[str, str]:
    """Models see every line end as LF, whatever the file has."""
    old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    for end in ("\r\n", "\n", "\r"):
        if end in text and old.replace("\n", end) in text:
            return old.replace("\n", end), new.replace("\n", end)
    return old, new
