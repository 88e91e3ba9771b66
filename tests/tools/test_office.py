"""Files that LibreOffice has saved, against its own export of their text."""

import csv
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
import xlsxwriter
from lxml import etree

from planloom.tools.files.documents import labelled, read_document
from tests.support import missing
from tests.tools.test_layouts import comparison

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
        missing("LibreOffice (apt install libreoffice-writer libreoffice-calc libreoffice-impress)")
    folder = tmp_path_factory.mktemp("office")
    with xlsxwriter.Workbook(cells := tmp_path_factory.mktemp("source") / "cells.xlsx") as book:
        sheet = book.add_worksheet()
        for row, (value, code) in enumerate(CELLS):
            sheet.write(row, 0, value, book.add_format({"num_format": code}), *[""] * str(value).count("="))
    comparison().save(slides := cells.with_name("slides.pptx"))
    with xlsxwriter.Workbook(notes := cells.with_name("notes.xlsx")) as book:
        sheet = book.add_worksheet("Rates")
        sheet.write_row(0, 0, [1.125, 2, 2], book.add_format({"num_format": "0.0"}))
        sheet.write_comment(0, 1, "Check", {"author": "Bek"})
        (old := book.add_worksheet("Old")).write(0, 0, "x")
        old.hide()
    for source, kinds in (
        (CONTRACT, ["docx", "odt", "epub", "pdf", "txt:Text (encoded):UTF8"]),
        (notes, ["ods"]),
        (slides, ["pptx", "fodp"]),
        (cells, ["xlsx", "xls", "ods", "csv:Text - txt - csv (StarCalc):44,34,76"]),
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


def test_slides_have_the_order_and_the_levels_of_the_export(saved):
    page = etree.parse(saved / "slides.fodp").find(".//{*}presentation/{*}page")
    exported = [
        "  " * max(len(list(each.iterancestors("{*}list"))) - 1, 0) + "".join(each.itertext())
        for each in page.iterfind("{*}frame//{*}p")
    ]
    assert "  Six weeks" in exported
    assert read_document(saved / "slides.pptx")[0].text.splitlines() == exported


def test_opendocument_text_keeps_what_a_person_sees(saved):
    text = labelled(read_document(saved / "contract.odt"))
    for seen in (
        "10<sup>5</sup> screws",
        "[Comment by Bek: Ask for sixty]",
        "Before tax",
        "Lefèvre Mobilier",
    ):
        assert text.count(seen) == 1
    assert re.search(r"\| Aoba +\| +\| 75.50", text)
    assert "The document may label them otherwise" in text


def test_an_opendocument_sheet_hides_nothing(saved):
    text = labelled(read_document(saved / "notes.ods"))
    assert "1.1 [exactly 1.125],2.0,2.0" in text
    assert re.search(r"\[Comment on B1.*: Check\]", text)
    assert "[sheet Old (hidden)]\nx" in text


def test_a_book_has_its_text(saved):
    text = labelled(read_document(saved / "contract.epub"))
    assert text.index("Supply agreement") < text.index("Thirty days") < text.index("Keller")
    assert "10<sup>5</sup> screws" in text


def test_a_pdf_keeps_the_columns_of_a_table(saved):
    lines = labelled(read_document(saved / "contract.pdf")).splitlines()
    column = {
        cell: line.index(cell)
        for line in lines
        for cell in ("Paid out", "Paid in", "120.00", "75.50")
        if cell in line
    }
    assert (column["120.00"], column["75.50"]) == (column["Paid out"], column["Paid in"])


@pytest.mark.parametrize("name", ["cells.xlsx", "cells.xls", "cells.ods"])
def test_cells_read_as_they_are_shown(saved, name):
    exported = list(csv.reader((saved / "cells.csv").read_text("utf-8").splitlines()))
    assert len(exported) == len(CELLS)
    assert list(csv.reader(labelled(read_document(saved / name)).splitlines()[1:])) == exported
