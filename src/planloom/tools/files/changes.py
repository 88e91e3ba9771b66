"""Applies changes to the workspace atomically, and records them for undo."""

import os
import stat
import threading
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from planloom.common.settings import Settings
from planloom.core.events import FileChange
from planloom.errors import ToolError
from planloom.tools.base import Change, ToolOutput, Version
from planloom.tools.files import git
from planloom.tools.files.workspace import Workspace, write_atomically

MAX_BYTES = 200_000_000  # the most that the log stores in one piece

# Steps run side by side, and two changes to one file must not undo each other.
write_lock = threading.RLock()


def is_free(change: Change, own: frozenset[str]) -> bool:
    """Whether a change needs no approval. `own` has the files that the run created."""
    if change.after and stat.S_ISLNK(change.after.mode):
        return False
    if git.is_in_git(change.path):
        return bool(change.after) and (
            change.is_folder or git.is_staging(change.path, is_new=not change.before)
        )
    if change.is_folder:
        return not (change.after and is_hidden(change.path))
    return change.path in own or not (change.before or is_hidden(change.path))


def with_changes(output: ToolOutput, made: Sequence[Change]) -> ToolOutput:
    return replace(
        output,
        changes=tuple(made),
        diff="",
        files=tuple(change.path for change in written(made)),
        created=tuple(change.path for change in written(made) if not change.before),
        note=f"{output.note}\n{summary(made)}".strip(),
    )


def is_hidden(name: str) -> bool:
    """Programs obey what they find in hidden files, as in `.git/hooks`, so new ones need approval too."""
    return any(part.startswith(".") for part in name.split("/"))


def locate(workspace: Workspace, name: str) -> Path:
    """Like `Workspace.resolve`, but a link is the link itself, and none is followed on the way."""
    path = workspace.root / name
    if Path(os.path.realpath(path.parent)) != path.parent or not path.is_relative_to(workspace.root):
        raise ToolError(f"{name} lies behind a symbolic link.")
    if workspace.is_private(path):
        raise ToolError(f"{name} is private: tools cannot use settings, keys or planloom's own data.")
    return path


def read_version(path: Path) -> Version | None:
    try:
        status = path.lstat()
        if stat.S_ISLNK(status.st_mode):
            return Version(os.fsencode(os.readlink(path)), stat.S_IFLNK)
        if stat.S_ISDIR(status.st_mode):
            return Version(b"", stat.S_IFDIR)
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_BYTES:
            raise ToolError(
                f"{path.name} is not a file of up to {MAX_BYTES / 1e6:.0f} MB, so it is left alone."
            )
        return Version(path.read_bytes(), stat.S_IFREG | status.st_mode & 0o777)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ToolError(f"{path.name} cannot be read: {error.strerror}.") from None


def is_same(name: str, one: Version | None, other: Version | None) -> bool:
    if one and other and git.is_index(name):
        return git.staged(one.data) == git.staged(other.data)
    return one == other


def outdated(workspace: Workspace, changes: Iterable[Change]) -> list[str]:
    """The paths that are neither as a change found them nor as it leaves them."""
    found = []
    for change in changes:
        try:
            now = read_version(locate(workspace, change.path))
            fits = any(is_same(change.path, now, each) for each in (change.before, change.after))
        except ToolError:
            fits = False
        if not fits:
            found.append(change.path)
    return found


def apply(workspace: Workspace, changes: Sequence[Change]) -> None:
    """Makes all the changes or none. After a crash it may be called again with the same ones. Blocking."""
    with write_lock:
        if names := outdated(workspace, changes):
            raise ToolError(f"No file was saved: {listed(names)} changed in the meantime.")
        # What goes, from the inside out; then what comes, from the outside in; git's branches last.
        going = sorted((c for c in changes if not c.after), key=lambda c: c.path, reverse=True)
        coming = sorted((c for c in changes if c.after), key=lambda c: (git.is_ref(c.path), c.path))
        made: list[Change] = []
        for change in going + coming:
            try:
                _put(locate(workspace, change.path), change.after)
            except (OSError, ToolError) as error:
                for earlier in reversed(made):
                    with suppress(OSError):
                        _put(workspace.root / earlier.path, earlier.before)
                cause = f"{error.strerror}." if isinstance(error, OSError) else error
                raise ToolError(f"No file was saved: {change.path} cannot be written: {cause}") from None
            made.append(change)


def _put(path: Path, version: Version | None) -> None:
    is_folder = path.is_dir() and not path.is_symlink()
    if not version and is_folder:
        with suppress(OSError):  # it stays for as long as it holds something
            path.rmdir()
    elif not version:
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
    elif stat.S_ISDIR(version.mode):
        if not is_folder:
            path.unlink(missing_ok=True)
            path.mkdir(parents=True)
    else:
        if is_folder:
            path.rmdir()
        if stat.S_ISLNK(version.mode):
            path.unlink(missing_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(os.fsdecode(version.data))
        else:
            write_atomically(path, version.data, stat.S_IMODE(version.mode))


def written(changes: Iterable[Change]) -> list[Change]:
    """Those that leave a file for people to open."""
    return [c for c in changes if c.after and stat.S_ISREG(c.after.mode) and not git.is_in_git(c.path)]


def summary(changes: Sequence[Change]) -> str:
    """What a model is told of them."""
    files = [c for c in changes if not (c.is_folder or git.is_in_git(c.path))]
    saved = [c.path for c in files if c.after] + [".git"] * any(git.is_in_git(c.path) for c in changes)
    groups = {"Saved": saved, "Deleted": [c.path for c in files if not c.after]}
    return "\n".join(f"[{verb}: {listed(names)}]" for verb, names in groups.items() if names)


def listed(names: Sequence[str], most: int = 30) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def holds_key(version: Version | None, settings: Settings) -> bool:
    text = version.data.decode("latin-1") if version else ""
    return settings.redact(text) != text


def record(change: Change, put: Callable[[bytes], object], settings: Settings) -> FileChange:
    """Stores both versions, but never one that holds a key."""
    before, after = change.before, change.after
    for version in (before, after):
        if version and version.data and not holds_key(version, settings):
            put(version.data)
    return FileChange(
        path=change.path,
        before=before.sha256 if before else None,
        after=after.sha256 if after else None,
        before_mode=before.mode if before else 0,
        after_mode=after.mode if after else 0,
    )


async def load(
    sha256: str | None, mode: int, get: Callable[[str], Awaitable[bytes | None]]
) -> Version | None:
    """One side of a recorded change. LookupError if it was not stored."""
    if sha256 is None:
        return None
    if sha256 == Version(b"", mode).sha256:
        return Version(b"", mode)
    if (data := await get(sha256)) is None:
        raise LookupError(sha256)
    return Version(data, mode)
