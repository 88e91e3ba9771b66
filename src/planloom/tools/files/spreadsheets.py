"""Reads a CSV, TSV or Excel file as a header and rows, in the ways that people really save one."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from planloom.common.concurrency import in_thread
from planloom.errors import ToolError
from planloom.tools.files import documents
from planloom.tools.files.readers.sheets import column_name
from planloom.tools.files.text_cache import TextCache

Numbered = tuple[int, list[str]]  # a row's number as a spreadsheet program shows it, and its cells

SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"
SAMPLE_ROWS = 200
MAX_TITLE_ROWS = 20
NUMBER = re.compile(r"[-+]?[\d.,]+")


@dataclass(frozen=True)
class Spreadsheet:
    headers: tuple[str, ...]  # unique, and none empty
    rows: list[tuple[int, dict[str, str]]]
    notes: list[str]  # what was assumed or left out


async def read_spreadsheet(file: Path, sheet: str | None, limit: int, cache: TextCache) -> Spreadsheet:
    """Stops soon after `limit` rows. Empty rows and columns are left out."""
    suffix, most = file.suffix.lower(), limit + MAX_TITLE_ROWS + 2
    if suffix in documents.WORKBOOKS:
        data = await in_thread(documents.file_bytes, file)
        reply = await documents.ask_reader(file.name, data, suffix, "cells", cache=cache)
        rows, notes = _choose_sheet(file.name, reply["cells"], sheet)
    elif suffix in {*documents.CONVERTED, *documents.SAVE_AS, ".json", ".jsonl"}:
        raise ToolError(f"{file.name} is not a CSV, TSV or Excel file. Save it as .csv or .xlsx.")
    elif sheet:
        raise ToolError(f"{file.name} has no sheets. Leave out the sheet.")
    else:
        rows, notes = await in_thread(_read_csv, file, most)
    return await in_thread(_with_headers, list(islice(_filled(rows), most)), notes)


def _choose_sheet(
    name: str, sheets: list[tuple[str, bool, list[Numbered]]], wanted: str | None
) -> tuple[list[Numbered], list[str]]:
    if wanted:
        for title, _, rows in sheets:
            if title.strip().casefold() == wanted.casefold():
                return rows, []
        titles = ", ".join(title for title, *_ in sheets)
        raise ToolError(f"{name} has no sheet '{wanted}'. Its sheets are: {titles}.")
    shown = {title: rows for title, hidden, rows in sheets if rows and not hidden}
    first = next((title for title, rows in shown.items() if rows[1:]), "")
    others = ", ".join(title for title in shown if title != first)
    note = f"Only the sheet '{first}' of {name} is read. Name a sheet to read another: {others}."
    return shown.get(first, []), [note] if others else []


def _read_csv(file: Path, most: int) -> tuple[list[Numbered], list[str]]:
    text, encoding = documents.read_text(file)
    notes = (
        [] if encoding.lower().startswith("utf") else [f"{file.name} is not UTF-8. It is read as {encoding}."]
    )
    csv.field_size_limit(max(csv.field_size_limit(), documents.MAX_TEXT_BYTES))
    text = text.removeprefix("\ufeff").rstrip("\x1a")
    if declared := re.match(r'"?sep=(.)"?[\r\n]+', text):  # Excel's own hint
        text = text[declared.end() :]
    separator = declared[1] if declared else separator_of(text[:1_000_000])
    rows: list[Numbered] = []
    reader, line = _reader(text, separator, strict=True), 1
    try:
        for row in islice(_filled(enumerate(reader, 1)), most):
            rows.append(row)
            line = reader.line_num + 1
    except csv.Error:
        if separator != "\t":
            raise ToolError(
                f"{file.name} has a stray quotation mark in the row that starts at line {line}. "
                'Put that cell in quotes and write each " inside it as "", or save the file as .xlsx.'
            ) from None
        # Many programs write TSV without any quoting.
        lines = (each.rstrip("\n").split("\t") for each in io.StringIO(text, newline=None))
        rows = list(islice(_filled(enumerate(lines, 1)), most))
    return rows, notes


def row_texts(text: str) -> list[str]:
    """Each row of a CSV as it is written, with any line breaks in its quoted cells."""
    csv.field_size_limit(max(csv.field_size_limit(), documents.MAX_TEXT_BYTES))
    lines, rows, start = text.split("\n"), [], 0
    reader = _reader(text, separator_of(text[:1_000_000]), strict=True)
    while start < len(lines):
        try:
            end = len(lines) if next(reader, None) is None else reader.line_num
            rows.append("\n".join(lines[start:end]))
        except csv.Error:  # a stray quotation mark must not swallow the rows after it
            rows += lines[start : (end := reader.line_num)]
        start = end
    return [row for row in rows if row.strip()]


def _reader(text: str, separator: str, *, strict: bool = False) -> Any:
    return csv.reader(
        io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=strict
    )


def separator_of(text: str) -> str:
    """The one that splits most rows alike. `csv.Sniffer` is misled by a title, and by a column of prose."""
    scores = {(0.0, False, False, 0): NO_SEPARATOR}
    decimal_mark = None if re.search(r"(?<!\d),|,(?!\d)", text) else ","  # as in `1,20;2,5`
    for separator in reversed(SEPARATORS):
        rows = islice(_filled(enumerate(_reader(text, separator))), SAMPLE_ROWS)
        widths = [len(cells) for _, cells in rows]
        for width, times in Counter(width for width in widths if width > 1).most_common(1):
            in_first_row, after_title = widths[0] > 1, len(widths) - min(widths.index(width), MAX_TITLE_ROWS)
            is_prose = text.count(f"{separator} ") > text.count(separator) / 2
            if in_first_row or (times > 1 and times > after_title / 2 and not is_prose):
                share = (times + (widths[0] == width)) / len(widths)
                scores[share, in_first_row, separator != decimal_mark, width] = separator
    return scores[max(scores)]


def _filled(rows: Iterable[Numbered]) -> Iterator[Numbered]:
    return (row for row in rows if any(map(str.strip, row[1])))


def _header_index(rows: list[Numbered]) -> int:
    """The header is the first row that spans the table. Titles and remarks above it fill fewer cells."""
    filled = [[at for at, cell in enumerate(cells) if cell.strip()] for _, cells in rows[:SAMPLE_ROWS]]
    widest = max(filled[: MAX_TITLE_ROWS + 1], key=len)
    index = next(at for at, row in enumerate(filled) if len(row) > len(widest) / 2 or row[-1] >= widest[-1])
    names, below = [rows[index][1][at].strip() for at in filled[index]], filled[index + 1 :]
    # Under a header with unnamed columns, the first full row is data.
    is_data = not below or NUMBER.fullmatch(names[0]) or (len(names) == 2 and NUMBER.fullmatch(names[1]))
    is_stray = len(names) == 2 and index > 1 and sum(len(row) > 1 for row in below) < len(below) / 2
    return 0 if is_data or is_stray else index


def _with_headers(rows: list[Numbered], notes: list[str]) -> Spreadsheet:
    if not rows:
        return Spreadsheet((), [], notes)
    if index := _header_index(rows):
        notes = [*notes, f"Row {rows[index][0]} is taken as the header, and the rows above it are left out."]
    (_, written), *body = rows[index:]
    used = {at for _, cells in rows[index:] for at, cell in enumerate(cells) if cell.strip()}
    columns: dict[str, int] = {}
    for at in sorted(used):
        name = " ".join(_cell(written, at).split()) or f"column {column_name(at)}"
        while name in columns:
            name = f"{name} (column {column_name(at)})"
        columns[name] = at
    records = [(number, {name: _cell(cells, at) for name, at in columns.items()}) for number, cells in body]
    return Spreadsheet(tuple(columns), records, notes)


def _cell(cells: list[str], at: int) -> str:
    return cells[at] if at < len(cells) else ""
