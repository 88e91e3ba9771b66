"""Resizes images for a model, or reads their text by OCR if the model has no vision."""

import asyncio
import base64
import hashlib
import io
import math
import threading
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Literal
from weakref import WeakValueDictionary

from cachetools import LRUCache

from planloom.common.concurrency import in_thread
from planloom.core.messages import ImageRef
from planloom.errors import MissingExtra, PlanloomError, ToolError
from planloom.tools.base import FittedImage, Image, ToolOutput
from planloom.tools.files.documents import ask_reader, file_bytes
from planloom.tools.files.text_cache import TextCache

SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".webp", ".gif", ".tif", ".tiff"}
MAX_BYTES = 50_000_000
MAX_IMAGES = 20  # in one message; Bedrock takes no more
AT_ONCE = {"picture": 4, "ocr": 1}  # readers' processes; OCR uses several cores by itself

_slots: WeakValueDictionary[tuple[int, str], asyncio.Semaphore] = WeakValueDictionary()
_texts: LRUCache[str, str] = LRUCache(1000)  # by hash, since every turn sends a step's images again
_texts_lock = threading.Lock()


def media_type_of(data: bytes) -> Literal["image/png", "image/jpeg"] | None:
    return "image/png" if data[:4] == b"\x89PNG" else "image/jpeg" if data[:2] == b"\xff\xd8" else None


def has_ocr() -> bool:
    return all(find_spec(name) for name in ("rapidocr", "onnxruntime"))


def needs_ocr(name: str) -> MissingExtra:
    return MissingExtra(f"The model takes no pictures, so reading {name} by OCR", "ocr")


async def fit(image: Image | FittedImage) -> list[FittedImage]:
    """Several for a TIFF with pages or a very long image. `ToolError` if it is damaged or oversized."""
    if isinstance(image, FittedImage):
        return [image]
    name, data = image.label, image.data
    if not isinstance(data, bytes):
        data = await in_thread(file_bytes, Path(data).expanduser(), MAX_BYTES)
    if len(data) > MAX_BYTES:
        raise ToolError(f"{name} is oversized: the limit is {MAX_BYTES / 1e6:.0f} MB. Scale it down.")
    return await _fit_all(name, data, "tiles")


async def joined(images: Sequence[FittedImage]) -> FittedImage:
    """One sheet with the images in a grid. They are our own encodings, so they are safe to open here."""

    def draw() -> bytes:
        from PIL import Image as Pillow

        columns = math.ceil(math.sqrt(len(images)))
        width, height = (
            max(each.ref.width for each in images) + 8,
            max(each.ref.height for each in images) + 8,
        )
        sheet = Pillow.new("RGB", (width * columns, height * math.ceil(len(images) / columns)), "gray")
        for index, each in enumerate(images):
            sheet.paste(
                Pillow.open(io.BytesIO(each.data)), (index % columns * width, index // columns * height)
            )
        sheet.save(written := io.BytesIO(), "PNG")
        return written.getvalue()

    name = ", ".join(each.ref.name for each in images)
    return (await _fit_all(name, await asyncio.to_thread(draw), "picture"))[0] if images[1:] else images[0]


async def pages_of(
    file: Path, name: str, pages: Sequence[int], cache: TextCache | None = None
) -> list[FittedImage]:
    return await _fit_all(name, await in_thread(file_bytes, file), "picture", pages, cache) if pages else []


async def text_of(fitted: FittedImage) -> str:
    """What OCR finds, under a heading. `MissingExtra` without the `ocr` extra."""
    ref = fitted.ref
    if not has_ocr():
        raise needs_ocr(ref.name)
    if (text := _known(ref)) is None:
        async with slot("ocr"):
            if (text := _known(ref)) is None:
                (text,) = (await ask_reader(ref.name, fitted.data, "", "ocr"))["ocr"]
                with _texts_lock:
                    _texts[ref.sha256] = text
    return f"[The text in {ref.name}, by OCR, which can misread]\n{text or '(It found none.)'}"


async def prepared(output: ToolOutput, *, vision: bool) -> ToolOutput:
    """A tool's output with its images fitted or read. The call was made, so a bad one is only noted."""
    texts, notes, results, whole = [output.text], [], [], output.whole
    waiting = list(output.images)
    for _ in range(MAX_IMAGES):
        if not waiting:
            break
        try:
            fitted, *rest = await fit(waiting.pop(0))
            waiting[:0] = rest
            results.append(fitted)
            if vision:
                notes.append(f"[Picture: {fitted.ref.name}]")
            else:
                texts.append(await text_of(fitted))
        except PlanloomError as error:
            notes.append(f"[A picture is not shown. {error}]")
            whole = False
    if waiting:
        notes.append(f"[Only the first {MAX_IMAGES} of {MAX_IMAGES + len(waiting):,} pictures are shown.]")
        whole = False
    text, note = "\n\n".join(filter(None, texts)), "\n".join(notes)
    text, note = (text, note) if text else (note, "")
    note = f"{note}\n{output.note}".strip()
    return replace(output, text=text, note=note, whole=whole, images=tuple(results) if vision else ())


async def _fit_all(
    name: str, data: bytes, task: str, pages: Sequence[int] = (), cache: TextCache | None = None
) -> list[FittedImage]:
    async with slot("picture"):
        reply = await ask_reader(name, data, "", task, pages, cache)
    results = []
    for each in reply[task]:
        label = ", ".join(filter(None, [name, each.pop("place")]))
        sent = base64.b64decode(each.pop("data"))
        sha256, kind = hashlib.sha256(sent).hexdigest(), media_type_of(sent) or "image/png"
        results.append(FittedImage(ImageRef(sha256=sha256, media_type=kind, name=label, **each), sent))
    return results


def _known(ref: ImageRef) -> str | None:
    with _texts_lock:
        return _texts.get(ref.sha256)


def slot(task: str) -> asyncio.Semaphore:
    return _slots.setdefault((id(asyncio.get_running_loop()), task), asyncio.Semaphore(AT_ONCE[task]))
