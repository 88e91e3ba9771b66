"""Writes the documents of `plan` and `spec` runs to the workspace. The log keeps the master copy."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from planloom.agent.saving import save
from planloom.agent.session import Session
from planloom.common.settings import Settings
from planloom.core.events import Document, Notice
from planloom.errors import ToolError, UsageError
from planloom.tools.files import changes
from planloom.tools.files.documents import read_text
from planloom.tools.files.workspace import Workspace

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
        self._saves: dict[str, asyncio.Task[None]] = {}
        # A file may hold the user's edits, so a resumed run leaves it alone until its document changes.
        self._written = {
            document.path: document.content
            for document in session.state.outputs.documents.values()
            if (session.resources.workspace / document.path).exists()
        }

    def write_changed(self) -> None:
        if (reuse := self._session.state.options.reuse) and reuse.dry_run:
            return
        for document in self._session.state.outputs.documents.values():
            if (last := self._written.get(document.path)) != document.content:
                self._written[document.path] = document.content
                self._write(document, last)

    async def finish(self) -> None:
        await asyncio.gather(*self._saves.values(), return_exceptions=True)  # the driver sees a log's failure

    def _write(self, document: Document, last: str | None) -> None:
        workspace = Workspace(self._session.resources.workspace, self._session.resources.settings)
        data, pending = document.content.encode(errors="replace"), self._saves.get(document.path)
        with self._notice_on_failure(document):
            proposed = changes.propose(workspace, document.path, data)
            old = proposed[0].before
            is_in_log = not old or old.data in (data, (last or "").encode(errors="replace"))
            if is_in_log and (not pending or pending.done()):
                changes.apply(workspace, proposed)
            else:
                self._saves[document.path] = asyncio.create_task(self._save(workspace, document, pending))
            ignore = Path(document.path).with_name(".gitignore").as_posix()
            if _in_repository(workspace.root) and not os.path.lexists(workspace.root / ignore):
                changes.apply(workspace, changes.propose(workspace, ignore, b"*\n"))

    async def _save(
        self, workspace: Workspace, document: Document, earlier: asyncio.Task[None] | None
    ) -> None:
        """The user has edited the file, so the log must have their version before it is replaced."""
        if earlier:
            await earlier
        with self._notice_on_failure(document):
            data = document.content.encode(errors="replace")
            await save(self._session, changes.propose(workspace, document.path, data))

    @contextmanager
    def _notice_on_failure(self, document: Document) -> Iterator[None]:
        try:
            yield
        except ToolError as error:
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
