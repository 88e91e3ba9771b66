import csv
import datetime
import io

import openpyxl
import pytest
import xlwt
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from planloom.common.settings import Settings
from planloom.core.columns import ItemSource
from planloom.errors import ToolError
from planloom.tools.files import images, items
from planloom.tools.files.items import list_items, read_item
from planloom.tools.files.workspace import Workspace
from tests.tools.support import write
from tests.tools.test_documents import SCAN, pdf, saved

PEOPLE = [{"name": "Brandt, Ida", "paid": "3,50"}, {"name": "Bo", "paid": "4"}]


@pytest.fixture
def folder(workspace):
    return Workspace(workspace, Settings())


async def listed(folder, files, /, **source):
    write(folder.root, files)
    return await list_items(folder, ItemSource(**source))


async def test_files_come_in_natural_order_without_litter_or_the_tables_own_file(folder):
    names = [
        "in/10.txt",
        "in/2.txt",
        "in/1/b.txt",
        "in/~$a.docx",
        "in/Thumbs.db",
        "in/out.csv",
        "in/tmp/c.txt",
    ]
    write(folder.root, dict.fromkeys(names, "x") | {".gitignore": "*.txt\ntmp/"})
    listing = await list_items(folder, ItemSource(files="in"), "./in/out.csv")
    assert [item.name for item in listing.items] == ["in/1/b.txt", "in/2.txt", "in/10.txt"]
    assert "in/tmp/" in listing.notes[0]


async def test_an_unreadable_file_is_an_item_with_its_error(folder):
    files = {"a.pdf": pdf("one", "two"), "b.pdf": "broken", "c.txt": " ", "d.doc": "x", "e.txt": "gone"}
    listing = await listed(folder, files, files=".")
    (folder.root / "e.txt").unlink()
    good, *bad = [await read_item(folder, item, vision=False) for item in listing.items]
    assert [(part.label, part.text) for part in good.parts] == [("page 1", "one"), ("page 2", "two")]
    for item, cause in zip(bad, ["damaged", "empty", "Save it as", "does not exist"], strict=True):
        assert cause in item.error


async def test_scans_are_shown_or_counted_as_unread(folder, monkeypatch):
    monkeypatch.setattr(images, "has_ocr", lambda: False)
    Image.new("L", (9, 9)).save(folder.root / "c.png")
    listing = await listed(folder, {"a.pdf": pdf("one", SCAN), "b.pdf": pdf(SCAN)}, files=".")
    seen = [await read_item(folder, item, vision=True) for item in listing.items]
    assert [(len(item.images), item.whole, item.error) for item in seen] == [(1, True, None)] * 3
    mixed, *blind = [await read_item(folder, item, vision=False) for item in listing.items]
    assert (mixed.whole, mixed.error) == (False, None)
    assert all("'ocr' extra" in item.error for item in blind)
    pages = await list_items(folder, ItemSource(pages="a.pdf"))
    read = [await read_item(folder, item, vision=True) for item in pages.items]
    assert [(item.name, len(item.images)) for item in read] == [("page 1", 0), ("page 2", 1)]


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ('name,paid\n"Brandt, Ida","3,50"\nBo,4\n', (2, 3)),
        ("\ufeffname;paid\r\nBrandt, Ida;3,50\r\n;\r\n\r\nBo;4", (2, 5)),
        ("sep=|\nname|paid\nBrandt, Ida|3,50\nBo|4", (2, 3)),
        ("name\tpaid\rBrandt, Ida\t3,50\rBo\t4\r", (2, 3)),
        ("Payments, March\n\nname;paid\nBrandt, Ida;3,50\nBo;4", (4, 5)),
        (',Payments,,\n,,,\n, name ,paid,\n,"Brandt, Ida","3,50",\n,Bo,4,', (4, 5)),
        ('name, paid\n"Brandt, Ida", "3,50"\nBo, 4', (2, 3)),
    ],
)
async def test_a_csv_file_gives_the_same_rows_however_it_was_saved(folder, text, numbers):
    listing = await listed(folder, {"a.csv": text}, rows="a.csv")
    assert [item.original for item in listing.items] == PEOPLE
    assert [item.name for item in listing.items] == [f"row {number}" for number in numbers]
    assert listing.items[1].parts[0].text == "name: Bo\npaid: 4"


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("name\nBrandt, Ida\nBek, Bo", [{"name": "Brandt, Ida"}, {"name": "Bek, Bo"}]),
        ('text\n"two\nlines"\na;b', [{"text": "two\nlines"}, {"text": "a;b"}]),
        (",a,a\n0,x,y", [{"column A": "0", "a": "x", "a (column C)": "y"}]),
        ("a,b\nx\nx,y,z", [{"a": "x", "b": "", "column C": ""}, {"a": "x", "b": "y", "column C": "z"}]),
        ("a,\nx,1\ny,2", [{"a": "x", "column B": "1"}, {"a": "y", "column B": "2"}]),
        ('a\tb\n"Fine" work\t1', [{"a": '"Fine" work', "b": "1"}]),
    ],
)
async def test_no_cell_is_lost(folder, text, rows):
    assert [item.original for item in (await listed(folder, {"a.csv": text}, rows="a.csv")).items] == rows


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.lists(st.text('ab ,;\t|"\n', max_size=8).map("x{}".format), min_size=3, max_size=3), min_size=1
    ),
    st.sampled_from(",;\t|"),
)
async def test_what_a_csv_writer_wrote_is_read_back(folder, rows, separator):
    csv.writer(out := io.StringIO(), delimiter=separator).writerows([["a", "b", "c"], *rows])
    listing = await listed(folder, {"a.csv": out.getvalue()}, rows="a.csv")
    assert [list(item.original.values()) for item in listing.items] == rows


async def test_a_workbook_gives_its_first_sheet_or_the_one_named(folder):
    book, old = openpyxl.Workbook(), xlwt.Workbook()
    for row in (["Orders"], [], ["id", "day"], [7, datetime.date(2024, 2, 1)], [8]):
        book.active.append(row)
    book.active["A5"].number_format = "000"
    returns, sheet = book.create_sheet("Returns"), old.add_sheet("Old")
    for number, text in enumerate(["why", "late"]):
        returns.append([text])
        sheet.write(number, 0, text)
    first = await listed(folder, {"a.xlsx": saved(book), "a.xls": saved(old)}, rows="a.xlsx")
    assert [(item.name, item.original) for item in first.items] == [
        ("row 4", {"id": "7", "day": "2024-02-01"}),
        ("row 5", {"id": "008", "day": ""}),
    ]
    assert "Returns" in first.notes[0] and "Row 3" in first.notes[1]
    for source in ({"rows": "a.xlsx", "sheet": "returns"}, {"rows": "a.xls"}):
        assert (await listed(folder, {}, **source)).items[0].original == {"why": "late"}
    with pytest.raises(ToolError, match="Its sheets are: Sheet, Returns"):
        await listed(folder, {}, rows="a.xlsx", sheet="Sales")


@pytest.mark.parametrize(
    ("text", "source", "problem"),
    [
        ("", {"files": "*.pdf"}, "No file matches"),
        ("", {"rows": "a.csv"}, "has no rows"),
        ("a,b\n", {"rows": "a.csv"}, "has no rows"),
        ("", {"rows": "."}, "is a folder"),
        ('a,b\n1,2\n"3,4\n5,6', {"rows": "a.csv"}, "stray quotation mark in the row that starts at line 3"),
        ("a\n" * 99, {"rows": "a.csv"}, "over 5 rows"),
    ],
)
async def test_a_source_that_cannot_be_used_is_refused(folder, monkeypatch, text, source, problem):
    monkeypatch.setattr(items, "MAX_ITEMS", 5)
    with pytest.raises(ToolError, match=problem):
        await listed(folder, {"a.csv": text}, **source)
