"""Finds the workspace's files that a text names."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from planloom.errors import ToolError
from planloom.tools.files.patterns import matching_files
from planloom.tools.files.workspace import Workspace

# A path ends with an extension, or with a slash and maybe a name. It may hold spaces anywhere.
PATH_END = re.compile(r"(?a)(?:\.[A-Za-z][A-Za-z0-9]{0,7}|/[\w*-]*)(?![\w/*-]|\.\w)")
PATH_START = re.compile(r"(?a)(?<![\w/.*-])\S")
PATH_CHARS = 120
MAX_PATHS, MAX_FILES = 1_000, 10_000  # looked for in the texts; taken from one folder or pattern


def may_name_files(texts: Iterable[str]) -> bool:
    return any(map(PATH_END.search, texts))


def named_files(texts: Iterable[str], workspace: Workspace) -> dict[str, list[str]]:
    """Each file, folder or pattern that the texts name, with its files. Blocking."""
    named: dict[str, list[str]] = {}
    for spellings in islice((each for text in dict.fromkeys(texts) for each in _spellings(text)), MAX_PATHS):
        is_pattern = "*" in spellings[-1] and spellings[-1].strip("*/")
        path = next((each for each in spellings if os.path.exists(workspace.root / each)), None)
        if path := (spellings[-1] if is_pattern else path):
            with suppress(ToolError):  # private, or outside the workspace
                files = islice(matching_files(workspace, path, ignore_files=False), MAX_FILES)
                named[path.removeprefix("./").rstrip("/")] = [workspace.name(file) for file in files]
    return {path: files for path, files in named.items() if files and path not in ("", ".")}


def _spellings(text: str) -> Iterator[list[str]]:
    """For each end of a path, all that the path may be, longest first."""
    for end in PATH_END.finditer(text):
        begin = max(
            end.start() - PATH_CHARS, text.rfind("\n", max(end.start() - PATH_CHARS, 0), end.start()) + 1
        )
        starts = [start.start() for start in PATH_START.finditer(text, begin, end.start() + 1)]
        if spellings := [text[start : end.end()] for start in starts]:
            yield spellings
