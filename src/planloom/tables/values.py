"""Gives a model's value its column's type."""

import math
from decimal import Decimal
from typing import Any

from planloom.core.columns import Column
from planloom.core.values import as_text
from planloom.tables.notation import read_date, read_number

NULLS = ("", "null", "n/a")
BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}


def typed(column: Column, value: Any) -> Any:
    """The value as JSON of the column's type, or None. Raises `ValueError` if it has no such reading."""
    text = as_text(value).strip().encode(errors="replace").decode()
    if choices := [choice for choice in column.choices if choice.casefold() == text.casefold()]:
        return None if value is None else text if text in choices else choices[0]
    if text.casefold() in NULLS:
        return None
    result: Any = None
    match column.type:
        case "text":
            result = "; ".join(typed(Column(type="list"), value)) if isinstance(value, list) else text
            return result or None
        case "list":
            entries = (typed(Column(), each) for each in (value if isinstance(value, list) else [value]))
            return [entry for entry in entries if entry]
        case "boolean":
            result = BOOLEANS.get(text.casefold())
        case "date":
            result = (day := read_date(text)) and day.isoformat()
        case "number" | "integer":
            result = _number(value, whole=column.type == "integer")
    if result is None:
        raise ValueError(text)
    return result


def _number(value: Any, *, whole: bool) -> int | float | None:
    if type(value) in (int, float):
        number: Decimal | None = Decimal(str(value))
    else:
        number = read_number(value) if isinstance(value, str) else None
    if number is None or not math.isfinite(number):
        return None
    if whole:
        return int(number) if number == int(number) else None
    return value if type(value) is int else float(number)
