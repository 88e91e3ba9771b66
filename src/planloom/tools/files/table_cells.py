"""What a saved CSV file and a saved workbook have in common."""

from collections.abc import Mapping
from typing import Any

from planloom.core.table import ItemResult, Table


def column_names(table: Table) -> list[str]:
    """The keys of every record, less its evidence."""
    blank = ItemResult(0, "", original=dict.fromkeys(table.headers), error="no values")
    return [name for name in next(table.records([blank])) if name != "evidence"]


def as_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "; ".join(map(as_text, value))
    return "" if value is None else str(value).upper() if isinstance(value, bool) else str(value)


def place(evidence: Mapping[str, Any]) -> str:
    if evidence["found"]:
        return evidence["location"] or "found"
    return "not checked" if evidence["found"] is None else "not found"
