"""Renders file changes as a diff for the user to approve."""

import difflib
import stat
from collections.abc import Iterator, Sequence

from planloom.tools.base import Change, Version
from planloom.tools.files import git
from planloom.tools.files.changes import is_free, listed
from planloom.tools.files.readers.base import decode

MAX_BYTES = 5_000_000  # of a file that is compared
MAX_COMPARED_LINES = 5_000  # comparing takes quadratic time
MAX_SHOWN_LINES = 2_000  # of one file
CONTEXT = 3


def diff(changes: Sequence[Change], own: frozenset[str] = frozenset(), commits: str = "") -> str:
    """A unified diff of those that need approval. `commits` stands for git's own bookkeeping."""
    lines, books = [commits, ""] if commits else [], 0
    free = []
    for change in changes:
        if git.BOOKKEEPING.fullmatch(change.path) or git.is_staging(change.path, is_new=not change.before):
            books += 1
        elif is_free(change, own):
            free += [change.path] * (not change.is_folder)
        elif not (change.is_folder and git.is_in_git(change.path)):
            lines += _of_one(change)
    if free:
        lines.append(f"[New or the run's own, so saved whatever you answer: {listed(free)}]")
    return "\n".join([*lines, *[f"[And {books:,} of git's objects, logs and index files]"] * bool(books), ""])


def _of_one(change: Change) -> Iterator[str]:
    before, after = change.before, change.after
    name = change.path if change.path.isprintable() else repr(change.path)
    yield f"--- a/{name}" if before else "--- /dev/null"
    yield f"+++ b/{name}" if after else "+++ /dev/null"
    old, new = _lines(before), _lines(after)
    if old is None or new is None or (before and after and before.mode != after.mode):
        yield f"[{_describe(before)} becomes {_describe(after)}]"
    if old is not None and new is not None:
        lines = list(_hunks(old, new))
        yield from (line.removesuffix("\n") for line in lines[:MAX_SHOWN_LINES])
        if lines[MAX_SHOWN_LINES:]:
            yield f"[{len(lines) - MAX_SHOWN_LINES:,} more lines of this file's diff are not shown]"


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    head = max(_alike(old, new) - CONTEXT, 0)
    tail = max(_alike(old[head:][::-1], new[head:][::-1]) - 2 * CONTEXT, 0)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) > MAX_COMPARED_LINES:
        gone, come = set(old) - set(new), set(new) - set(old)
        yield f"@@ -{head + 1},{len(old)} +{head + 1},{len(new)} @@ only lines that the other side lacks"
        yield from ("-" + line for line in old if line in gone)
        yield from ("+" + line for line in new if line in come)
        return
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT):
        (_, a, _, b, _), (_, _, end_a, _, end_b) = group[0], group[-1]
        yield f"@@ -{head + a + bool(old)},{end_a - a} +{head + b + bool(new)},{end_b - b} @@"
        for tag, a, end_a, b, end_b in group:
            yield from ((" " if tag == "equal" else "-") + line for line in old[a:end_a])
            yield from ("+" + line for line in new[b:end_b] if tag != "equal")


def _alike(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((number for number, (a, b) in pairs if a != b), min(len(old), len(new)))


def _lines(version: Version | None) -> list[str] | None:
    if not version:
        return []
    if not stat.S_ISREG(version.mode) or len(version.data) > MAX_BYTES:
        return None
    try:
        return decode(version.data)[0].splitlines(keepends=True)
    except UnicodeError:
        return None


def _describe(version: Version | None) -> str:
    if not version:
        return "nothing"
    if stat.S_ISLNK(version.mode):
        return f"a link to {version.data.decode(errors='replace')!r}"
    if stat.S_ISDIR(version.mode):
        return "a folder"
    return f"a file of {len(version.data):,} bytes with mode {stat.S_IMODE(version.mode):o}"
