"""Excel's older format, through xlrd."""

from collections.abc import Iterator
from typing import Any

import xlrd

from planloom.tools.files.readers.base import ENCRYPTED, DocumentError, Parts
from planloom.tools.files.readers.cell_formats import BUILT_IN, format_number, format_text
from planloom.tools.files.readers.sheets import Sheet

DRAWINGS = "[Charts, pictures and text boxes, not read. Save the file as .xlsx to have them read.]"
OBJECT_RECORD = b"\x15\x00\x12\x00"  # begins every drawn object; its kind follows
DRAWN_KINDS = (2, 5, 6, 8, 11, 30)  # rectangle, chart, text box, picture, tick box, other shape


def read(data: bytes) -> Parts:
    for sheet in sheets(data):
        yield from sheet.parts()
    if any(OBJECT_RECORD + bytes([kind, 0]) in data for kind in DRAWN_KINDS):
        yield "notes", DRAWINGS


def sheets(data: bytes) -> Iterator[Sheet]:
    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True)
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise DocumentError(ENCRYPTED) from None
        raise
    codes = [_code(book, style.format_key) for style in book.xf_list]
    for source in book.sheets():
        sheet = Sheet(source.name, bool(source.visibility))
        for number in range(source.nrows):
            cells = (
                (column, _shown(source.cell(number, column), codes, book.datemode))
                for column, value in enumerate(source.row_values(number))
                if value != ""
            )
            if row := dict(cells):
                sheet.rows[number] = row
        sheet.merged = [(first, end - 1, column) for first, end, column, _ in source.merged_cells]
        sheet.hidden_rows = [number for number, row in source.rowinfo_map.items() if row.hidden]
        sheet.hidden_columns = [number for number, column in source.colinfo_map.items() if column.hidden]
        for (number, column), note in source.cell_note_map.items():
            sheet.add_comment(number, column, note.text, note.author)
        yield sheet


def _code(book: Any, key: int) -> str:
    stored = book.format_map[key].format_str if key in book.format_map else None
    return stored or BUILT_IN.get(key, "General")


def _shown(cell: Any, codes: list[str], from_1904: bool) -> str:
    match cell.ctype:
        case xlrd.XL_CELL_DATE | xlrd.XL_CELL_NUMBER:
            return format_number(repr(cell.value), codes[cell.xf_index], from_1904)
        case xlrd.XL_CELL_BOOLEAN:
            return str(bool(cell.value))
        case xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code[cell.value])
    return format_text(cell.value, codes[cell.xf_index])
