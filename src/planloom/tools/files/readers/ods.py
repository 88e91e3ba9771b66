"""OpenDocument spreadsheets, through odfdo. A cell holds its text as it is shown."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from planloom.tools.files.readers.base import Parts, check_length, not_read
from planloom.tools.files.readers.opendocument import lines, opened, take_comments
from planloom.tools.files.readers.sheets import Sheet

HIDDEN = ("collapse", "filter")


def read(data: bytes) -> Parts:
    for sheet in sheets(data):
        yield from sheet.parts()


def sheets(data: bytes) -> Iterator[Sheet]:
    document, size = opened(data), 0
    for index, table in enumerate(document.body.tables):
        sheet = Sheet(table.name, not document.get_table_displayed(index))
        sheet.notes += [not_read("Chart or picture") for _ in table.get_elements("descendant::draw:frame")]
        for columns, column in _spans(table, "descendant::table:table-column", "columns"):
            sheet.hidden_columns += columns if column.get_attribute("table:visibility") in HIDDEN else ()
        for numbers, row in _spans(table, "descendant::table:table-row", "rows"):
            if cells := _cells(sheet, numbers[0], row):
                check_length(size := size + len(numbers) * sum(map(len, cells.values())))
                sheet.rows.update((number, dict(cells)) for number in numbers)
                sheet.hidden_rows += numbers if row.get_attribute("table:visibility") in HIDDEN else ()
        yield sheet


def _spans(parent: Any, path: str, unit: str) -> Iterator[tuple[range, Any]]:
    """Equal neighbours are stored once, which for empty ones may stand for a million."""
    end = 0
    for element in parent.get_elements(path):
        count = int(element.get_attribute(f"table:number-{unit}-repeated") or 1)
        yield range(end, end := end + count), element


def _cells(sheet: Sheet, number: int, row: Any) -> dict[int, str]:
    cells: dict[int, str] = {}
    for columns, cell in _spans(row, "table:table-cell | table:covered-table-cell", "columns"):
        for text, author in take_comments(cell) if len(cell.children) > 0 else ():
            sheet.add_comment(number, columns[0], text, author)
        if text := _shown(cell):
            cells.update(dict.fromkeys(columns, text))
            if (height := int(cell.get_attribute("table:number-rows-spanned") or 1)) > 1:
                sheet.merged.append((number, number + height - 1, columns[0]))
    return cells


def _shown(cell: Any) -> str:
    """As in Excel files, a date is in ISO form, and a number that its format rounds is given too."""
    if date := cell.get_attribute_string("office:date-value"):
        return str(date).removesuffix("T00:00:00").replace("T", " ")
    text, value = "\n".join(lines(cell, "text:p")), cell.get_attribute_string("office:value")
    if not (text and value):
        return text or value or ""
    exact = f"{Decimal(value):f}"
    shown, whole = (re.sub(r"\D", "", each).strip("0") for each in (text, exact))
    return text if whole in shown else f"{text} [exactly {exact}]"
