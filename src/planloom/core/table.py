"""A table step's results: each item's rows, the evidence for each value, and the counts of what was read.

Rows are slotted dataclasses, since a table may hold 100,000 of them.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from planloom.core.columns import RESERVED, Column, Unit
from planloom.core.messages import Frozen, Usage


@dataclass(frozen=True, slots=True)
class Evidence:
    quote: str | None  # the item's own passage; if the value was not found, the model's quote, if any
    location: str | None  # "page 3", "line 12" or "row 7"
    found: bool | None  # None: it could not be looked up, because the item is an image


@dataclass(frozen=True, slots=True)
class Row:
    values: dict[str, Any]  # JSON values by column. A date is ISO text, and any value may be None.
    evidence: dict[str, Evidence] = field(default_factory=dict)  # for checked values that are not None
    previous: dict[str, Any] = field(default_factory=dict)  # the earlier table's values, where they differ


@dataclass(frozen=True, slots=True)
class ItemResult:
    """What one item gave: one row, with `many` any number, and with an `error` none."""

    index: int  # its position among the items, from 0
    item: str  # its name: a file's path, "row 7" or "page 3"
    digest: str = ""  # the hash of its content
    rows: tuple[Row, ...] = ()
    original: dict[str, Any] = field(default_factory=dict)  # a spreadsheet row's own cells
    error: str | None = None
    unreadable: bool = False  # the error is the file's
    lost: bool = False  # the error is the provider's, so a resumed run asks again
    whole: bool = True  # false if some of its pages could not be read
    reused: bool = False  # all its cells come from an earlier table
    new: bool = False  # there is an earlier table, and it lacks this item
    removed: tuple[dict[str, Any], ...] = ()  # with `many`, the earlier table's rows that it no longer gives


class Coverage(Frozen):
    """Counted from the rows. `read`, `partly_read`, `unreadable`, `failed` and `lost` add up to `done`."""

    unit: Unit
    total: int = 0  # items
    done: int = 0
    read: int = 0  # in full
    partly_read: int = 0
    unreadable: int = 0
    failed: int = 0  # no reply of the model's could be used
    lost: int = 0
    reused: int = 0
    changed: int = 0  # items that are new, or have a value that differs from the earlier table's
    rows: int = 0
    values: int = 0  # those that were looked up
    not_found: int = 0
    unchecked: int = 0  # values from images

    def __str__(self) -> str:
        parts = [
            (1, f"{self.read:,} of {self.total:,} {self.unit} read in full"),
            (self.partly_read, f"{self.partly_read:,} read in part"),
            (self.unreadable, f"{self.unreadable:,} unreadable"),
            (self.failed + self.lost, f"{self.failed + self.lost:,} failed"),
            (self.values, f"{self.not_found:,} of {self.values:,} values not found in their source"),
            (self.unchecked, f"{self.unchecked:,} values from images not checked"),
        ]
        return "; ".join(text for count, text in parts if count)


class Estimate(Frozen):
    """What a table or a fan-out would take, with its first items, from which that is projected."""

    items: int  # those that need a model, with the sample
    sample: tuple[dict[str, Any], ...]  # as in `StepResult.table`; for a fan-out, `item` and `result`
    tokens: int
    cost: float | None  # US dollars; None when a price is unknown
    seconds: float


@dataclass(eq=False)
class Table:
    """A table step's state, folded from its events."""

    unit: Unit
    columns: Mapping[str, Column]
    total: int = 0
    headers: tuple[str, ...] = ()  # a spreadsheet's own columns
    key: str = ""
    removed: tuple[str, ...] = ()  # the earlier table's items that are no longer there
    items: dict[int, ItemResult] = field(default_factory=dict)  # by index
    usage: Usage = field(default_factory=Usage)
    _counts: Counter[str] = field(default_factory=Counter)
    _json: str | None = None

    def start(self, total: int) -> None:
        self.total, self._json = total, None
        for index in [index for index in self.items if index >= total]:
            self._counts.subtract(_counts_of(self.items.pop(index)))

    def add(self, results: Iterable[ItemResult]) -> None:
        self._counts, self._json = self._counts_with(results := list(results)), None
        self.items.update((result.index, result) for result in results)

    def coverage(self, added: Iterable[ItemResult] = ()) -> Coverage:
        """The counts now, or as they will be with these results."""
        return Coverage(unit=self.unit, total=self.total, **self._counts_with(added))

    def results(self) -> list[ItemResult]:
        return [self.items[index] for index in sorted(self.items)]

    def records(self, results: Iterable[ItemResult] | None = None) -> Iterator[dict[str, Any]]:
        """The rows as `StepResult.table` and a `.jsonl` file have them. A failed item is one row."""
        for result in self.results() if results is None else results:
            original = {original_name(name): value for name, value in result.original.items()}
            for row in [Row({})] if result.error else result.rows:
                evidence = {
                    name: {"quote": each.quote, "location": each.location, "found": each.found}
                    for name, each in row.evidence.items()
                }
                values = {name: row.values.get(name) for name in self.columns}
                yield {"item": result.item, **original, **values, "evidence": evidence, "error": result.error}

    def as_json(self) -> str:
        """The records, one on each line of an array. This is what the steps that depend on it get."""
        if self._json is None:
            lines = (json.dumps(record, ensure_ascii=False) for record in self.records())
            self._json = "[\n" + ",\n".join(lines) + "\n]"
        return self._json

    def _counts_with(self, added: Iterable[ItemResult]) -> Counter[str]:
        counts = self._counts.copy()
        for result in added:
            counts.update(_counts_of(result))
            if replaced := self.items.get(result.index):
                counts.subtract(_counts_of(replaced))
        return counts


def original_name(header: str) -> str:
    """A spreadsheet's column may have a name that every row has already."""
    return f"{header} (original)" if header in RESERVED else header


def _counts_of(result: ItemResult) -> dict[str, int]:
    if result.error:
        return {"done": 1, "lost" if result.lost else "unreadable" if result.unreadable else "failed": 1}
    found = [each.found for row in result.rows for each in row.evidence.values()]
    return {
        "done": 1,
        "read" if result.whole else "partly_read": 1,
        "reused": result.reused,
        "changed": bool(result.new or result.removed or any(row.previous for row in result.rows)),
        "rows": len(result.rows),
        "values": len(found) - found.count(None),
        "not_found": found.count(False),
        "unchecked": found.count(None),
    }
