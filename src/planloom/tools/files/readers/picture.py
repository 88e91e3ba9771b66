"""Converts an image or PDF pages to upright PNG or JPEG, small enough for every provider."""

import base64
import io
from collections.abc import Iterator, Sequence
from typing import Any

from PIL import Image, ImageOps, UnidentifiedImageError

from planloom.tools.files.readers.base import DocumentError

FORMATS = ("PNG", "JPEG", "WEBP", "GIF")
MAX_SIDE = 1568  # pixels; providers scale a larger picture down themselves, or refuse it
MAX_SENT_BYTES = 600_000  # so that a request's pictures stay within 32 MB in base64
MAX_PIXELS, MAX_JPEG_PIXELS = 100_000_000, 250_000_000  # a JPEG is decoded at a fraction of its size

Image.MAX_IMAGE_PIXELS = None  # `opened` has its own limit, and this process is the readers' own


def fitted(data: bytes, pages: Sequence[int]) -> Iterator[dict[str, Any]]:
    for image in opened(data, pages):
        sent = data if image.format and len(data) <= MAX_SENT_BYTES else _encoded(image)
        yield {"data": base64.b64encode(sent).decode(), "width": image.width, "height": image.height}


def opened(data: bytes, pages: Sequence[int]) -> Iterator[Image.Image]:
    """In RGB or grey, within `MAX_SIDE`. One that needed no change keeps its `format`."""
    if not pages:
        yield _upright(data)
        return
    import pypdfium2

    document = pypdfium2.PdfDocument(data)
    document.init_forms()
    for number in pages:
        page = document[number - 1]
        yield page.render(scale=(MAX_SIDE - 0.5) / max(page.get_size())).to_pil().convert("RGB")


def _upright(data: bytes) -> Image.Image:
    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=FORMATS)
    except UnidentifiedImageError:
        raise DocumentError(
            "is damaged, or is not a PNG, JPEG, WebP or GIF picture. Save it again as one of those."
        ) from None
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
        image = image.point(lambda value: value / 256).convert("L")
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((MAX_SIDE, MAX_SIDE), Image.Resampling.LANCZOS)
    paper = Image.new("RGB", image.size, "white")  # some providers show what is transparent as black
    paper.paste(image, mask=image if image.mode == "RGBA" else None)
    return paper


def _encoded(image: Image.Image) -> bytes:
    """PNG for a drawing, whose thin lines JPEG would blur, and otherwise the best JPEG that fits."""
    ways: list[dict[str, Any]] = [{"format": "JPEG", "quality": each} for each in (88, 75, 50, 25, 10)]
    for way in [{"format": "PNG"}, *ways] if image.getcolors(4096) else ways:
        image.save(out := io.BytesIO(), **way)
        if out.tell() <= MAX_SENT_BYTES:
            break
    return out.getvalue()
