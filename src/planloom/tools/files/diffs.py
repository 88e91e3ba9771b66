"""Summarizes changes to files for the user to approve: counts, lines, and words where lines cannot tell."""

import asyncio
import re
import stat
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from planloom.core.review import FileDiff, Review
from planloom.errors import PlanloomError
from planloom.tools.base import Change, Version
from planloom.tools.files import git_words, line_diff
from planloom.tools.files.changes import listed
from planloom.tools.files.documents import CONVERTED, HTML, MAX_TEXT_BYTES, ask_reader
from planloom.tools.files.readers.base import decode
from planloom.tools.files.workspace import Workspace

MAX_FILE_LINES = 2_000  # changed lines that are shown of one file
MAX_LINES = 10_000  # shared by all files
MAX_DOCUMENTS = 10  # whose text is compared; each takes two processes
DOCUMENTS = CONVERTED - HTML - {".eml"}
LINE_END = re.compile(r"\r\n|\r|\n")
END_NAMES = {"\r\n": "CRLF", "\n": "LF", "\r": "CR"}
ENCODING_NAMES = {"utf-8-sig": "UTF-8 with a BOM"}


@dataclass(frozen=True)
class Texts:
    old: str = ""
    new: str = ""
    notes: list[str] = field(default_factory=list)


def summarize(changes: Sequence[Change], workspace: Workspace, commits: Sequence[str] = ()) -> Review:
    """`commits` describes the new commits. Keys are redacted. Blocking, and not for an event loop."""
    redact, files = workspace.settings.redact, []
    repositories: dict[str, dict[str, Change]] = defaultdict(dict)
    parents = {str(parent) for each in changes for parent in PurePosixPath(each.path).parents}
    for change in changes:
        if in_git := git_words.split(change):
            repositories[in_git[0]][in_git[1]] = change
        elif not (change.is_folder and change.path in parents and not (change.before and change.after)):
            files.append(change)
    git = [f"commits: {each}" for each in commits]
    for folder, inside in repositories.items():
        words = list(git_words.describe(inside, workspace.root / folder / ".git"))
        git += [each + f" (in {folder})" * bool(folder) for each in words or ["updates its own records"]]

    moves = _moves(files)
    sources = set(moves.values())
    files = [each for each in files if each.path not in sources]
    files.sort(key=lambda each: (not each.before, each.path))  # what the user may lose comes first
    documents = [c.path for c in files if c.before and c.after and _suffix(c) in DOCUMENTS][:MAX_DOCUMENTS]
    max_lines = min(MAX_FILE_LINES, max(MAX_LINES // max(len(files), 1), 4))
    diffs = [
        FileDiff(path=each.path, status="moved", notes=(f"from {moves[each.path]}",))
        if each.path in moves
        else _file_diff(each, max_lines, redact, is_document=each.path in documents)
        for each in files
    ]
    return Review(files=tuple(diffs), git=tuple(map(redact, git)))


def _moves(changes: Sequence[Change]) -> dict[str, str]:
    """For each new file that has a deleted one's content and mode, that one's path."""
    deleted, moves = defaultdict(list), {}
    for change in changes:
        if change.before and change.before.data and not change.after:
            deleted[change.before.data, change.before.mode].append(change.path)
    for change in changes:
        if change.after and not change.before and (paths := deleted[change.after.data, change.after.mode]):
            moves[change.path] = paths.pop(0)
    return moves


def _file_diff(change: Change, max_lines: int, redact: Callable[[str], str], is_document: bool) -> FileDiff:
    before, after = change.before, change.after
    texts = (_document_texts(change) if is_document else None) or _texts(change)
    old, new = redact(texts.old), redact(texts.new)  # before cutting, which could leave half a key
    lines = line_diff.compare(_lines(old), _lines(new), max_lines)
    notes = [*texts.notes, *lines.notes]
    if (old, new) != (texts.old, texts.new):
        notes.append("keys are shown as [redacted], so a change from one to another is not shown")
    if before and after and before.mode != after.mode and stat.S_IFMT(before.mode ^ after.mode) == 0:
        notes.append(f"permissions change from {stat.S_IMODE(before.mode):o} to {stat.S_IMODE(after.mode):o}")
    elif after and not before and stat.S_ISREG(after.mode) and after.mode & stat.S_IXUSR:
        notes.append("executable")
    if not (notes or lines.hunks):
        is_same = before and after and before.data == after.data
        notes.append("the content stays the same" if is_same else _sizes(change))
    return FileDiff(
        path=change.path,
        status="changed" if before and after else "new" if after else "deleted",
        added=lines.added,
        removed=lines.removed,
        notes=tuple(map(redact, notes)),
        hunks=tuple(lines.hunks),
    )


def _texts(change: Change) -> Texts:
    before, after = change.before, change.after
    if before and after and (before.data, stat.S_IFMT(before.mode)) == (after.data, stat.S_IFMT(after.mode)):
        return Texts()
    old, new = (None if _suffix(change) in DOCUMENTS else _decode(each) for each in (before, after))
    if not (old and new and after):
        notes = [_sizes(change)] * bool((before and not old) or (after and not new))
        return Texts(old[0] if old else "", new[0] if new else "", notes)
    if old[0] != new[0] and before:
        old, new = _reconciled(before.data, old, new), _reconciled(after.data, new, old)
        if old[0] != new[0] and not (old[1].startswith("utf") or new[1].startswith("utf")):
            with suppress(UnicodeError):  # a legacy encoding is a guess, which an edit can tip
                new = after.data.decode(old[1]), old[1]
    notes = list(_line_end_notes(old[0], new[0])) if old[0] and new[0] else []
    if old[1] != new[1]:
        names = (ENCODING_NAMES.get(name, name.upper()) for name in (old[1], new[1]))
        notes.insert(0, "the encoding changes from {} to {}".format(*names))
    return Texts(old[0], new[0], notes)


def _reconciled(data: bytes, guess: tuple[str, str], other: tuple[str, str]) -> tuple[str, str]:
    """Windows-1252 is often taken for a relative. The same text in Unicode settles it."""
    is_same = not guess[1].startswith("utf") and data.decode("cp1252", "replace") == other[0]
    return (other[0], "cp1252") if is_same else guess


def _decode(version: Version | None) -> tuple[str, str] | None:
    if not version or not stat.S_ISREG(version.mode) or len(version.data) > MAX_TEXT_BYTES:
        return None
    try:
        return decode(version.data)
    except UnicodeError:
        return None if b"\0" in version.data else (version.data.decode(errors="backslashreplace"), "utf-8")


def _line_end_notes(old: str, new: str) -> Iterator[str]:
    before, after = (Counter(LINE_END.findall(text)) for text in (old, new))
    if before and after and (before.keys() != after.keys() or (before - after and after - before)):
        yield f"line ends change from {_line_ends(before)} to {_line_ends(after)}"
    if (old[-1] in "\r\n") != (has_end := new[-1] in "\r\n"):
        yield f"the last line {'gains' if has_end else 'loses'} its line end"


def _line_ends(ends: Counter[str]) -> str:
    return " and ".join(f"{n:,} " * (len(ends) > 1) + END_NAMES[end] for end, n in sorted(ends.items()))


def _lines(text: str) -> list[str]:
    lines = LINE_END.split(text)
    return lines if lines[-1] else lines[:-1]


def _document_texts(change: Change) -> Texts | None:
    """The text that `read_file` gives of a workbook, a report or a PDF."""
    sides = []
    for version in filter(None, (change.before, change.after)):
        try:
            sides.append(asyncio.run(ask_reader(change.path, version.data, _suffix(change)))["parts"])
        except PlanloomError:
            return None
    old, new = ("\n".join(f"[{label}]\n{text}" if label else text for label, text in s) for s in sides)
    if old == new:
        return Texts(notes=["its text stays the same, but formatting, formulas or images may change"])
    labels = [part[0] for part in sides[0] + sides[1] if part[0] and not all(part in s for s in sides)]
    where = f" in {listed(list(dict.fromkeys(labels)))}" * bool(labels)
    return Texts(old, new, [f"its text changes{where}; formatting and images are not compared"])


def _suffix(change: Change) -> str:
    return PurePosixPath(change.path).suffix.lower()


def _sizes(change: Change) -> str:
    old, new = (_describe(each) if each else "" for each in (change.before, change.after))
    if old == new:
        return f"{old} gets other content of the same size"
    return " becomes ".join(filter(None, [old, new]))


def _describe(version: Version) -> str:
    if stat.S_ISLNK(version.mode):
        return f"a link to {version.data.decode(errors='replace')!r}"
    if stat.S_ISDIR(version.mode):
        return "a folder"
    size = len(version.data)
    is_long_text = size > MAX_TEXT_BYTES and b"\0" not in version.data
    lines = " in {:,} lines".format(version.data.count(b"\n")) if is_long_text else ""
    return f"a file of {size:,} bytes{lines}" if size else "an empty file"
