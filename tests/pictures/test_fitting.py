"""Pictures as people really have them become pictures that every provider takes."""

import base64
import io
import random
import struct
import zlib

import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from planloom.cli.commands.chat import mentioned_files
from planloom.tools.files.readers import convert
from tests.pictures.samples import TAXI, encoded, photo, plain, receipt


def fitted(data):
    (picture,) = convert(data, "", "picture")["picture"]
    sent = base64.b64decode(picture["data"])
    image = Image.open(io.BytesIO(sent))
    assert image.size == (picture["width"], picture["height"]) and image.format in ("PNG", "JPEG")
    return sent, image


def test_a_small_picture_is_sent_as_it_is():
    assert fitted(plain())[0] == plain()


def test_a_photo_is_turned_upright_and_loses_its_exif():
    original = Image.new("RGB", (60, 40), "white")
    original.paste("black", (0, 0, 20, 20))
    _, image = fitted(photo(original))
    assert image.size == (60, 40) and not image.getexif()
    assert image.getpixel((5, 5))[0] < 30 and image.getpixel((55, 35))[0] > 220


def test_a_large_noisy_picture_is_brought_within_the_limits():
    noise = Image.frombytes("RGB", (1600, 800), random.Random(1).randbytes(1600 * 800 * 3))
    sent, image = fitted(encoded(noise, compress_level=0))
    assert image.size == (1568, 784) and len(sent) <= 600_000


@pytest.mark.parametrize(
    ("mode", "colour", "format", "grey"),
    [
        ("RGBA", (0, 0, 0, 0), "PNG", 255),
        ("LA", (0, 0), "PNG", 255),
        ("I;16", 32768, "PNG", 128),
        ("1", 1, "PNG", 255),
        ("CMYK", (0, 0, 0, 127), "JPEG", 128),
        ("RGB", "grey", "WEBP", 128),
        ("RGB", "grey", "GIF", 128),
    ],
)
def test_every_kind_keeps_its_look(mode, colour, format, grey):
    _, image = fitted(encoded(Image.new(mode, (20, 20), colour), format))
    assert abs(image.convert("L").getpixel((9, 9)) - grey) < 4


def test_a_bad_picture_is_named_as_such():
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + plain()[24:29]
    huge = plain()[:12] + header + struct.pack(">I", zlib.crc32(header)) + plain()[33:]
    whole = encoded(receipt(TAXI), "JPEG")
    for data, words in [
        (huge, "100 megapixels"),
        (whole[:3000], "damaged"),
        (b"", "damaged"),
        (b"<svg/>", "not a PNG"),
    ]:
        assert words in convert(data, "", "picture")["problem"]


def test_a_scanners_stamp_does_not_hide_that_a_page_is_scanned():
    canvas = Canvas(out := io.BytesIO())
    for side in (590, 50):  # a scan, then a logo
        canvas.drawImage(ImageReader(receipt(TAXI)), 0, 0, side, side)
        canvas.drawString(50, 800, "Scanned on 3 May")
        canvas.showPage()
    canvas.save()
    assert convert(out.getvalue(), ".pdf")["scans"] == [0]


def test_files_are_mentioned_in_chat(tmp_path):
    for name in ("a.png", "my scan.pdf"):
        (tmp_path / name).touch()
    typed = f'Add @a.png, @"my scan.pdf" and @{tmp_path}/my\\ scan.pdf. Tell @ada, bo@a.png of @b.png.'
    goal, files, missing = mentioned_files(typed, tmp_path)
    assert goal == "Add a.png, my scan.pdf and my scan.pdf. Tell @ada, bo@a.png of @b.png."
    assert ([file.name for file in files], missing) == (["a.png", "my scan.pdf", "my scan.pdf"], ["b.png"])
