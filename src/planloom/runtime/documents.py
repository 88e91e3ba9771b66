"""Keeps `plan` and `spec` documents as files in the workspace. The log stays the record of them."""

import asyncio
from pathlib import Path

from planloom.agent.session import Session
from planloom.core.events import Document, Notice
from planloom.errors import ToolError, UsageError
from planloom.settings import Settings
from planloom.tools.workspace import Workspace, write_atomically


class DocumentFiles:
    def __init__(self, session: Session) -> None:
        self._session = session
        state = session.state
        # A file that is under review may hold the user's edits, so a resumed run leaves it alone.
        reviewed = {gate.request.subject for gate in state.open_gates.values()}
        self._seen = {each.path: each.content for each in state.documents.values() if each.path in reviewed}
        self._writing: asyncio.Task[None] | None = None

    def write_changed(self) -> None:
        for document in self._session.state.documents.values():
            if self._seen.get(document.path) != document.content:
                self._seen[document.path] = document.content
                self._writing = asyncio.create_task(self._write(document, self._writing))

    async def written(self) -> None:
        self.write_changed()
        if self._writing:
            await self._writing

    async def _write(self, document: Document, before: asyncio.Task[None] | None) -> None:
        if before:
            await before
        kit = self._session.kit
        try:
            path = Workspace(kit.workspace, kit.settings).resolve(document.path)
            await asyncio.to_thread(write_atomically, path, document.content.encode(errors="replace"))
        except (OSError, ToolError) as error:
            self._session.record(Notice(message=f"{document.path} could not be written: {error}"))


def as_on_disk(workspace: Path, settings: Settings, path: str) -> str | None:
    """A document as the user may have edited it in place."""
    try:
        return Workspace(workspace, settings).resolve(path).read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise UsageError(f"{path} is no longer UTF-8 text. Save it as that, and answer again.") from None
    except (OSError, ToolError):
        return None
