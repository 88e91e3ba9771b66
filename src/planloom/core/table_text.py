"""A table in words: the sample that models and people get, and what has changed since the earlier table."""

import json
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

from planloom.core.table import ItemResult, Row, Table

SAMPLE_CHARS = 3000
CELL_CHARS = 200  # in a table that is too long to show whole
LISTED = 10
LISTED_CHOICES = 100


def summary(table: Table, chars: int = SAMPLE_CHARS) -> str:
    """The counts, totals over all rows, and as many rows as fit. It is the same for the same rows."""
    coverage, results = table.coverage(), table.results()
    header = ["item", *table.headers, *table.columns]
    lines = [_line(header), _line(["---"] * len(header))]
    rows = [(result, row) for result in results for row in result.rows]
    size = 0
    for result, row in rows:
        line = _line([result.item, *map(result.original.get, table.headers), *_values(table, row)])
        if (size := size + len(line)) > chars:
            break
        lines.append(line)
    if len(lines) == 2 and rows:  # not even one row fits
        result, row = rows[0]
        cells = [result.item, *map(result.original.get, table.headers), *_values(table, row)]
        lines.append(_line([_cut(_text(cell)) for cell in cells]))
    shown = len(lines) - 2
    heading = f"The first {shown:,} of {len(rows):,} rows:" if shown < len(rows) else f"All {shown:,} rows:"
    errors = [f"- {result.item}: {result.error}" for result in results if result.error]
    sections = [f"{coverage}.", "\n".join(_totals(table, [row for _, row in rows])), _listed(errors)]
    return "\n\n".join(filter(None, [*sections, heading, "\n".join(lines)]))


def changes(table: Table) -> str:
    """Empty if there is no earlier table, or nothing differs."""
    lines = [line for result in table.results() for line in _changes_of(result)]
    lines += [f"- {name}: no longer there" for name in table.removed]
    return f"Changed since the last table:\n{_listed(lines, 3 * LISTED)}" if lines else ""


def _changes_of(result: ItemResult) -> Iterator[str]:
    if result.new:
        yield f"- {result.item}: new"
    for row in result.rows:
        for name, old in row.previous.items():
            yield f"- {result.item}, {name}: {_quoted(old)} → {_quoted(row.values[name])}"
    for values in result.removed:
        yield f"- {result.item}: no longer has {_quoted(values)}"


def _values(table: Table, row: Row) -> list[str]:
    missing = {name for name, evidence in row.evidence.items() if evidence.found is False}
    return [_text(row.values.get(name)) + " (not found)" * (name in missing) for name in table.columns]


def _totals(table: Table, rows: list[Row]) -> Iterator[str]:
    """Exact, so that no model has to count from a sample."""
    for name, column in table.columns.items():
        values = [row.values[name] for row in rows if row.values.get(name) is not None]
        facts = [f"empty in {len(rows) - len(values):,} rows"] if len(values) < len(rows) else []
        # Text that takes few values is a label too, as when an earlier step chose the topics.
        is_label = column.type == "text" and len(set(map(_text, values))) <= len(values) // 2
        if column.choices or column.type == "boolean" or is_label:
            counts = sorted(Counter(map(_text, values)).items(), key=lambda each: (-each[1], each[0]))
            facts += [f"{value} {count:,}" for value, count in islice(counts, LISTED_CHOICES)]
            facts += ["…"] * (len(counts) > LISTED_CHOICES)
        elif values and column.type in ("number", "integer"):
            total = sum(Decimal(str(value)) for value in values)
            facts.append(f"sum {total}, least {min(values)}, greatest {max(values)}")
        if facts:
            yield f"- {name}: {', '.join(facts)}"


def _listed(lines: list[str], most: int = LISTED) -> str:
    return "\n".join(lines[:most] + [f"- and {len(lines) - most:,} more"] * (len(lines) > most))


def _line(cells: list[Any]) -> str:
    return "| " + " | ".join(" ".join(_text(cell).split()).replace("|", r"\|") for cell in cells) + " |"


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(map(_text, value))
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _quoted(value: Any) -> str:
    return _cut(json.dumps(value, ensure_ascii=False))


def _cut(text: str) -> str:
    return text if len(text) <= CELL_CHARS else text[:CELL_CHARS] + "…"
