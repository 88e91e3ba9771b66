import asyncio
import datetime
import io
import zipfile

import docx
import openpyxl
import pptx
import pytest
import xlsxwriter
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import cidfonts, pdfmetrics
from reportlab.pdfgen.canvas import Canvas

from planloom.errors import MissingExtra, ToolError
from planloom.tools.files import documents, readers, reading
from planloom.tools.files.documents import Part, read_document
from tests.support import ROOT
from tests.tools.support import assert_cancel_ends_its_process, write

OFFERS = sorted((ROOT / "examples/suppliers/offers").iterdir())
SCAN = object()


def pdf(*pages, **options):
    pdfmetrics.registerFont(cidfonts.UnicodeCIDFont("HeiseiMin-W3"))
    out = io.BytesIO()
    canvas = Canvas(out, **options)
    for page in pages:
        if page is SCAN:
            canvas.drawImage(ImageReader(Image.new("L", (9, 9))), 0, 0)
        else:
            text = canvas.beginText(50, 800)
            text.setFont("Helvetica" if max(page) < "ÿ" else "HeiseiMin-W3", 9)
            text.textLines(page)
            canvas.drawText(text)
        canvas.showPage()
    canvas.save()
    return out.getvalue()


def saved(document):
    out = io.BytesIO()
    document.save(out)
    return out.getvalue()


def test_a_pdf_is_read_by_page_and_a_scanned_page_is_marked(tmp_path):
    write(tmp_path, {"見積 é.PDF": pdf("Délai: 3", SCAN, "納期は三週間")})
    assert read_document(tmp_path / "見積 é.PDF") == [
        Part("page 1", "Délai: 3"),
        Part("page 2", "[This page is a scanned image, and was not read.]"),
        Part("page 3", "納期は三週間"),
    ]


async def test_word_keeps_headings_tables_and_the_letterhead(tools, workspace):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Lefèvre SARL"
    document.add_heading("見積書", 1)
    document.add_picture(_picture())
    cells = [cell for row in document.add_table(2, 2).rows for cell in row.cells]
    for cell, text in zip(cells, ["item_id", "€", "A*1", "3,50"], strict=True):
        cell.text = text
    write(workspace, {"a.docx": saved(document)})
    assert await tools.text("read_file", path="a.docx") == (
        "# 見積書\n\n[Picture, not read]\n\n"
        "| item_id | € |\n| --- | --- |\n| A*1 | 3,50 |\n\n[Headers and footers: Lefèvre SARL]"
    )


def test_merged_cells_and_bars_leave_figures_in_their_columns(tmp_path):
    document = docx.Document()
    table = document.add_table(3, 3)
    table.cell(1, 0).merge(table.cell(2, 0)).text = "Desks"
    table.cell(0, 2).merge(table.cell(2, 2)).text = "EUR"
    for place, text in {(0, 0): "Group", (0, 1): "Net|gross", (1, 1): "412", (2, 1): "380"}.items():
        table.cell(*place).text = text
    write(tmp_path, {"offer.docx": saved(document)})
    [part] = read_document(tmp_path / "offer.docx")
    assert part.text.splitlines() == [
        r"| Group | Net\|gross | EUR |",
        "| --- | --- | --- |",
        "| Desks | 412 | EUR |",
        "| Desks | 380 | EUR |",
    ]


def test_a_hidden_sheet_is_marked(tmp_path):
    book = openpyxl.Workbook()
    book.create_sheet("Old prices").sheet_state = "hidden"
    write(tmp_path, {"offer.xlsx": saved(book)})
    labels = [part.label for part in read_document(tmp_path / "offer.xlsx")]
    assert labels == ["sheet Sheet", "sheet Old prices (hidden)"]


def _picture():
    out = io.BytesIO()
    Image.new("L", (9, 9)).save(out, "PNG")
    return out


CELLS = [
    (0.075, "0.0%", "7.5%"),
    (501, "00000", "00501"),
    (0.1 + 0.2, "General", "0.3"),
    (1234.567, "#,##0.00", "1234.567"),
    (395, "#,##0.00\\ [$€-407]", "395 €"),
    (12, '"$"#,##0', "$12"),
    (900, '"R$" #,##0', "R$ 900"),
    (900.125, '#,##0 "kr"', "900.125 kr"),
    (900, '0 "kg"', "900 kg"),
    (-900, '#,##0" kg";[Red]\\(#,##0" kg"\\)', "-900 kg"),
    (0, '_("$"* #,##0_);_("$"* \\(#,##0\\);_("$"* "-"_);_(@_)', "$0"),
    (1234567, '0.0,,"M"', "1.234567M"),
    (1234567, "#,##0,", "1234567"),
    (5551234567, "[<=9999999]###-####;(###) ###-####", "(555) 123-4567"),
    (1, '"Yes";;"No"', "Yes (1)"),
    (1.25, "# ?/16", "1.25"),
    (0.00001234, "0.00E+00", "0.00001234"),
    (0.5, "#.00", "0.5"),
    (9.5 / 24, "h:mm AM/PM", "09:30"),
    (1.5, "[h]:mm", "36:00"),
    (46000.25, 'yyyy"年"m"月"d"日" h:mm', "2025-12-09 06:00:00"),
    ("Bek", '"Dr "@', "Dr Bek"),
    (7, "[$-409]0", "7"),
    (4901234567894, "0", "4901234567894"),
    (datetime.datetime(2024, 2, 1), "dd/mm/yy", "2024-02-01"),
    ("NA", "General", "NA"),
    ("a,b", "General", '"a,b"'),
]
SHEETS = [Part("sheet 単価", "Title\n" + ",".join(shown for *_, shown in CELLS)), Part("sheet Notes", ",é")]


def test_every_sheet_is_read_with_cells_as_they_are_meant(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet("単価")
        sheet.merge_range("A1:C1", "Title")
        for column, (value, number_format, _) in enumerate(CELLS):
            sheet.write(3, column, value, book.add_format({"num_format": number_format}))
        book.add_worksheet("Notes").write("B9", "é")
    assert read_document(tmp_path / "a.xlsx") == SHEETS


def test_an_old_workbook_reads_like_a_new_one(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("単価")
    sheet.write(0, 0, "Title")
    for column, (value, number_format, _) in enumerate(CELLS):
        sheet.write(3, column, value, xlwt.easyxf(num_format_str=number_format))
    book.add_sheet("Notes").write(8, 1, "é")
    book.save(tmp_path / "a.xls")
    assert read_document(tmp_path / "a.xls") == SHEETS


def test_a_formula_shows_its_result_or_else_itself(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "opened.xlsx") as book:
        book.add_worksheet().write_formula("A1", "=2*3", None, 6)
    unopened = openpyxl.Workbook()
    unopened.active.append([2, None, "=A1*3"])
    unopened.save(tmp_path / "unopened.xlsx")
    assert read_document(tmp_path / "opened.xlsx")[0].text == "6"
    assert read_document(tmp_path / "unopened.xlsx")[0].text == "2,,=A1*3"


def test_slides_give_their_text_groups_charts_and_notes(tmp_path):
    deck = pptx.Presentation()
    first, second = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(2))
    first.shapes.title.text = "売上"
    first.shapes.add_group_shape().shapes.add_textbox(0, 3_000_000, 9, 9).text = "grouped"
    first.notes_slide.notes_text_frame.text = "Say hello"
    data = CategoryChartData()
    data.categories = ["Q1", "Q2"]
    data.add_series("Sales", [1.5, 2.5])
    second.shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9, 9, data)
    second.shapes.add_table(1, 1, 0, 9, 9, 9).table.cell(0, 0).text = "cell"
    deck.save(tmp_path / "a.pptx")
    assert read_document(tmp_path / "a.pptx") == [
        Part("slide 1", "売上\ngrouped\nNotes: Say hello"),
        Part("slide 2", "Chart,Q1,Q2\nSales,1.5,2.5\ncell"),
    ]


async def test_html_is_read_as_text_unless_its_source_is_wanted(tools, workspace):
    page = '<meta charset="shift_jis"><script>x()</script><h1>今月の価格表です</h1>'
    page += "<table><tr><td>机</td></tr></table>"
    write(workspace, {"a.html": page.encode("cp932"), "export.xls": page.encode("cp932")})
    for name in ("a.html", "export.xls"):
        assert await tools.text("read_file", path=name) == "# 今月の価格表です\n\n| 机 |\n| --- |"
    assert (await tools.output("read_file", path="a.html", raw_html=True)).text == page


def declared_huge():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("word/document.xml", "x")
        archive.infolist()[0].file_size = 3_000_000_000
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "make", "problem"),
    [
        ("a.pdf", lambda: pdf(SCAN), "scanned"),
        ("a.pdf", lambda: pdf("x", encrypt="password"), "encrypted"),
        ("a.pdf", lambda: pdf("x")[:300], "damaged"),
        ("a.pdf", lambda: b"<html>Please sign in</html>", "damaged"),
        ("a.xlsx", lambda: readers.COMPOUND_FILE + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        ("a.xlsx", lambda: b"", "damaged"),
        ("a.docx", lambda: saved(docx.Document())[:-50], "damaged"),
        ("a.docx", declared_huge, "oversized"),
    ],
)
def test_an_unreadable_file_is_named_as_such(tmp_path, name, make, problem):
    write(tmp_path, {name: make()})
    with pytest.raises(ToolError, match=f"^{name} is {problem}"):
        read_document(tmp_path / name)


async def test_a_document_that_takes_too_long_is_given_up(tools, workspace, monkeypatch):
    write(workspace, {"a.pdf": pdf("x")})
    monkeypatch.setattr(documents, "MAX_SECONDS", 0)
    assert "oversized" in await tools.error("read_file", path="a.pdf")
    with pytest.raises(ToolError, match="oversized"):
        await asyncio.to_thread(read_document, workspace / "a.pdf")


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    write(tmp_path, {"a.pdf": pdf("x"), "absent/pypdfium2.py": "import not_installed"})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "absent"))
    with pytest.raises(MissingExtra, match="'documents' extra"):
        read_document(tmp_path / "a.pdf")


@settings(max_examples=40)
@given(st.sampled_from(OFFERS), st.floats(0, 1), st.binary(max_size=20))
def test_damage_anywhere_gives_text_or_a_named_problem(offer, place, junk):
    data = offer.read_bytes()
    at = int(place * len(data))
    reply = readers.convert(data[:at] + junk + data[at + 10 :], offer.suffix)
    assert reply.get("parts") or reply["problem"].startswith(("is damaged", "is scanned", "is oversized"))


async def test_paging_and_searching_parse_once_until_the_file_changes(tools, workspace, monkeypatch):
    parsed = []

    def counted(path, **options):
        parsed.append(path)
        return documents.load_document(path, **options)

    monkeypatch.setattr(reading, "load_document", counted)
    write(workspace, {"a.pdf": pdf(*(f"mark {n}\n" + ("word " * 20 + "\n") * 60 for n in range(1, 6)))})
    first, second = [await tools.output("read_file", path="a.pdf", chunk=n) for n in (1, 2)]
    assert (first.sources[0].title, second.sources[0].title) == ("page 1 to page 3", "page 4 to page 5")
    assert second.text.startswith("[page 4]\nmark 4")
    assert await tools.text("search_files", text="mark 5") == "a.pdf (page 5, chunk 2): mark 5"
    assert len(parsed) == 1
    write(workspace, {"a.pdf": pdf("new")})
    assert await tools.text("read_file", path="a.pdf") == "[page 1]\nnew"


async def test_cancelling_stops_the_parser(tools, workspace):
    write(workspace, {"a.html": "<p>x</p>" * 1_000_000})
    await assert_cancel_ends_its_process(tools.call("read_file", path="a.html"))
