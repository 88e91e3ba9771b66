"""Which step made which change to each file, so that a step that runs again can start from what it found."""

import re
from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher

from planloom.core.events import Edit, FileChange, ToolResult
from planloom.core.messages import Frozen

MAX_COMPARED_LINES = 20_000  # between the first and the last line that differ
Hunk = tuple[int, int, list[bytes]]  # the lines that it replaces, and what takes their place


class Entry(Frozen):
    step: str  # its key
    change: FileChange

    @property
    def top_step(self) -> str:
        """The plan's own step, for an item or a part."""
        return re.split(r"[\[/]", self.step)[0]


class FileHistory:
    """An entry is pending until this run has made its change again, in the same way or another."""

    def __init__(self, earlier: Mapping[str, Sequence[Entry]]) -> None:
        self.entries = {path: list(entries) for path, entries in earlier.items()}
        self.results_read = 0
        self._made: dict[int, bool] = {}  # by the entry's id: whether it is what it was

    def add(self, step: str, result: ToolResult, new_key: str | None = None) -> None:
        edits = result.edits or [Edit(change=change) for change in result.changes]
        for edit in edits if result.ok else ():
            if ".git" in edit.change.path.split("/"):  # commits are never taken back
                continue
            entries = self.entries.setdefault(edit.change.path, [])
            own, entry = self.pending(step, edit.change.path), Entry(step=new_key or step, change=edit.change)
            at = next((n for n, each in enumerate(entries) if each is own), len(entries))
            entries[at : at + 1] = [entry]
            self._made[id(entry)] = bool(own and own.change == edit.change)
            if edit.overwrites:
                lost = entries[at:] if own else entries
                gone = {id(each) for each in lost if id(each) not in self._made}
                entries[:] = [each for each in entries if id(each) not in gone]

    def pending(self, step: str, path: str) -> Entry | None:
        """The step's next change to the file, in the earlier run."""
        entries = self.entries.get(path, ())
        return next((each for each in entries if each.step == step and id(each) not in self._made), None)

    def hidden(self, step: str, path: str, is_to_come: Callable[[Entry], bool]) -> list[Entry]:
        """The changes that the step had not seen at this point: its own next one, and those after it."""
        entries, own = self.entries[path], self.pending(step, path)
        if own:
            start = next(n for n, each in enumerate(entries) if each is own)
        elif done := [n for n, each in enumerate(entries) if each.step == step]:
            start = done[-1] + 1
        else:
            return [each for each in entries if id(each) not in self._made and is_to_come(each)]
        return [each for each in entries[start:] if self._made.get(id(each), True)]


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """A three-way merge by lines, or None on a conflict. Where both add lines, theirs come first."""
    if base == theirs:
        return ours
    if any(b"\0" in data for data in (base, ours, theirs)):
        return None
    lines = base.splitlines(keepends=True)
    sides = [_hunks(lines, side.splitlines(keepends=True)) for side in (theirs, ours)]
    merged, position = [], 0
    for start, end, new in sorted((*sides[0], *sides[1]), key=lambda hunk: hunk[:2]):
        if start < position:
            return None
        merged += lines[position:start] + new
        position = end
    merged += lines[position:]
    return b"".join(merged) if all(line.endswith((b"\n", b"\r")) for line in merged[:-1]) else None


def _hunks(old: list[bytes], new: list[bytes]) -> list[Hunk]:
    shortest = min(len(old), len(new))
    head = next((n for n in range(shortest) if old[n] != new[n]), shortest)
    tail = next((n for n in range(shortest - head) if old[-n - 1] != new[-n - 1]), shortest - head)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) > MAX_COMPARED_LINES:
        return [(head, head + len(old), new)]
    opcodes = SequenceMatcher(None, old, new).get_opcodes()
    return [(head + a, head + b, new[c:d]) for kind, a, b, c, d in opcodes if kind != "equal"]
