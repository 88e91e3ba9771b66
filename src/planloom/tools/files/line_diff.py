"""Compares two lists of lines, and picks the lines to show.

difflib takes quadratic time, and miscounts where lines repeat, as a table's do. This takes linear time. Its
diff is always right, and is the shortest when lines are only added or only removed.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from planloom.core.review import DiffLine, Hunk

CONTEXT = 3
SAMPLE = 200  # removed lines, and as many added ones, of a diff that is too long
MAX_BLOCK = 20  # in a longer block, each old line is shown next to its new one
MAX_LINE_CHARS = 2_000

Block = tuple[range, range]  # these old lines are replaced by these new ones
Pair = tuple[int | None, int | None]


@dataclass(frozen=True)
class LineDiff:
    added: int
    removed: int
    notes: list[str]
    hunks: list[Hunk]


def compare(old: list[str], new: list[str], max_lines: int) -> LineDiff:
    blocks = list(_blocks(old, new))
    removed = Counter(old[n] for gone, _ in blocks for n in gone)
    added = Counter(new[n] for _, come in blocks for n in come)
    total, notes = removed.total() + added.total(), []
    if total and removed == added:
        notes.append("the same lines, in another order")
    elif (moved := (removed & added).total()) > MAX_BLOCK:
        notes.append(f"{moved:,} of the removed lines come back in another place")
    hunks = _hunks(old, new, blocks, total if total <= max_lines else min(SAMPLE, max_lines // 2), notes)
    if hidden := total - sum(line.kind != "context" for hunk in hunks for line in hunk.lines):
        notes.append(f"a sample: {hidden:,} more changed lines are not shown")
    return LineDiff(added.total(), removed.total(), list(dict.fromkeys(notes)), hunks)


def _blocks(old: list[str], new: list[str]) -> Iterator[Block]:
    in_old, in_new = _positions(old), _positions(new)
    i = j = start_i = start_j = 0
    while i < len(old) and j < len(new):
        a, b = old[i], new[j]
        if a == b:
            if (start_i, start_j) != (i, j):
                yield range(start_i, i), range(start_j, j)
            in_old[a].pop()
            in_new[b].pop()
            start_i, start_j = i, j = i + 1, j + 1
        elif _spare(in_old[a], in_new[a], j) >= _spare(in_new[b], in_old[b], i):
            i = in_old[a].pop() + 1
        else:
            j = in_new[b].pop() + 1
    if (start_i, start_j) != (len(old), len(new)):
        yield range(start_i, len(old)), range(start_j, len(new))


def _positions(lines: list[str]) -> dict[str, list[int]]:
    """Where each line occurs, with the first position last."""
    positions = defaultdict(list)
    for n in reversed(range(len(lines))):
        positions[lines[n]].append(n)
    return positions


def _spare(here: list[int], there: list[int], at: int) -> tuple[int, int]:
    """Ranks a line for skipping: the other side lacks it, has fewer of it, or has it only far ahead."""
    return (len(here) > len(there), there[-1] - at) if there else (2, 0)


def _hunks(old: list[str], new: list[str], blocks: list[Block], most: int, notes: list[str]) -> list[Hunk]:
    """Shows up to `most` removed lines and as many added ones, and adds to `notes`."""
    hunks: list[tuple[int, int, list[DiffLine]]] = []
    end, removed_left, added_left = (-1, -1), most, most

    def show(kind: str, i: int, j: int, text: str, other: str = "") -> None:
        nonlocal end
        if end != (i, j):
            hunks.append((i + 1, j + 1, []))
        end = (i + (kind != "added"), j + (kind != "removed"))
        if len(text) > MAX_LINE_CHARS:
            notes.append("long lines are cut to the part where they begin to differ")
            same = next((n for n, (a, b) in enumerate(zip_longest(text, other)) if a != b), 0)
            start = max(same - 100, 0)
            stop = start + MAX_LINE_CHARS
            text = "…" * bool(start) + text[start:stop] + "…" * (stop < len(text))
        hunks[-1][2].append(DiffLine.model_validate({"kind": kind, "text": text}))

    for n, (gone, come) in enumerate(blocks):
        shown_old, shown_new = gone[:removed_left], come[:added_left]
        if not (shown_old or shown_new):
            continue
        removed_left, added_left = removed_left - len(shown_old), added_left - len(shown_new)
        shift = come.start - gone.start
        for i in range(max(gone.start - CONTEXT, end[0], blocks[n - 1][0].stop if n else 0), gone.start):
            show("context", i, i + shift, old[i])
        pairs = zip_longest(shown_old, shown_new)
        rows: list[Pair] = [side for a, b in pairs for side in ((a, None), (None, b))]
        if len(gone) <= MAX_BLOCK:
            rows.sort(key=lambda row: row[0] is None)
        i, j = gone.start, come.start
        for a, b in rows:
            if a is not None:
                other = new[a + shift] if a + shift in come else ""
                if a + shift in come and _visible(old[a]) == _visible(other):
                    notes.append("some lines differ only in white space or in invisible characters")
                show("removed", i, j, old[a], other)
                i += 1
            elif b is not None:
                show("added", i, j, new[b], old[b - shift] if b - shift in gone else "")
                j += 1
        following = blocks[n + 1][0].start if n + 1 < len(blocks) else len(old)
        if (i, j) == (gone.stop, come.stop):
            for step in range(min(CONTEXT, following - i)):
                show("context", i + step, j + step, old[i + step])
    return [Hunk(old_start=i, new_start=j, lines=tuple(lines)) for i, j, lines in hunks]


def _visible(line: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFC", line) if c.isprintable() and c != " ")
