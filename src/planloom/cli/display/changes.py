"""Draws the changes to files that wait for approval: the list of files, and then their lines."""

from collections.abc import Iterator

from rich.text import Text

from planloom.cli.display.terminal import count
from planloom.core.review import SIGNS, FileDiff, Review

STYLES = {"context": "dim", "added": "green", "removed": "red"}
SCREEN_LINES = 30


def draw(review: Review) -> Text:
    summary = [*map(_heading, review.files), *(Text(f"git {_escaped(each)}") for each in review.git)]
    lines = [line for file in review.files if file.hunks for line in _lines(file)]
    if len(lines) > SCREEN_LINES:  # the list has scrolled away by the time that the user answers
        lines += [Text(), *summary]
    return Text("\n").join([*summary, *lines])


def totals(review: Review) -> str:
    added, removed = sum(f.added for f in review.files), sum(f.removed for f in review.files)
    parts = [count(len(review.files), "file")] * bool(review.files) + ["git"] * bool(review.git)
    return " and ".join(parts) + f", +{added:,} -{removed:,} lines" * bool(added or removed)


def _heading(file: FileDiff) -> Text:
    heading = Text.assemble(f"{file.status:<8}", (_escaped(file.path), "bold"))
    if file.added or file.removed:
        heading += Text.assemble((f"  +{file.added:,}", "green"), (f" -{file.removed:,}", "red"))
    return heading + Text("".join(f"\n        {_escaped(note)}" for note in file.notes))


def _lines(file: FileDiff) -> Iterator[Text]:
    yield Text()
    for hunk in file.hunks:
        yield Text(f"{_escaped(file.path)}, line {hunk.old_start:,}", "bold cyan")
        yield from (
            Text(f"│ {SIGNS[line.kind]}{_escaped(line.text)}", STYLES[line.kind]) for line in hunk.lines
        )


def _escaped(text: str) -> str:
    """A character that a terminal would hide or obey may be the very change."""
    return "".join(c if c.isprintable() or c in "\t\u200c\u200d" else ascii(c)[1:-1] for c in text)
