"""Files that LibreOffice has saved, against its own export of their text."""

import csv
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
import xlsxwriter

from planloom.tools.files.documents import labelled, read_document
from tests.support import missing

pytestmark = pytest.mark.slow

CONTRACT = Path(__file__).with_name("office") / "contract.fodt"
# Formats that round nothing away here, so that what is shown is what should be read.
CELLS = [
    (900, '"R$" 0'),
    (900, '#,##0 "kr"'),
    (-2.5, '0.0 "kg"'),
    (0.075, "0.0%"),
    (501, "00000"),
    (1500001, '000"-"0000'),
    (395, "0 [$€-407]"),
    (46000, "yyyy-mm-dd"),
    (9.5 / 24, "hh:mm"),
    (1.5, "[h]:mm"),
    ("=1/0", "General"),
    ("=A1*2", "General"),
    ("Krzesło", "General"),
]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    if not shutil.which("soffice"):
        missing("LibreOffice (apt install libreoffice-writer libreoffice-calc)")
    folder = tmp_path_factory.mktemp("office")
    with xlsxwriter.Workbook(cells := tmp_path_factory.mktemp("source") / "cells.xlsx") as book:
        sheet = book.add_worksheet()
        for row, (value, code) in enumerate(CELLS):
            sheet.write(row, 0, value, book.add_format({"num_format": code}), *[""] * str(value).count("="))
    for source, kinds in (
        (CONTRACT, ["docx", "pdf", "txt:Text (encoded):UTF8"]),
        (cells, ["xlsx", "xls", "csv:Text - txt - csv (StarCalc):44,34,76"]),
    ):
        for kind in kinds:
            command = ["soffice", f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless"]
            subprocess.run([*command, "--convert-to", kind, "--outdir", folder, source], check=True)
    return folder


def words(text):
    return Counter(re.findall(r"\w+(?:\.\d+)*", re.sub("</?sup>", "", text)))


@pytest.mark.parametrize("name", ["contract.docx", "contract.pdf"])
def test_no_word_of_the_export_is_missing(saved, name):
    text = labelled(read_document(saved / name))
    exported = (saved / "contract.txt").read_text("utf-8-sig")
    assert "Article 3." in exported
    assert not words(exported) - words(re.sub(r"\[+(\d)\]+\(#footnote-\d+\)", r"\1", text))
    # The export itself leaves these out, or runs them together.
    for seen in ("10<sup>5</sup> screws", "EUR 250<sup>", "Before tax", "Lefèvre Mobilier"):
        assert seen in text
    assert text.count("Framed remark") == 1


def test_word_has_each_number_on_its_clause_and_the_comment(saved):
    lines = labelled(read_document(saved / "contract.docx")).splitlines()
    assert {"Article 2. Payment", "2.1 Terms", "(ii) Balance", "Article 3. Notice"} <= {*lines}
    assert "Thirty days [Comment by Bek: Ask for sixty]" in lines


def test_a_pdf_keeps_the_columns_of_a_table(saved):
    lines = labelled(read_document(saved / "contract.pdf")).splitlines()
    column = {
        cell: line.index(cell)
        for line in lines
        for cell in ("Paid out", "Paid in", "120.00", "75.50")
        if cell in line
    }
    assert (column["120.00"], column["75.50"]) == (column["Paid out"], column["Paid in"])


@pytest.mark.parametrize("name", ["cells.xlsx", "cells.xls"])
def test_cells_read_as_they_are_shown(saved, name):
    exported = list(csv.reader((saved / "cells.csv").read_text("utf-8").splitlines()))
    assert len(exported) == len(CELLS)
    assert list(csv.reader(labelled(read_document(saved / name)).splitlines()[1:])) == exported
