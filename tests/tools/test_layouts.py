"""Slides, sideways tables, awkward pictures and books are read as a person sees them."""

import io
import zipfile

import pptx
import pytest
from PIL import Image, ImageDraw
from pptx.util import Cm
from reportlab.pdfgen.canvas import Canvas

from tests.tools.test_readers import read


def comparison():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts.get_by_name("Comparison"))
    texts = ["Offers", "Keller", "Cheap\nSlow\nSix weeks", "Aoba", "Costly"]
    for shape, text in zip(slide.placeholders, texts, strict=True):
        shape.text = text
    slide.placeholders[2].text_frame.paragraphs[2].level = 1
    return deck


def test_each_list_follows_its_heading_with_its_levels():
    assert read(comparison(), ".pptx") == "Offers\nKeller\nCheap\nSlow\n  Six weeks\nAoba\nCostly"


@pytest.mark.parametrize(
    ("rows", "order"), [(["ABC", ["a\nb", "c\nd", "e\nf"]], "AabBcdCef"), (["Aa", ["B", "b\nc"]], "AaBbc")]
)
def test_text_boxes_are_read_as_columns_only_under_headings(rows, order):
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts.get_by_name("Blank")).shapes
    for y, row in enumerate(rows):
        for x, text in enumerate(row):
            shapes.add_textbox(Cm(7 * x), Cm(2 + 2 * y - x / 10), Cm(6), Cm(1)).text = text
    assert read(deck, ".pptx").split() == list(order)


@pytest.mark.parametrize("degrees", [90, 180, 270])
@pytest.mark.parametrize("headings", [1, 20])
@pytest.mark.parametrize("step", [45, 120])
def test_a_sideways_table_keeps_its_rows_beside_upright_text(degrees, headings, step):
    rows = [["Area", "Sales", "Cost"], ["N. Sea", "10.50", "7"], ["South", "11.50", "8"]]
    canvas = Canvas(out := io.BytesIO())
    for number in range(headings):
        canvas.drawString(72, 820 - 14 * number, "Annual report")
    canvas.translate(300, 270)
    canvas.rotate(degrees)
    for y, row in enumerate(rows):
        for x, text in enumerate(row):
            canvas.drawString(step * x, -14 * y, text)
    canvas.save()
    lines = read(out.getvalue(), ".pdf").splitlines()
    assert [line.split() for line in lines] == [["Annual", "report"]] * headings + [
        " ".join(row).split() for row in rows
    ]


async def shown(tools, workspace, image, name="a.png", **options):
    image.save(workspace / name, **options)
    output = await tools.output("read_file", path=name)
    return output.shown, [Image.open(io.BytesIO(each.data)).convert("L") for each in output.images]


@pytest.mark.parametrize("inks", [["white"], ["black"], ["white", "black"], ["#ffffff60"], ["yellow"]])
async def test_ink_on_transparency_stands_out(tools, workspace, inks):
    image = Image.new("RGBA", (60, 20), (255, 255, 255, 0))
    for number, ink in enumerate(inks):
        ImageDraw.Draw(image).rectangle((20 * number, 0, 20 * number + 9, 9), ink)
    _, [sent] = await shown(tools, workspace, image)
    for number in range(len(inks)):
        assert abs(sent.getpixel((20 * number + 5, 5)) - sent.getpixel((55, 15))) > 90


@pytest.mark.parametrize("side", ["top", "left"])
async def test_a_long_screenshot_comes_in_tiles_that_cut_no_line(tools, workspace, side):
    image = Image.new("L", (1200, 14000), "white")
    for top in range(10, 13980, 30):
        ImageDraw.Draw(image).rectangle((50, top, 900, top + 17), "black")
    turn = (lambda each: each) if side == "top" else (lambda each: each.transpose(Image.Transpose.TRANSPOSE))
    text, tiles = await shown(tools, workspace, turn(image))
    assert b"".join(turn(tile).tobytes() for tile in tiles) == image.tobytes()
    assert all(max(tile.size) <= 1568 and turn(tile).getpixel((99, 0)) == 255 for tile in tiles)
    assert f"a.png, part 2 of {len(tiles)} from the {side}" in text


@pytest.mark.parametrize("mode", ["1", "CMYK"])
async def test_every_page_of_a_tiff_is_shown(tools, workspace, mode):
    first, second = (Image.new("L", (40, 30), shade).convert(mode) for shade in (0, 255))
    text, pages = await shown(tools, workspace, first, "a.tiff", save_all=True, append_images=[second])
    assert [page.getpixel((5, 5)) for page in pages] == [0, 255]
    assert "a.tiff, page 2 of 2" in text


def test_a_book_is_read_in_the_order_of_its_spine():
    with zipfile.ZipFile(out := io.BytesIO(), "w") as book:
        book.writestr("META-INF/container.xml", '<container><rootfile full-path="B/i.opf"/></container>')
        items = '<item id="a" href="a%20b.xhtml"/><item id="z" href="z.xhtml"/>'
        spine = '<itemref idref="z"/><itemref idref="a"/>'
        book.writestr("B/i.opf", f"<package><manifest>{items}</manifest><spine>{spine}</spine></package>")
        page = '<?xml version="1.0" encoding="utf-8"?><html><head><title/></head><body>{}</body></html>'
        book.writestr("B/a b.xhtml", page.format("<p>Tromsø</p>"))
        book.writestr("B/z.xhtml", page.format("<h1>One</h1>"))
    assert read(out.getvalue(), ".epub") == "# One\nTromsø"
