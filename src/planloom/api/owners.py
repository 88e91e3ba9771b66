"""Multi-tenancy: checks owners' names, and keeps their workspaces apart."""

import threading
from os import PathLike
from pathlib import Path

from planloom.common.settings import Settings
from planloom.errors import UsageError

MAX_OWNER_CHARS = 200


def checked_owner(owner: object) -> str:
    if not (
        isinstance(owner, str) and owner.strip() and owner.isprintable() and len(owner) <= MAX_OWNER_CHARS
    ):
        raise UsageError(
            f"An owner is a text of 1 to {MAX_OWNER_CHARS} printable characters, such as str(user.id), "
            f"not {owner!r:.60}."
        )
    return owner


def default_workspace(settings: Settings) -> Path:
    """In planloom's home, which every other workspace's tools are kept out of."""
    return settings.owner_home / "workspace"


class Workspaces:
    """Those that an engine has given out. Two owners may be given one folder, but none lies in another."""

    def __init__(self) -> None:
        self._owners: dict[Path, set[str | None]] = {}
        self._below: dict[Path, set[str | None]] = {}  # for each folder, whose workspaces lie deeper in it
        self._lock = threading.Lock()  # a server calls `authenticate` on threads

    def assign(self, settings: Settings, given: str | PathLike[str] | None) -> Path:
        folder = Path(given or default_workspace(settings)).expanduser().resolve()
        owner, own = settings.owner, default_workspace(settings).resolve()
        if folder.is_relative_to(settings.home.resolve()) and not folder.is_relative_to(own):
            raise UsageError(f"The workspace {folder} lies in planloom's home. Choose a folder outside it.")
        with self._lock:
            others = self._below.get(folder, set()).union(
                *(self._owners.get(up, ()) for up in folder.parents)
            )
            if others - {owner}:
                raise UsageError(
                    f"The workspace {folder} holds or lies in another owner's. Put them side by side."
                )
            try:
                if not given:
                    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise UsageError(f"The workspace {folder} cannot be made: {error.strerror}.") from None
            self._owners.setdefault(folder, set()).add(owner)
            for up in folder.parents:
                self._below.setdefault(up, set()).add(owner)
        return folder

    def is_foreign(self, owner: str | None, path: Path) -> bool:
        """Whether a real path is in another owner's workspace."""
        holders = set[str | None]().union(*(self._owners.get(up, ()) for up in (path, *path.parents)))
        return owner is not None and bool(holders) and owner not in holders
