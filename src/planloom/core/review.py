"""What the user is shown of changes to files that wait for approval."""

from collections.abc import Iterator
from typing import Literal

from planloom.core.messages import Frozen

SIGNS = {"context": " ", "added": "+", "removed": "-"}


class DiffLine(Frozen):
    kind: Literal["context", "added", "removed"]
    text: str  # without its line end


class Hunk(Frozen):
    """Lines that follow each other. The starts are line numbers, from 1."""

    old_start: int
    new_start: int
    lines: tuple[DiffLine, ...]


class FileDiff(Frozen):
    path: str
    status: Literal["new", "changed", "deleted", "moved"]
    added: int = 0  # lines, whether or not they are in `hunks`
    removed: int = 0
    notes: tuple[str, ...] = ()  # what lines cannot show, such as "line ends change from CRLF to LF"
    hunks: tuple[Hunk, ...] = ()


class Review(Frozen):
    files: tuple[FileDiff, ...] = ()
    git: tuple[str, ...] = ()  # such as "creates branch fix"

    @property
    def text(self) -> str:
        """As a unified diff, with the words in brackets."""
        lines = [f"[git {each}]" for each in self.git] + [line for f in self.files for line in _unified(f)]
        return "\n".join([*lines, ""])


def _unified(file: FileDiff) -> Iterator[str]:
    name = file.path if file.path.isprintable() else repr(file.path)
    yield "--- /dev/null" if file.status == "new" else f"--- a/{name}"
    yield "+++ /dev/null" if file.status == "deleted" else f"+++ b/{name}"
    yield from (f"[{note}]" for note in file.notes)
    for hunk in file.hunks:
        old, new = (sum(line.kind != other for line in hunk.lines) for other in ("added", "removed"))
        yield f"@@ -{hunk.old_start - (not old)},{old} +{hunk.new_start - (not new)},{new} @@"
        yield from (SIGNS[line.kind] + line.text for line in hunk.lines)
