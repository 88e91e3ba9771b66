"""Turns a table into the bytes of a file."""

import json

from planloom.core.table import Table
from planloom.errors import ToolError


def table_bytes(table: Table, suffix: str) -> bytes:
    """`suffix` is one of `core.columns.FORMATS`. Blocking. The same table always gives the same bytes.

    Raises `ToolError` if the format cannot hold the table. A table step first calls it with no rows, so that
    a missing library is named before any model call.
    """
    if suffix != ".jsonl":
        raise ToolError(f"A table cannot be saved as {suffix}. Save it as .jsonl.")
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in table.records()).encode()
