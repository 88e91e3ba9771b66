import csv
import datetime
import io
import json

import openpyxl
import pytest
import time_machine

from planloom.core.columns import read_columns
from planloom.core.table import Evidence, ItemResult, Row, Table
from planloom.tools.files import table_workbook
from planloom.tools.files.readers import convert
from planloom.tools.files.table_files import table_bytes

FORMULAS = ["=1+1", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", "\t=1", " =1", "{=A1}", "<r><t>x</t></r>"]


def table_of(columns, *results, unit="files", headers=()):
    table = Table(unit, read_columns(columns), len(results), headers)
    table.add(results)
    return table


def texts(*values):
    rows = tuple(Row({"=name": value}) for value in values)
    return table_of(["=name"], ItemResult(0, "a.txt", rows=rows), unit="rows")


def terms():
    kinds = {"party": "text", "fee": "number", "day": "date", "signed": "boolean", "tags": "list"}
    values = {"party": "Müller", "fee": -3.5, "day": "2024-02-01", "signed": True, "tags": ["a", "b"]}
    evidence = {"party": Evidence("by Müller", "page 2", True), "fee": Evidence(None, None, False)}
    return table_of(
        {name: {"type": kind} for name, kind in kinds.items()},
        ItemResult(0, "a.pdf", rows=(Row(values, evidence),)),
        ItemResult(1, "b.pdf", error="b.pdf is encrypted."),
    )


def workbook(table):
    return openpyxl.load_workbook(io.BytesIO(table_bytes(table, ".xlsx")))


def csv_rows(table):
    return list(csv.reader(io.StringIO(table_bytes(table, ".csv").decode("utf-8-sig"), newline="")))


def test_a_workbook_has_typed_cells_marks_and_evidence():
    sheet, evidence = workbook(terms())
    assert list(sheet.values) == [
        ("item", "party", "fee", "day", "signed", "tags", "error"),
        ("a.pdf", "Müller", -3.5, datetime.datetime(2024, 2, 1), True, "a; b", None),
        ("b.pdf", None, None, None, None, None, "b.pdf is encrypted."),
    ]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("B2", "A1:G3")
    assert [cell.coordinate for row in sheet["A2:G3"] for cell in row if cell.fill.fill_type] == [
        "C2",
        "A3",
        "G3",
    ]
    assert list(evidence.values)[1:] == [
        ("a.pdf", "party", "Müller", "yes", "page 2", "by Müller"),
        ("a.pdf", "fee", -3.5, "not found", None, None),
    ]


def test_csv_and_json_lines_hold_the_same_rows():
    assert csv_rows(terms()) == [
        ["item", "party", "fee", "day", "signed", "tags", "evidence", "error"],
        ["a.pdf", "Müller", "-3.5", "2024-02-01", "TRUE", "a; b", "party: page 2; fee: not found", ""],
        ["b.pdf", "", "", "", "", "", "", "b.pdf is encrypted."],
    ]
    assert list(map(json.loads, table_bytes(terms(), ".jsonl").splitlines())) == list(terms().records())


def test_original_columns_keep_their_numbers_dates_and_codes():
    cells = {"price": "3.50", "day": "2024-02-01", "zip": "00501", "card": "4" * 16, "error": "none"}
    table = table_of(
        ["topic"], ItemResult(0, "row 2", "", (Row({}),), cells), unit="rows", headers=tuple(cells)
    )
    sheet = workbook(table).active
    assert [cell.value for cell in sheet[2]][1:6] == [
        3.5,
        datetime.datetime(2024, 2, 1),
        "00501",
        "4" * 16,
        "none",
    ]
    assert (sheet["B2"].number_format, sheet["F1"].value) == ("0.00", "error (original)")


def test_text_never_becomes_a_formula():
    cells = [row[1] for row in workbook(texts(*FORMULAS)).active]
    assert [(cell.data_type, cell.value) for cell in cells] == [("s", text) for text in ["=name", *FORMULAS]]
    written = [row[1] for row in csv_rows(texts(*FORMULAS[:6], "-3.50", "a=b"))]
    assert written == ["'=name", *(f"'{text}" for text in FORMULAS[:6]), "-3.50", "a=b"]


def test_what_a_cell_cannot_hold_is_kept():
    long = "😀é" * 20_000
    data = table_bytes(texts("a\0b\x0b_x0041_\uffff", "\ud83d", long, 10**17 + 1), ".xlsx")
    (_, _, rows), _, (title, _, pieces) = convert(data, ".xlsx", "cells")["cells"]
    controls, surrogate, shortened, large = (cells[1] for _, cells in rows[1:])
    assert (controls, surrogate, large) == ("a\0b\x0b_x0041_\uffff", "\\ud83d", str(10**17 + 1))
    assert title in shortened and "".join(cells[2] for _, cells in pieces[1:]) == long
    assert json.loads(table_bytes(texts("\ud83d"), ".jsonl"))["=name"] == "\ud83d"


def test_evidence_goes_on_in_another_sheet(monkeypatch):
    monkeypatch.setattr(table_workbook, "MAX_ROWS", 2)
    row = Row(dict.fromkeys("abc", "x"), dict.fromkeys("abc", Evidence("x", "line 1", True)))
    book = workbook(table_of(list("abc"), ItemResult(0, "a.txt", rows=(row,))))
    assert {sheet.title: sheet.max_row for sheet in book} == {"Table": 2, "Evidence": 3, "Evidence 2": 2}


@pytest.mark.parametrize("suffix", [".xlsx", ".csv", ".jsonl"])
def test_the_same_rows_give_the_same_bytes_on_another_day(suffix):
    first = table_bytes(terms(), suffix)
    with time_machine.travel(datetime.datetime(2031, 5, 6)):
        assert table_bytes(terms(), suffix) == first
