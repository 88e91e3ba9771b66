"""Puts back the files that a run changed."""

import stat
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field

from planloom.common.concurrency import in_thread
from planloom.core.events import Event, FileChange, ToolResult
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


async def undo(
    events: Iterable[Event], workspace: Workspace, get: Callable[[str], Awaitable[bytes | None]]
) -> UndoResult:
    result, groups = UndoResult(), dict[str, list[FileChange]]()
    for path, change in _net_changes(events, result.refused).items():
        # Later commits may rest on the same objects, and unused ones do no harm.
        if not git.OBJECT.fullmatch(path):
            groups.setdefault(".git" if git.is_in_git(path) else path, []).append(change)
    # What the run made goes first, from the inside out. Then the rest comes back, from the outside in.
    made = sorted((name for name, group in groups.items() if not any(c.before for c in group)), reverse=True)
    for name in [*made, *sorted(groups.keys() - set(made))]:
        if name in result.refused:
            continue
        try:
            back = [await _reversed(change, workspace, get) for change in groups[name]]
            if await in_thread(_put_back, workspace, back):
                (result.restored if name == ".git" or back[0].after else result.removed).append(name)
        except LookupError:
            result.refused[name] = NOT_KEPT
        except ToolError as error:
            result.refused[name] = str(error).removeprefix("No file was saved: ").rstrip(".")
    return result


def _net_changes(events: Iterable[Event], refused: dict[str, str]) -> dict[str, FileChange]:
    net: dict[str, FileChange] = {}
    for event in (event for event in events if isinstance(event, ToolResult)):
        refused |= dict.fromkeys(set(event.files) - {change.path for change in event.changes}, NOT_KEPT)
        for change in event.changes:
            first = net.get(change.path)
            if first and first.after != change.before and not git.is_index(change.path):
                name = ".git" if git.is_in_git(change.path) else change.path
                refused[name] = "it was also changed by another while the run went on"
            earliest = {"before": first.before, "before_mode": first.before_mode} if first else {}
            net[change.path] = change.model_copy(update=earliest)
    return net


async def _reversed(
    change: FileChange, workspace: Workspace, get: Callable[[str], Awaitable[bytes | None]]
) -> Change:
    original = await changes.load(change.before, change.before_mode, get)
    now = await in_thread(changes.read_version, changes.locate(workspace, change.path))
    if now and now.sha256 == change.after:
        return Change(change.path, now, original)
    if now is None and original is None:
        return Change(change.path, None, None)
    if not now or now.sha256 == change.before or git.is_index(change.path):
        return Change(change.path, await changes.load(change.after, change.after_mode, get), original)
    raise ToolError(CHANGED)


def _put_back(workspace: Workspace, back: list[Change]) -> bool:
    """Whether a file had to be changed."""
    with changes.write_lock:
        if changes.outdated(workspace, back):
            raise ToolError(CHANGED)
        due = [c for c in back if not changes.is_same(c.path, _now(workspace, c), c.after)]
        changes.apply(workspace, due)
    return any(v and not stat.S_ISDIR(v.mode) for change in due for v in (change.before, change.after))


def _now(workspace: Workspace, change: Change) -> Version | None:
    return changes.read_version(workspace.root / change.path)
