"""The workspace: confines tools' paths to one folder, and hides private files."""

import difflib
import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from planloom.common.settings import LOGINS_FOLDER, OWNERS_FOLDER, Settings
from planloom.errors import ToolError
from planloom.tools.files import git
from planloom.tools.files.view import VIEW

IGNORED_FOLDERS = {"node_modules", "__pycache__"}
CREDENTIALS = {".ssh", ".aws", ".azure", ".gnupg", ".kube", ".netrc", ".pypirc", ".git-credentials"}
MAX_NAMES_COMPARED = 2_000


def normalize(name: str) -> str:
    """For comparing names regardless of case, character width or Unicode composition."""
    return unicodedata.normalize("NFKC", name).casefold()


def name_key(name: str) -> str:
    """For matching a pattern: also regardless of invisible marks and curly apostrophes."""
    return normalize(_as_typed(name))


def natural_key(name: str) -> tuple[str, str]:
    """Sorts `2.pdf` before `10.pdf`, whatever their case."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), normalize(name)).replace("/", "\0"), name


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in IGNORED_FOLDERS


def is_private_name(name: str) -> bool:
    name = normalize(name).rstrip(". ").partition(":")[0]  # Windows opens `.env.` and `.env::$DATA` as `.env`
    is_template = name.endswith((".example", ".sample", ".template"))
    is_settings = name in (".env", ".envrc", "planloom.toml") or (
        name.startswith(".env.") and not is_template
    )
    return is_settings or name in CREDENTIALS or name == LOGINS_FOLDER


class Workspace:
    def __init__(self, root: Path, settings: Settings) -> None:
        self.settings = settings
        self.root = Path(os.path.realpath(root))
        settings.add_secrets(git.logins(self.root))
        self.home = Path(os.path.realpath(settings.home))
        # `.env` may be a link to a file with any name.
        folders = {self.root, Path.cwd()}
        self.settings_files = {
            Path(os.path.realpath(folder / name)) for folder in folders for name in (".env", "planloom.toml")
        }

    def resolve(self, path: str) -> Path:
        """The real path of a file that may not exist yet. ToolError if it is outside or private."""
        if "\0" in path or path != path.encode(errors="replace").decode():
            raise ToolError(f"{path!r} is not a valid path.")
        typed = self._as_on_disk(Path(path.replace("\\", "/")))
        real = Path(os.path.realpath(typed))
        if real != Path(os.path.realpath(real)):  # at a loop, `realpath` leaves the later links unresolved
            raise ToolError(f"{path} leads through a loop of symbolic links.")
        if not real.is_relative_to(self.root):
            raise ToolError(f"{path} is outside the workspace. Use a path relative to it.")
        if is_private_name(typed.name) or self.is_private(real):
            raise ToolError(f"{path} is private: tools cannot use settings, keys or planloom's own data.")
        return real

    def existing(self, path: str) -> Path:
        """Like `resolve`, for a file or folder that must exist. The error suggests near names."""
        real = self.resolve(path)
        if os.path.exists(shown := VIEW.get().shown(real)):
            return shown
        names = [self.name(each) for each in islice(self.walk(self.root), MAX_NAMES_COMPARED)]
        wanted = normalize(real.name)
        near = [name for name in names if wanted in (normalize(Path(name).name), normalize(Path(name).stem))]
        near = near or difflib.get_close_matches(self.name(real), names)
        hint = f"Did you mean: {', '.join(near[:3])}?" if near else "list_files shows what there is."
        raise ToolError(f"{path} does not exist. {hint}")

    def name(self, real: Path) -> str:
        """The path as models, users and the log know it."""
        return VIEW.get().real(real).relative_to(self.root).as_posix()

    def is_private(self, real: Path) -> bool:
        if real in self.settings_files or any(map(is_private_name, real.relative_to(self.root).parts)):
            return True
        if self.home == self.root:  # all of it cannot be private, so only databases and owners' folders are
            is_database = real.parent == self.root and real.suffix.startswith((".db", ".sqlite"))
            return is_database or normalize(self.name(real)).partition("/")[0] == OWNERS_FOLDER
        return self.home.is_relative_to(self.root) and Path(normalize(str(real))).is_relative_to(
            normalize(str(self.home))
        )

    def walk(self, folder: Path, wanted: Callable[[Path, bool], bool] | None = None) -> Iterator[Path]:
        """The files that tools may read, shallowest first, less those in linked folders.

        `wanted(path, is_folder)` chooses files and folders. By default it takes all but the hidden ones.
        """
        folders, view = [folder], VIEW.get()
        for each in folders:
            entries = _entries(each)
            names = {*entries, *(path.name for path in view.versions if path.parent == each)}
            for name in sorted(names, key=natural_key):
                path, kind = each / name, entries.get(name)
                if is_private_name(name) or not (
                    wanted(path, kind == "folder") if wanted else not is_hidden(name)
                ):
                    continue
                # Most entries are plain files, whose name and folder have been checked by now.
                if kind != "file" or each == self.home or path in self.settings_files:
                    real = Path(os.path.realpath(path))
                    if not real.is_relative_to(self.root) or self.is_private(real):
                        continue
                if kind == "folder":
                    folders.append(path)
                elif os.path.isfile(shown := view.shown(path)):
                    yield shown

    def _as_on_disk(self, path: Path) -> Path:
        """A name stands for the one entry that looks like it, unless it exists as it is."""
        found = self.root
        for part in path.parts:
            alike = [] if os.path.lexists(found / part) else _look_alikes(found, part)
            found /= alike[0] if len(alike) == 1 else part
        return found


def _look_alikes(folder: Path, name: str) -> list[str]:
    try:
        names, wanted = os.listdir(folder), _as_typed(name)
    except OSError:
        return []
    return [each for each in names if _as_typed(each) == wanted]


def _as_typed(name: str) -> str:
    """Without what nobody sees or types: special spaces, direction marks, width and a Mac's split accents."""
    return name if name.isascii() else unicodedata.normalize("NFC", "".join(map(_plain_character, name)))


def _plain_character(character: str) -> str:
    if unicodedata.decomposition(character).startswith(("<wide>", "<narrow>")):
        return unicodedata.normalize("NFKC", character)  # not for all: `x²` and `x2` are different names
    return {"Zs": " ", "Cf": ""}.get(unicodedata.category(character), character.replace("\u2019", "'"))


def _entries(folder: Path) -> dict[str, str]:
    try:
        with os.scandir(folder) as entries:
            return {
                each.name: "link" if each.is_symlink() else "folder" if each.is_dir() else "file"
                for each in entries
            }
    except OSError:
        return {}
