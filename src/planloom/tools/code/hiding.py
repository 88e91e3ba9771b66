"""Finds the private files that are hidden from the sandbox."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from planloom.tools.files.workspace import Workspace

NOT_SEARCHED = ("/node_modules", "/site-packages", "/__pycache__", "/.git/objects")
SETTLED_NS = 2 * 10**9  # a folder may change twice within one tick of the file system's clock


class HiddenFiles:
    """Remembers what each folder holds, so that only those that have changed are listed again."""

    def __init__(self, workspace: Workspace, *, dotfiles: bool) -> None:
        self.workspace, self._dotfiles = workspace, dotfiles
        self._known: dict[str, tuple[tuple[int, int], list[str], list[str], set[str]]] = {}

    def find(self) -> list[str]:
        hidden, folders = [], [str(self.workspace.root)]
        for folder in folders:
            with suppress(OSError):
                status = os.stat(folder)
                stamp = (status.st_ino, status.st_ctime_ns)
                if not (known := self._known.get(folder)) or known[0] != stamp:
                    is_settled = time.time_ns() - status.st_ctime_ns > SETTLED_NS
                    known = self._known[folder] = (stamp if is_settled else (0, 0), *self._list(folder))
                hidden += known[1]
                folders += known[2]
        return hidden

    def existed(self) -> Callable[[str], bool]:
        """Tells whether the last `find` saw a path, so that one that others have removed since is known."""
        known, root = dict(self._known), self.workspace.root

        def seen(name: str) -> bool:
            paths = [root / name, *(root / name).parents][: name.count("/") + 1]
            return all(str(p.parent) in known and p.name in known[str(p.parent)][3] for p in paths)

        return seen

    def _list(self, folder: str) -> tuple[list[str], list[str], set[str]]:
        hidden, folders, names, workspace = [], [], set(), self.workspace
        named = {path.name for path in (workspace.home, *workspace.settings_files)}
        all_suspect = folder == str(workspace.home)
        with os.scandir(folder) as entries:
            for entry in entries:
                names.add(name := entry.name)
                # The full test is too slow for every file.
                suspect = name[0] == "." or name[-5:].lower() == ".toml" or name in named or all_suspect
                if suspect and self._hides(Path(entry.path)):
                    hidden.append(workspace.name(Path(entry.path)))
                elif entry.is_dir(follow_symlinks=False) and not entry.path.endswith(NOT_SEARCHED):
                    folders.append(entry.path)
        return hidden, folders, names

    def _hides(self, path: Path) -> bool:
        is_secret = self.workspace.is_private(path)
        holds_python = any(Path(prefix).is_relative_to(path) for prefix in (sys.prefix, sys.base_prefix))
        return is_secret or (self._dotfiles and path.name.startswith(".") and not holds_python)
