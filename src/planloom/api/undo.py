"""Puts back the files that a run changed."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from planloom.common.concurrency import in_thread
from planloom.core.events import Document, Event, FileChange, Saving, ToolResult
from planloom.errors import ToolError
from planloom.tools.base import Change, Version
from planloom.tools.files import changes, git
from planloom.tools.files.workspace import Workspace

CHANGED = "it has changed since the run wrote it"
NOT_KEPT = "its earlier content was not recorded"


@dataclass(frozen=True)
class UndoResult:
    """Paths are relative to the workspace. `.git` stands for the run's commits."""

    restored: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)  # the run had made them
    refused: dict[str, str] = field(default_factory=dict)  # left as they are, and why


@dataclass
class History:
    """The run's changes to one path, since someone else last changed it."""

    first: FileChange
    unsure: list[FileChange]  # the last that is known to have been made, and those begun after it

    def fits(self, sha256: str | None) -> bool:
        """Whether the run can have left the path with this content."""
        return sha256 == self.first.before or any(sha256 == change.after for change in self.unsure)


async def undo(events: Sequence[Event], workspace: Workspace, get: changes.GetContent) -> UndoResult:
    result, groups = UndoResult(), dict[str, list[History]]()
    _remove_drafts(events, workspace)
    for path, history in _histories(events, result.refused).items():
        # Later commits may rest on the same objects, and unused ones do no harm.
        if not git.OBJECT.fullmatch(path):
            groups.setdefault(".git" if git.is_in_git(path) else path, []).append(history)
    # What the run made goes first, from the inside out. Then the rest comes back, from the outside in.
    made = {name for name, group in groups.items() if not any(each.first.before for each in group)}
    for name in [*sorted(made, reverse=True), *sorted(groups.keys() - made)]:
        if name in result.refused:
            continue
        try:
            back = [change for each in groups[name] if (change := await _reversed(each, workspace, get))]
            await in_thread(changes.apply, workspace, back)
        except ToolError as error:
            result.refused[name] = str(error).removeprefix(changes.NOT_SAVED).rstrip(".")
            continue
        if any(not change.is_folder or (change.before and change.after) for change in back):
            (result.restored if name == ".git" or back[0].after else result.removed).append(name)
    return result


def _remove_drafts(events: Iterable[Event], workspace: Workspace) -> None:
    for change in (change for event in events if isinstance(event, Saving) for change in event.changes):
        for sha256 in filter(None, (change.before, change.after)):
            with suppress(OSError, ToolError):
                changes.draft_of(changes.locate(workspace, change.path), sha256).unlink()


def _histories(events: Iterable[Event], refused: dict[str, str]) -> dict[str, History]:
    """A `saving` event says what may have been changed, and a result what has been."""
    histories: dict[str, History] = {}
    for event in events:
        if isinstance(event, Document) and (edited := histories.get(event.path)):
            # The user's edit of it was replaced, and comes back whatever was ticked since.
            sha256 = Version(event.content.encode(errors="replace"), 0).sha256
            edited.unsure.append(FileChange(path=event.path, after=sha256))
        if not isinstance(event, Saving | ToolResult):
            continue
        is_made = isinstance(event, ToolResult)
        if isinstance(event, ToolResult) and not (event.reused or event.edits):  # those may change no file
            refused |= dict.fromkeys(set(event.files) - {change.path for change in event.changes}, NOT_KEPT)
        for change in event.changes:
            history = histories.get(change.path)
            is_next = history and not (is_made and change in history.unsure) and not git.is_index(change.path)
            if history and is_next and not history.fits(change.before):
                history = None  # the way back ends at what the other left
                if git.is_in_git(change.path):
                    refused[".git"] = "it was also changed by another while the run went on"
            if not history:
                history = histories[change.path] = History(change, [])
            history.unsure = [change] if is_made else [*history.unsure, change]
    return histories


async def _reversed(history: History, workspace: Workspace, get: changes.GetContent) -> Change | None:
    """None if the path is as the run found it."""
    first, settings = history.first, workspace.settings
    now = await in_thread(changes.read_version, changes.locate(workspace, first.path))
    if not history.fits(now.sha256 if now else None):
        staged = git.is_index(first.path) and [await changes.load(c, get, settings) for c in history.unsure]
        versions = [version for change in staged or () for version in (change.before, change.after)]
        if not any(changes.is_same(first.path, now, version) for version in versions):
            raise ToolError(CHANGED)
    original = await changes.load_before(first, get, settings)
    if changes.is_same(first.path, now, original) and not _is_redated(now, history):
        return None
    return Change(first.path, now, original)


def _is_redated(now: Version | None, history: History) -> bool:
    """Whether it still has a date that the run gave it."""
    dates = {change.after_mtime_ns for change in history.unsure} - {None, history.first.before_mtime_ns}
    return bool(now and now.mtime_ns in dates)
