"""Writes the documents of `plan` and `spec` runs to the workspace. The log keeps the master copy."""

import os
from contextlib import suppress
from pathlib import Path

from planloom.agent.session import Session
from planloom.common.settings import Settings
from planloom.core.events import Document, Notice
from planloom.errors import ToolError, UsageError
from planloom.tools.files.documents import read_text
from planloom.tools.files.workspace import Workspace, write_atomically

IN_A_REPOSITORY = ".planloom/plans"


def documents_folder(workspace: Path, settings: Settings) -> str:
    if _in_repository(workspace):
        with suppress(ToolError):  # PLANLOOM_HOME may be there
            Workspace(workspace, settings).resolve(IN_A_REPOSITORY)
            return IN_A_REPOSITORY
    return "plans"


def _in_repository(folder: Path) -> bool:
    return any(os.path.exists(f"{each}/.git") for each in (folder, *folder.parents))


class DocumentFiles:
    """Writes on the event loop, so that a file is in place before any listener or approval refers to it.

    Were it late, a quick answer would find the last draft there and take it for the user's edit.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        # A file may hold the user's edits, so a resumed run leaves it alone until its document changes.
        self._written = {
            document.path: document.content
            for document in session.state.outputs.documents.values()
            if (session.resources.workspace / document.path).exists()
        }

    def write_changed(self) -> None:
        for document in self._session.state.outputs.documents.values():
            if self._written.get(document.path) != document.content:
                self._written[document.path] = document.content
                self._write(document)

    def _write(self, document: Document) -> None:
        resources = self._session.resources
        try:
            path = Workspace(resources.workspace, resources.settings).resolve(document.path)
            write_atomically(path, document.content.encode(errors="replace"))
            if _in_repository(resources.workspace):
                write_atomically(path.with_name(".gitignore"), b"*\n")
        except (OSError, ToolError) as error:
            self._session.record(Notice(message=f"{document.path} could not be written: {error}"))


def as_on_disk(workspace: Path, settings: Settings, path: str) -> str | None:
    """A document as the user may have edited it in place; None if it is not there."""
    try:
        file = Workspace(workspace, settings).existing(path)
    except ToolError:
        return None
    try:
        return read_text(file)[0]
    except ToolError as error:
        raise UsageError(f"{error} Then answer again.") from None
