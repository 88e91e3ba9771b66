"""Turns a table into the bytes of a file."""

import csv
import io
import json
import re
from typing import Any

from planloom.core.columns import FORMATS
from planloom.core.table import Table
from planloom.errors import MissingExtra, ToolError
from planloom.tools.files.table_cells import as_text, column_names, place

FORMULA = re.compile(r"[\t\r]|[\s\0]*[-=+@＝＋－＠]")
SIGNED_NUMBER = re.compile(r"[-+]?[\d.,]*\d%?|-")


def table_bytes(table: Table, suffix: str) -> bytes:
    """`suffix` is one of `core.columns.FORMATS`. Blocking. The same table always gives the same bytes.

    Raises `ToolError` if the format cannot hold the table. A table step first calls it with no rows, so that
    a missing library is named before any model call.
    """
    match suffix.lower():
        case ".jsonl":
            lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in table.records())
            return "".join(lines).encode(errors="backslashreplace")
        case ".csv":
            return _csv(table)
        case ".xlsx":
            try:
                from planloom.tools.files.table_workbook import workbook_bytes
            except ModuleNotFoundError:
                raise MissingExtra("Saving a table as .xlsx", "documents") from None
            return workbook_bytes(table)
    raise ToolError(f"A table cannot be saved as {suffix}. Save it as {', '.join(FORMATS)}.")


def _csv(table: Table) -> bytes:
    names = column_names(table)
    if any(column.checked(table.unit) for column in table.columns.values()):
        names.insert(-1, "evidence")
    writer = csv.writer(out := io.StringIO())
    writer.writerow(map(_csv_cell, names))
    for record in table.records():
        record["evidence"] = [f"{name}: {place(each)}" for name, each in record["evidence"].items()]
        writer.writerow(_csv_cell(record.get(name)) for name in names)
    # Excel takes a file without the byte order mark for a legacy encoding.
    return out.getvalue().encode("utf-8-sig", "backslashreplace")


def _csv_cell(value: Any) -> str:
    """An apostrophe keeps a spreadsheet program from running text as a formula."""
    text = as_text(value)
    is_formula = FORMULA.match(text) and not (isinstance(value, int | float) or SIGNED_NUMBER.fullmatch(text))
    return f"'{text}" if is_formula else text
