"""Changes to the workspace: how they are proposed, checked against the disk, applied and stored.

Tools only propose changes. In a run, `agent.saving.save` logs them and then calls `apply`.
"""

import hashlib
import os
import shutil
import stat
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from planloom.common.settings import Settings
from planloom.core import gaps
from planloom.core.events import FileChange
from planloom.errors import ToolError
from planloom.tools.base import Change, ToolOutput, Version
from planloom.tools.files import git
from planloom.tools.files.workspace import Workspace

MAX_BYTES = 200_000_000  # the most that the log stores in one piece
NOT_SAVED = "No file was saved: "
UMASK = os.umask(0o077)  # it can only be read by setting it
os.umask(UMASK)
NEW_FILE, NEW_FOLDER = stat.S_IFREG | 0o666 & ~UMASK, stat.S_IFDIR | 0o777 & ~UMASK

GetContent = Callable[[str], Awaitable[bytes | None]]
_lock = threading.Lock()  # steps run side by side, and nothing may come between a check and its write


def propose(workspace: Workspace, name: str, data: bytes) -> tuple[Change, ...]:
    """The changes that give a file this content: the file's, and then those of the folders that it needs."""
    file = workspace.resolve(name)
    name, before = workspace.name(file), read_version(file)
    if before and stat.S_ISDIR(before.mode):
        raise ToolError(f"{name} is a folder. Give the path of a file.")
    if before and not (before.mode & 0o222 and os.access(file, os.W_OK)):
        raise ToolError(f"{name} is read-only. Write to another file, or ask the user to make it writable.")
    folders = [
        workspace.name(each) for each in file.parents if not os.path.exists(each) and each != workspace.root
    ]
    return (
        Change(name, before, Version(data, before.mode if before else NEW_FILE)),
        *(Change(each, None, Version(b"", NEW_FOLDER)) for each in folders),
    )


def is_free(change: Change, own: Mapping[str, str]) -> bool:
    """Whether a change needs no approval. `own` has the hashes of the files that only the run has written."""
    before, after = change.before, change.after
    if before == after:  # only the date changes
        return True
    if after and stat.S_ISLNK(after.mode):
        return False
    if git.is_in_git(change.path):
        return bool(after) and (change.is_folder or git.is_staging(change.path, is_new=not before))
    if before and own.get(change.path) == before.sha256:
        return True
    if change.is_folder and not after:  # what it holds has changes of its own
        return True
    return not (before or is_hidden(change.path))


def with_changes(output: ToolOutput, made: Sequence[Change], *, summarize: bool = True) -> ToolOutput:
    """The output of a call whose changes have been saved."""
    return replace(
        output,
        changes=tuple(made),
        saved=True,
        files=tuple(dict.fromkeys([*output.files, *(change.path for change in written(made))])),
        created=tuple(change.path for change in written(made) if not change.before),
        note=f"{output.note}\n{summary(made) if summarize else ''}".strip(),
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
            return Version(b"", stat.S_IFDIR | status.st_mode & 0o777)
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_BYTES:
            raise ToolError(
                f"{path.name} is not a file of up to {MAX_BYTES / 1e6:.0f} MB, so it is left alone."
            )
        return Version(path.read_bytes(), stat.S_IFREG | status.st_mode & 0o777, status.st_mtime_ns)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ToolError(f"{path.name} cannot be read: {error.strerror}.") from None


def is_same(name: str, one: Version | None, other: Version | None) -> bool:
    """Whatever their dates."""
    if one and other and git.is_index(name):
        return git.staged(one.data) == git.staged(other.data)
    return one == other


def check(workspace: Workspace, changes: Iterable[Change], *, begun: bool = False) -> None:
    """ToolError unless each path is as its change expects. If they have `begun`, some may be made already."""
    outdated = []
    for change in changes:
        try:
            path = locate(workspace, change.path)
            now = read_version(path)
        except ToolError:
            outdated.append(change.path)
            continue
        if change.is_folder and (not now or stat.S_ISDIR(now.mode)) and not (change.before and change.after):
            continue  # another step may make or remove the same folder, and no content depends on that
        if begun and is_same(change.path, now, change.after):
            continue
        if not is_same(change.path, now, change.before):
            outdated.append(change.path)
        elif _is_file(now) and _is_file(change.after) and now != change.after and path.stat().st_nlink > 1:
            raise ToolError(f"{NOT_SAVED}{change.path} has other hard links, which saving it would break.")
    if outdated:
        raise ToolError(f"{NOT_SAVED}{listed(outdated)} changed in the meantime.")


def apply(workspace: Workspace, changes: Sequence[Change], *, begun: bool = False) -> None:
    """Makes all the changes or none. After a crash it is called again with `begun`. Blocking."""
    # What goes, from the inside out; then what comes, from the outside in; git's branches last.
    going = sorted((c for c in changes if not c.after), key=lambda c: c.path, reverse=True)
    coming = sorted((c for c in changes if c.after), key=lambda c: (git.is_ref(c.path), c.path))
    # A folder that is to be read-only can be so only once it has its files.
    folders = [c for c in reversed(coming) if c.after and stat.S_ISDIR(c.after.mode)]
    with _lock:
        check(workspace, changes, begun=begun)
        made: list[Change] = []
        try:
            for change in going + coming:
                made.append(change)
                _put(locate(workspace, change.path), change.after)
            for change in folders:
                assert change.after
                _set_mode(workspace.root / change.path, change.after.mode)
        except (OSError, ToolError) as error:
            cause = f"{error.strerror}." if isinstance(error, OSError) else error
            problem = f"{change.path} cannot be written: {cause}"
            if left := _take_back(workspace, made):
                raise ToolError(f"{problem} {listed(left)} stayed changed; undo puts that back.") from None
            raise ToolError(NOT_SAVED + problem) from None


def _take_back(workspace: Workspace, made: Sequence[Change]) -> list[str]:
    """Returns the paths where that failed."""
    left = []
    for change in reversed(made):
        try:
            _put(path := locate(workspace, change.path), change.before)
            if change.before and stat.S_ISDIR(change.before.mode):
                _set_mode(path, change.before.mode)
        except (OSError, ToolError):
            left.append(change.path)
    return left


def _is_file(version: Version | None) -> bool:
    return bool(version and stat.S_ISREG(version.mode))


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
            path.mkdir(stat.S_IMODE(version.mode) | 0o700, parents=True)
        _set_mode(path, version.mode | 0o700)
    elif (now := read_version(path)) == version:
        if now and version.mtime_ns not in (None, now.mtime_ns):
            _set_date(path, version)
    else:
        if is_folder:
            path.rmdir()
        _replace(path, version)


def _replace(path: Path, version: Version) -> None:
    """Readers and crashes see the old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_of(path, version.sha256)
    try:
        draft.unlink(missing_ok=True)
        if stat.S_ISLNK(version.mode):
            draft.symlink_to(os.fsdecode(version.data))
        else:
            with draft.open("xb") as file:
                if path.is_file() and not path.is_symlink():
                    _inherit(path, draft)
                _set_mode(draft, version.mode)
                file.write(version.data)
                file.flush()
                os.fsync(file.fileno())
            _set_date(draft, version)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def draft_of(path: Path, sha256: str) -> Path:
    """Where new content is written first. A crash may leave it there, for resume or undo to find."""
    tag = hashlib.sha256(os.fsencode(path.name) + sha256.encode()).hexdigest()[:16]
    return path.with_name(f".planloom-{tag}.tmp")


def _inherit(path: Path, draft: Path) -> None:
    """The new file keeps the old one's owner, group and extended attributes, such as access lists."""
    old, new = path.stat(), draft.stat()
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        try:
            os.chown(draft, old.st_uid, old.st_gid)
        except OSError:
            raise ToolError("it belongs to another user or group, and would no longer do so.") from None
    with suppress(PermissionError):  # some network and FAT drives have no modes
        shutil.copystat(path, draft)


def _set_mode(path: Path, mode: int) -> None:
    if ((now := path.stat().st_mode) ^ mode) & 0o777:
        with suppress(PermissionError):  # likewise
            path.chmod(now & 0o7000 | mode & 0o777)


def _set_date(path: Path, version: Version) -> None:
    now = time.time_ns()
    with suppress(PermissionError):
        os.utime(path, ns=(now, now if version.mtime_ns is None else version.mtime_ns))


def written(changes: Iterable[Change]) -> list[Change]:
    """Those that leave a file for people to open."""
    return [c for c in changes if _is_file(c.after) and not (c.is_date_only or git.is_in_git(c.path))]


def summary(changes: Sequence[Change]) -> str:
    """What a model is told of them."""
    files = [c for c in changes if not git.is_in_git(c.path) and (not c.is_folder or (c.before and c.after))]
    saved = [c.path for c in files if c.after and not c.is_date_only] + [".git"] * any(
        git.is_in_git(c.path) for c in changes
    )
    groups = {"Saved": saved, "Deleted": [c.path for c in files if not c.after]}
    groups["Only the date changed"] = [c.path for c in files if c.is_date_only]
    return "\n".join(f"[{verb}: {listed(names)}]" for verb, names in groups.items() if names)


def listed(names: Sequence[str], most: int = 30) -> str:
    return gaps.listed(names, most)


def record(change: Change, put: Callable[[bytes], str], settings: Settings) -> FileChange:
    """Stores both versions. Keys never reach the log, so a version that holds one is stored masked."""
    before, after = change.before, change.after
    masked = {}
    for version in (before, after):
        if version and version.data and (stored := put(settings.mask_bytes(version.data))) != version.sha256:
            masked[version.sha256] = stored
    return FileChange(
        path=change.path,
        before=before.sha256 if before else None,
        after=after.sha256 if after else None,
        before_mode=before.mode if before else 0,
        after_mode=after.mode if after else 0,
        before_mtime_ns=before.mtime_ns if before else None,
        after_mtime_ns=after.mtime_ns if after else None,
        masked=masked,
    )


async def load(change: FileChange, get: GetContent, settings: Settings) -> Change:
    """The reverse of `record`. ToolError if a version cannot be had."""
    return Change(
        change.path, await load_before(change, get, settings), await load_after(change, get, settings)
    )


async def load_before(change: FileChange, get: GetContent, settings: Settings) -> Version | None:
    data = await _content(change, change.before, get, settings)
    return None if data is None else Version(data, full_mode(change.before_mode), change.before_mtime_ns)


async def load_after(change: FileChange, get: GetContent, settings: Settings) -> Version | None:
    data = await _content(change, change.after, get, settings)
    return None if data is None else Version(data, full_mode(change.after_mode), change.after_mtime_ns)


def full_mode(recorded: int) -> int:
    """Logs of format 2 have no permissions for folders."""
    return NEW_FOLDER if recorded == stat.S_IFDIR else recorded


async def _content(
    change: FileChange, sha256: str | None, get: GetContent, settings: Settings
) -> bytes | None:
    if sha256 is None:
        return None
    if sha256 == gaps.EMPTY:
        return b""
    if (data := await get(change.masked.get(sha256, sha256))) is None:
        raise ToolError(f"The content of {change.path} was not recorded.")
    if sha256 in change.masked and Version(data := settings.unmask_bytes(data), 0).sha256 != sha256:
        raise ToolError(
            f"{change.path} held a key, which the log does not keep. Try again with the run's settings."
        )
    return data
