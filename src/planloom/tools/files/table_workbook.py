"""Writes a table as an Excel workbook: typed cells, marks on doubtful ones, and an Evidence sheet."""

import io
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import cache
from tempfile import TemporaryDirectory
from typing import Any

import xlsxwriter

from planloom.core.table import Table
from planloom.errors import ToolError
from planloom.tools.files.table_cells import as_text, column_names, place

MAX_ROWS = 1_048_575  # Excel's, below the header
MAX_CELL = 32_767  # Excel's, in UTF-16 units
PIECE = 16_000  # characters, which fit even if each takes two units
MIN_WIDTH, MAX_WIDTH, WRAPPED_CHARS = 8, 60, 600
NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,10})(\.[0-9]{1,2})?")  # no code with a leading zero, and no "1.234"
DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
DAY = "yyyy-mm-dd"
BOOLEAN = '"TRUE";"TRUE";"FALSE"'  # LibreOffice shows a styled one as 1 or 0
# The colours of a value by its evidence's `found`, and of an error.
STYLES: dict[object, dict[str, Any]] = {
    False: {"bg_color": "#FFEB9C", "font_color": "#7F4F00"},
    None: {"bg_color": "#E7E6E6"},
    "error": {"bg_color": "#FFC7CE", "font_color": "#9C0006"},
    "header": {"bold": True, "bg_color": "#DDE6F0", "bottom": 1},
}


def workbook_bytes(table: Table) -> bytes:
    if sum(len(result.rows) or 1 for result in table.items.values()) > MAX_ROWS:
        raise ToolError(f"A workbook holds at most {MAX_ROWS:,} rows. Save the table as .csv or .jsonl.")
    names, out = column_names(table), io.BytesIO()
    kinds = _original_kinds(table, names) | {name: column.type for name, column in table.columns.items()}
    with TemporaryDirectory(prefix="planloom-") as scratch:
        book = Book(out, scratch)
        rows = Sheet(book, "Table", names)
        evidence = Sheet(book, "Evidence", ["item", "column", "value", "found", "location", "quote"])
        for record in table.records():
            marks = {name: each["found"] for name, each in record["evidence"].items()}
            marks |= dict.fromkeys(["item", "error"], "error") if record["error"] else {}
            values = {name: _typed(record.get(name), kinds.get(name)) for name in names}
            rows.add(list(values.values()), [marks.get(name, True) for name in names])
            for name, each in record["evidence"].items():
                found, mark = "yes" if each["found"] else place(each), each["found"]
                cells = [record["item"], name, values[name], found, each["location"], each["quote"]]
                evidence.add(cells, [True, True, mark, mark, True, True])
        book.close()
    return out.getvalue()


class Figure(str):
    """A number that a spreadsheet gave as text. Its cell shows the same decimals."""


def _original_kinds(table: Table, names: list[str]) -> dict[str, Any]:
    """A spreadsheet's own cells are text. A column with nothing but numbers, or dates, gets its type back."""
    kinds = {name: {"figure": NUMBER, "date": DATE} for name in names[1:-1] if name not in table.columns}
    for record in table.records() if kinds else ():
        for name, fitting in kinds.items():
            if fitting and (text := as_text(record.get(name))):
                kinds[name] = {kind: form for kind, form in fitting.items() if form.fullmatch(text)}
    return {name: next(iter(fitting), "text") for name, fitting in kinds.items()}


def _typed(value: Any, kind: object) -> Any:
    if kind == "date" and isinstance(value, str):
        with suppress(ValueError):
            if (day := date.fromisoformat(value)) >= date(1900, 3, 1):  # Excel has no earlier dates
                return day
    return Figure(value) if kind == "figure" and value else value


class Book:
    def __init__(self, out: io.BytesIO, scratch: str) -> None:
        self.file = xlsxwriter.Workbook(out, {"constant_memory": True, "tmpdir": scratch})
        self.file.set_properties({"created": datetime(2000, 1, 1)})  # the real time would change the bytes
        self.sheets: list[Sheet] = []
        self.style = cache(self._style)
        self._long_texts: Sheet | None = None

    def _style(self, mark: object, number_format: str = "General", wrap: bool = False) -> Any:
        usual = {"valign": "top", "num_format": number_format, "text_wrap": wrap}
        usual |= {"align": "left"} if number_format in (BOOLEAN, DAY) else {}
        return self.file.add_format(usual | STYLES.get(mark, {}))

    def shortened(self, text: str, cell: str) -> str:
        """The start of a text that no cell can hold. All of it goes into a sheet of its own."""
        self._long_texts = self._long_texts or Sheet(self, "Long texts", ["cell", "part", "text"])
        for number, start in enumerate(range(0, len(text), PIECE), 1):
            self._long_texts.add([cell, number, text[start : start + PIECE]])
        return f"[Too long for a cell. The sheet 'Long texts' has all of {cell}.] {text[:PIECE]}"

    def close(self) -> None:
        for sheet in self.sheets:
            sheet.finish()
        self.file.close()


class Sheet:
    """Rows under a frozen, filterable header. When it is full, it continues in another sheet."""

    def __init__(self, book: Book, name: str, header: Sequence[str]) -> None:
        self._book, self._name, self._header, self._pages = book, name, header, 0
        book.sheets.append(self)
        self._start()

    def add(self, values: Sequence[Any], marks: Sequence[object] = ()) -> None:
        if self._row == MAX_ROWS:
            self.finish()
            self._start()
        self._row += 1
        for column, value in enumerate(values):
            if value not in (None, "", []):
                self._write(column, value, marks[column] if marks else True)

    def finish(self) -> None:
        self._sheet.autofilter(0, 0, self._row, len(self._header) - 1)
        for column, width in enumerate(self._widths):
            self._sheet.set_column(column, column, min(width + 2, MAX_WIDTH))

    def _start(self) -> None:
        self._pages += 1
        self._sheet = self._book.file.add_worksheet(self._name + f" {self._pages}" * (self._pages > 1))
        self._sheet.freeze_panes(1, 1)
        self._sheet.set_landscape()
        self._sheet.fit_to_pages(1, 0)
        self._row, self._widths = -1, [max(len(name) + 3, MIN_WIDTH) for name in self._header]
        self.add(self._header, ["header"] * len(self._header))

    def _write(self, column: int, value: Any, mark: object) -> None:
        sheet, row, style, text = self._sheet, self._row, self._book.style, as_text(value)
        width = len(text) if text.isascii() else len(text.encode("gb18030", "replace"))  # wide letters take 2
        self._widths[column] = max(self._widths[column], width)
        if isinstance(value, bool):
            sheet.write_boolean(row, column, value, style(mark, BOOLEAN))
        elif isinstance(value, date):
            sheet.write_datetime(row, column, value, style(mark, DAY))
        elif isinstance(value, Figure):
            decimals = "0" * len(value.partition(".")[2])
            sheet.write_number(row, column, float(value), style(mark, f"0.{decimals}".rstrip(".")))
        elif isinstance(value, int | float) and abs(value) < 1e15:  # Excel keeps 15 digits
            sheet.write_number(row, column, value, style(mark, "0" if value == int(value) else "General"))
        else:
            text = text.encode(errors="backslashreplace").decode()
            if len(text) > PIECE and len(text.encode("utf-16-le")) > 2 * MAX_CELL:
                cell = xlsxwriter.utility.xl_rowcol_to_cell(row, column)
                text = self._book.shortened(text, f"{sheet.name}!{cell}")
            shown = style(mark, wrap=MAX_WIDTH - 2 < width < WRAPPED_CHARS)
            if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy it in as XML
                sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], shown)
            else:
                sheet.write_string(row, column, text, shown)
