"""The workspace's `uploads/` folder, where files from elsewhere are put so that tools can reach them."""

import os
import re
import shutil
import unicodedata
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import BinaryIO

from planloom.tools.files.workspace import Workspace

UPLOADS = "uploads"
# What some file system refuses, and the comma, which parts the names in a goal's list of attachments.
UNSAFE_IN_NAMES = re.compile(r'[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff<>:"|?*,]')


def candidate_paths(sent_name: str, workspace: Workspace) -> Iterator[Path]:
    """Where a file of this name may go: `a.txt`, `a-2.txt`, and so on."""
    name = unicodedata.normalize("NFC", re.split(r"[/\\]", sent_name)[-1])
    stem, suffix = os.path.splitext(UNSAFE_IN_NAMES.sub("_", name).strip(". ") or "file")
    stem, suffix = _shortened(stem, 180), _shortened(suffix, 40)
    for number in count(1):
        yield workspace.resolve(f"{UPLOADS}/{stem}{f'-{number}' if number > 1 else ''}{suffix}")


def save(content: BinaryIO, sent_name: str, workspace: Workspace) -> Path:
    workspace.resolve(UPLOADS).mkdir(exist_ok=True)
    for path in candidate_paths(sent_name, workspace):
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


def _shortened(text: str, most_bytes: int) -> str:
    return text.encode()[:most_bytes].decode(errors="ignore")
