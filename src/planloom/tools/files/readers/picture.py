"""Converts an image or PDF pages to upright PNG or JPEG, small enough for every provider."""

import base64
import io
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from PIL import Image, ImageOps, UnidentifiedImageError

from planloom.tools.files.readers.base import DocumentError

View = tuple[str, Image.Image]  # which page or part of the file it is, and it within `MAX_SIDE`

FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "TIFF")
MAX_SIDE = 1568  # pixels; providers scale a larger picture down themselves, or refuse it
MAX_RATIO = 2.5  # a longer picture is cut into tiles, since its text would get too small
MAX_VIEWS = 20  # as many pictures as one message takes
CUT_RANGE = 160  # pixels
MAX_SENT_BYTES = 600_000  # so that a request's pictures stay within 32 MB in base64
MAX_PIXELS, MAX_JPEG_PIXELS = 100_000_000, 250_000_000  # a JPEG is decoded at a fraction of its size

Image.MAX_IMAGE_PIXELS = None  # `_upright` has its own limit, and this process is the readers' own


def fitted(data: bytes, pages: Sequence[int], tiled: bool) -> Iterator[dict[str, Any]]:
    for place, image in rendered(data, pages) if pages else views(data, tiled=tiled):
        sent = data if image.format and len(data) <= MAX_SENT_BYTES else _encoded(image)
        size = {"width": image.width, "height": image.height}
        yield {"data": base64.b64encode(sent).decode(), "place": place, **size}


def rendered(data: bytes, pages: Sequence[int]) -> Iterator[View]:
    import pypdfium2

    document = pypdfium2.PdfDocument(data)
    document.init_forms()
    for number in pages:
        page = document[number - 1]
        image = page.render(scale=(MAX_SIDE - 0.5) / max(page.get_size())).to_pil()
        yield f"page {number}", image.convert("RGB")


def views(data: bytes, *, tiled: bool = True) -> Iterator[View]:
    """A TIFF's pages, a long picture's tiles, or the picture. One that needs no change keeps its `format`."""
    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=FORMATS)
    except UnidentifiedImageError:
        raise DocumentError(
            "is damaged, or is not a PNG, JPEG, WebP, GIF or TIFF picture. Save it again as one of those."
        ) from None
    count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
    if count > MAX_VIEWS:
        raise DocumentError(f"has {count:,} pages, and the limit for a TIFF is {MAX_VIEWS}. Save it as PDF.")
    if count > 1:
        for number in range(count):
            image.seek(number)
            yield f"page {number + 1} of {count}", _within(_upright(image), MAX_SIDE)
    elif tiled and max(image.size) > max(MAX_RATIO * min(image.size), 1.5 * MAX_SIDE):
        yield from _tiles(_upright(image))
    else:
        yield "", _within(_upright(image), MAX_SIDE)


def _upright(image: Image.Image) -> Image.Image:
    """In RGB or grey."""
    limit = MAX_JPEG_PIXELS if image.format in ("JPEG", "MPO") else MAX_PIXELS
    if image.width * image.height > limit:
        raise DocumentError(
            f"is oversized: {image.width:,} by {image.height:,} pixels, and the limit is "
            f"{limit // 10**6} megapixels. Scale it down or crop it."
        )
    fits = max(image.size) <= MAX_SIDE
    image.draft(None, (MAX_SIDE, MAX_SIDE))
    image.load()
    plain = image.mode in ("RGB", "L") and not image.has_transparency_data
    still = image.format in ("PNG", "JPEG") and not getattr(image, "is_animated", False)
    if fits and plain and still and not image.getexif():  # EXIF may turn it, and says where it was taken
        return image
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # 16 bits, which `convert` would clip to white
        image = image.convert("I").point(lambda value: value / 256).convert("L")
    return _on_paper(image.convert("RGBA")) if image.has_transparency_data else image.convert("RGB")


def _on_paper(image: Image.Image) -> Image.Image:
    """Providers differ on what lies behind a transparent picture, so it gets what sets it off best."""
    alpha = image.getchannel("A")
    half = max(value for value, count in enumerate(alpha.histogram()) if count) // 2
    shades = image.convert("L").histogram(alpha.point(lambda value: 255 * (value > half)))
    has_light, has_dark = (sum(part) > sum(shades) / 200 for part in (shades[200:], shades[:90]))
    paper = Image.new("RGB", image.size, "white" if not has_light else "gray" if has_dark else "black")
    paper.paste(image, mask=alpha)
    return paper


def _within(image: Image.Image, side: int) -> Image.Image:
    image.thumbnail((side, side), Image.Resampling.LANCZOS)
    return image


def _tiles(image: Image.Image) -> Iterator[View]:
    """Each cut goes where the picture is plainest, so that it splits no line of text."""
    is_wide, full = image.width > image.height, max(image.size)
    image = _within(image, min(full * MAX_SIDE // min(image.size), MAX_VIEWS * (MAX_SIDE - CUT_RANGE)))
    length = max(image.size)

    def strip(start: int, end: int) -> Image.Image:
        return image.crop((start, 0, end, image.height) if is_wide else (0, start, image.width, end))

    def detail(at: int) -> float:
        return strip(at - 2, at + 2).convert("L").entropy()

    cuts = [0]
    while (end := cuts[-1] + MAX_SIDE) < length:
        cuts.append(min(range(end, end - CUT_RANGE, -2), key=detail))
    side, scale = "left" if is_wide else "top", f", scaled to {length / full:.0%}" * (length < full)
    for number, span in enumerate(pairwise([*cuts, length]), 1):
        yield f"part {number} of {len(cuts)} from the {side}{scale}", strip(*span)


def _encoded(image: Image.Image) -> bytes:
    """PNG for a drawing, whose thin lines JPEG would blur, and otherwise the best JPEG that fits."""
    ways: list[dict[str, Any]] = [{"format": "JPEG", "quality": each} for each in (88, 75, 50, 25, 10)]
    for way in [{"format": "PNG"}, *ways] if image.getcolors(4096) else ways:
        image.save(out := io.BytesIO(), **way)
        if out.tell() <= MAX_SENT_BYTES:
            break
    return out.getvalue()
