"""The workspace's `uploads/` folder, where files from elsewhere are put so that tools can reach them."""

import os
import re
import shutil
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from planloom.errors import UsageError
from planloom.tools.files.workspace import Workspace

UPLOADS = "uploads"
MAX_DEPTH = 20
# What some file system refuses, and the comma, which parts the names in a goal's list of attachments.
UNSAFE_IN_NAMES = re.compile(r'[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff<>:"|?*,]')


def candidate_paths(sent_name: str, workspace: Workspace, folder: str = UPLOADS) -> Iterator[Path]:
    """Where a file of this name may go: `a.txt`, `a-2.txt`, and so on."""
    stem, suffix = _safe(re.split(r"[/\\]", sent_name)[-1])
    for number in count(1):
        yield workspace.resolve(f"{folder}/{stem}{f'-{number}' if number > 1 else ''}{suffix}")


def new_folder(sent_name: str, workspace: Workspace) -> Path:
    workspace.resolve(UPLOADS).mkdir(exist_ok=True)
    workspace.resolve(f"{UPLOADS}/{sent_name}")  # a private folder is refused, not renamed
    for path in candidate_paths(sent_name, workspace):
        with suppress(FileExistsError):
            path.mkdir()
            break
    return path


def save(content: BinaryIO, sent_name: str, workspace: Workspace, folder: str = UPLOADS) -> Path:
    top, *names = re.split(r"[/\\]+", folder.rstrip("/"))
    if top != UPLOADS or ".." in names or len(names) > MAX_DEPTH:
        raise UsageError(f"The folder must be under {UPLOADS}/, and at most {MAX_DEPTH} levels deep.")
    workspace.resolve(folder)  # a private folder is refused, not renamed
    folder = "/".join([top, *("".join(_safe(name)) for name in names)])
    try:
        workspace.resolve(folder).mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        raise UsageError(f"{folder} cannot be made, as a file is in its way. Choose another name.") from None
    for path in candidate_paths(sent_name, workspace, folder):
        try:
            path.touch(exist_ok=False)
            break
        except FileExistsError:
            continue
    try:
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)
    except OSError:
        path.unlink()
        raise
    return path


def delete(path: str, workspace: Workspace) -> None:
    real = workspace.resolve(path)
    if workspace.resolve(UPLOADS) not in real.parents or (workspace.root / path).is_symlink():
        raise UsageError(f"Only a file or a folder under {UPLOADS}/ can be deleted.")
    if real.is_dir():
        shutil.rmtree(real)
    else:
        real.unlink(missing_ok=True)


def _safe(sent_name: str) -> tuple[str, str]:
    """The name's stem and suffix, as any file system takes them."""
    name = UNSAFE_IN_NAMES.sub("_", unicodedata.normalize("NFC", sent_name))
    stem, suffix = os.path.splitext(name.strip(". ") or "file")
    return _shortened(stem, 180), _shortened(suffix, 40)


def _shortened(text: str, most_bytes: int) -> str:
    return text.encode()[:most_bytes].decode(errors="ignore")
