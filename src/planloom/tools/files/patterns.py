"""Finds the files that a path stands for: a file, a folder's files, or those that match a glob pattern."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from planloom.tools.files.workspace import Workspace, is_hidden, name_key

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MAGIC = re.compile(r"[*?\[{]")


def matching_files(
    workspace: Workspace, path: str, ignored: list[str] | None = None, *, ignore_files: bool = True
) -> Iterator[Path]:
    """Hidden and git-ignored files and folders are left out, unless the path names them.

    `ignored` gets the names that a `.gitignore` left out. Without `ignore_files` it leaves out only folders.
    """
    from wcmatch import fnmatch, glob

    folder, segments = _split(workspace, path)
    if not segments and not folder.is_dir():
        return iter([folder])
    segments = segments or ["**"]
    pattern = glob.compile("/".join(segments), flags=glob.GLOBSTAR | glob.BRACE | glob.FORCEUNIX)
    naming = [each for each in segments if each.startswith(".") or not re.search(r"[*?]", each)]
    named = fnmatch.compile(naming, flags=fnmatch.BRACE)
    # A pattern such as `*.log` names its files, but not the folders that they are in.
    ignore_files = ignore_files and not segments[-1].strip("*.")
    rules, start = IgnoreRules(workspace.root, folder), len(folder.parts)

    def wanted(entry: Path, is_folder: bool) -> bool:
        parts = entry.parts[start:]
        if is_folder and len(parts) >= len(segments) and "**" not in segments:
            return False
        if not is_folder and not pattern.match(name_key("/".join(parts))):
            return False
        if naming and named.match(name_key(entry.name)):
            if is_folder:
                rules.lift(entry)
            return True
        if is_hidden(entry.name):
            return False
        if (is_folder or ignore_files) and rules.ignores(entry, is_folder):
            if ignored is not None:
                ignored.append(workspace.name(entry) + "/" * is_folder)
            return False
        return True

    return workspace.walk(folder, wanted)


def _split(workspace: Workspace, path: str) -> tuple[Path, list[str]]:
    """The longest start of the path that exists, and the segments of the pattern that follows it."""
    if not MAGIC.search(path) or os.path.exists(workspace.resolve(path)):
        return workspace.existing(path), []
    segments = re.sub(r"/$", "/**", path.replace("\\", "/")).split("/")
    if len(segments) == 1:
        return workspace.root, ["**", name_key(path)]
    start = len(segments) - 1
    while start and not os.path.isdir(workspace.root / "/".join([*segments[:start], ""])):
        start -= 1
    folder = workspace.resolve("/".join([*segments[:start], "."]))
    return folder, [name_key(each) for each in segments[start:] if each not in ("", ".")]


class IgnoreRules:
    """The workspace's `.gitignore` files. They do not apply within an ignored folder that was named."""

    def __init__(self, root: Path, start: Path) -> None:
        self._tops, self._spec = {root}, cache(_read_rules)
        for folder in reversed([start, *start.parents][: len(start.parts) - len(root.parts)]):
            self.lift(folder)
        # A folder may also be ignored as `data/*`, or by a `.gitignore` in it that holds `*`.
        if start != root and self.ignores(start / "any name", False):
            self._tops.add(start)
            self._spec = cache(lambda folder: None if folder == start else _read_rules(folder))

    def lift(self, folder: Path) -> None:
        if self.ignores(folder, True):
            self._tops.add(folder)

    def ignores(self, path: Path, is_folder: bool) -> bool:
        for folder in path.parents:  # the nearest rule decides
            if spec := self._spec(folder):
                name = "/".join(path.parts[len(folder.parts) :]) + "/" * is_folder
                if (verdict := spec.check_file(name).include) is not None:
                    return verdict
            if folder in self._tops:
                break
        return False


def _read_rules(folder: Path) -> "GitIgnoreSpec | None":
    from pathspec import GitIgnoreSpec

    if not os.path.isfile(file := folder / ".gitignore"):
        return None
    patterns: list[Any] = []
    with suppress(OSError):
        for line in file.read_text("utf-8-sig", "replace").splitlines():
            with suppress(ValueError):  # git passes over a malformed line too
                patterns += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(patterns)
