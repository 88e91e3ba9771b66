"""Made-up photos and scans."""

import base64
import io

from PIL import Image, ImageDraw, ImageFont

TAXI = ("CITY TAXI", ("Airport to centre", "38.40"), ("Tip", "4.10"), ("TOTAL EUR", "42.50"))
HOTEL = ("HOTEL LINDEN", ("Room", "96.00"), ("Breakfast", "14.25"), ("TOTAL EUR", "110.25"))


def receipt(lines):
    paper = Image.new("RGB", (600, 400), "white")
    pen, font = ImageDraw.Draw(paper), ImageFont.load_default(30)
    pen.text((40, 40), lines[0], "black", font)
    for row, (item, amount) in enumerate(lines[1:]):
        pen.text((40, 130 + 60 * row), item, "black", font)
        pen.text((560, 130 + 60 * row), amount, "black", font, anchor="ra")
    return paper


def encoded(image, format="PNG", **options):
    image.save(out := io.BytesIO(), format, **options)
    return out.getvalue()


def plain(colour="red", size=(40, 30)):
    return encoded(Image.new("RGB", size, colour))


def inline(data):
    return f"data:image/png;base64,{base64.b64encode(data).decode()}"


def photo(image):
    """As a phone saves it: on its side, with a tag that says so."""
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(image.rotate(90, expand=True), "JPEG", exif=exif)


def scan(*pages):
    return encoded(pages[0], "PDF", save_all=True, append_images=pages[1:])


def seen(request):
    """The pictures in a request, by name."""
    return {each.name: Image.open(io.BytesIO(request.image_data[each.sha256])) for each in request.images}
