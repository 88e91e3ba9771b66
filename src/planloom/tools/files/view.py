"""Lets one call of a built-in tool see other versions of some files than those on the disk."""

import shlex
import stat
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from planloom.tools.base import Version


@dataclass(frozen=True)
class View:
    versions: Mapping[Path, Version | None] = field(default_factory=dict)  # None for what is not to be seen
    copies: Path | None = None  # the folder that holds them

    def shown(self, path: Path) -> Path:
        """Where to read a file from. For a hidden one, nothing is there."""
        if not self.copies or path not in self.versions or path.is_dir():
            return path
        copy = self.copies / path.relative_to(path.anchor)
        if (version := self.versions[path]) and stat.S_ISREG(version.mode) and not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(version.data)
        return copy

    def real(self, shown: Path) -> Path:
        if self.copies and shown.is_relative_to(self.copies):
            return next(iter(self.versions)).anchor / shown.relative_to(self.copies)
        return shown

    def in_sandbox(self, root: Path, command: list[str]) -> tuple[list[str], dict[str, bytes]]:
        """A command that first puts the versions in place, and the files that it needs in `$TMPDIR`."""
        if not self.versions:
            return command, {}
        lines, files = ["set -e"], {}
        for number, (path, version) in enumerate(sorted(self.versions.items(), reverse=True)):
            name, folder = (shlex.quote(f"./{each.relative_to(root)}") for each in (path, path.parent))
            if not version:
                lines.append(f"rmdir {name} 2>/dev/null || :" if path.is_dir() else f"rm -f {name}")
            elif stat.S_ISDIR(version.mode):
                lines.append(f"mkdir -p {name}")
            else:
                files[f"found-{number}"], mode = version.data, stat.S_IMODE(version.mode)
                lines.append(f'mkdir -p {folder}; rm -f {name}; cp "$TMPDIR/found-{number}" {name}')
                lines.append(f"chmod {mode:o} {name}")
        files["found"] = "\n".join(lines).encode(errors="surrogateescape")
        return ["/bin/sh", "-c", '/bin/sh "$TMPDIR/found" </dev/null && exec "$@"', "sh", *command], files


VIEW = ContextVar("view", default=View())  # noqa: B039 (it is immutable)


@contextmanager
def viewing(versions: Mapping[Path, Version | None]) -> Iterator[None]:
    if not versions:
        yield
        return
    with tempfile.TemporaryDirectory(prefix="planloom-", ignore_cleanup_errors=True) as copies:
        token = VIEW.set(View(versions, Path(copies)))
        try:
            yield
        finally:
            VIEW.reset(token)
