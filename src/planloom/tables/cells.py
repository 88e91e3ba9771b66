"""Which cells of earlier tables still hold, and what has changed since the last table of the same items."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import Any

from planloom.core.columns import Column
from planloom.core.table import ItemResult, Row
from planloom.core.table_history import EarlierTable


class KnownCells:
    """A cell holds while its item's content, its column and the table's `key` stay the same."""

    def __init__(
        self, earlier: Sequence[EarlierTable], key: str, columns: Mapping[str, Column], *, many: bool
    ) -> None:
        """`earlier` has the latest table last."""
        self._many = many
        self._tables: list[tuple[list[str], dict[str, ItemResult]]] = []
        for table in earlier:
            own = {name: column.for_unit(table.source.unit) for name, column in table.columns.items()}
            same = [name for name, column in columns.items() if own.get(name) == column]
            if table.key == key and len(same) >= (len(columns) if many else 1):
                self._tables.append((same, {each.digest: each for each in table.items if not each.error}))

    def rows(self, digest: str, location: str | None) -> list[Row] | None:
        """With `many`, all of the item's rows, and else one with the known cells. None if none is known.

        `location` is the item's own, if it is a row or a page, which may have moved.
        """
        found = [(names, known[digest]) for names, known in self._tables if digest in known]
        if not found:
            return None
        if self._many:
            return [_cells([(found[-1][0], row)], location) for row in found[-1][1].rows]
        return [_cells([(names, result.rows[0]) for names, result in found], location)]


def _cells(rows: Sequence[tuple[list[str], Row]], location: str | None) -> Row:
    latest = {name: row for names, row in rows for name in names}
    evidence = {name: row.evidence[name] for name, row in latest.items() if name in row.evidence}
    moved = {
        name: replace(each, location=location) for name, each in evidence.items() if location and each.found
    }
    return Row({name: row.values.get(name) for name, row in latest.items()}, evidence | moved)


class Changes:
    """Pairs each item with its earlier self: by content where the listing shows that, and else by name."""

    def __init__(self, before: EarlierTable | None, digests: Mapping[str, str | None]) -> None:
        """`digests` has every item's name, with its digest if its content is known already."""
        self._before = before
        unpaired = {each.item: each for each in before.items} if before else {}
        self._pairs = {
            n: unpaired.pop(n) for n, d in digests.items() if n in unpaired and unpaired[n].digest == d
        }
        by_content: dict[str | None, list[str]] = {}
        for each in reversed(unpaired.values()):
            by_content.setdefault(each.digest, []).append(each.item)
        for name, digest in digests.items():
            if name not in self._pairs and by_content.get(digest):
                self._pairs[name] = unpaired.pop(by_content[digest].pop())
        self._pairs |= {
            name: unpaired.pop(name) for name in digests if name in unpaired and name not in self._pairs
        }
        self.removed = tuple(unpaired)

    def marked(self, result: ItemResult) -> ItemResult:
        if not self._before or result.error:
            return result
        if not (old := self._pairs.get(result.item)) or old.error:
            return replace(result, new=True)
        names = [name for row in result.rows[:1] for name in row.values if name in self._before.columns]
        left, changed, rows = list(old.rows), [], list(result.rows)
        for position, row in enumerate(rows):
            if same := next((each for each in left if not _differing(each, row, names)), None):
                left.remove(same)
            else:
                changed.append(position)
        for position, was in zip(changed, chain(left, repeat(Row({}))), strict=False):
            rows[position] = replace(rows[position], previous=_differing(was, rows[position], names))
        return replace(result, rows=tuple(rows), removed=tuple(row.values for row in left[len(changed) :]))


def _differing(old: Row, new: Row, names: Sequence[str]) -> dict[str, Any]:
    return {name: old.values.get(name) for name in names if old.values.get(name) != new.values.get(name)}
