"""Lists and reads the items of a source: files, a spreadsheet's rows or a document's pages."""

import re
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from planloom.common.concurrency import in_thread
from planloom.core.columns import MAX_ITEMS, ItemSource
from planloom.errors import PlanloomError, ToolError
from planloom.tools.base import FittedImage, Image
from planloom.tools.files import images
from planloom.tools.files.documents import Part, ask_reader, file_bytes, load_document, only_scans, with_ocr
from planloom.tools.files.patterns import matching_files
from planloom.tools.files.reading import with_scans
from planloom.tools.files.spreadsheets import read_spreadsheet
from planloom.tools.files.text_cache import TextCache
from planloom.tools.files.workspace import Workspace, natural_key

# Office's lock files, and what Windows and macOS leave in folders and archives.
LITTER = re.compile(r"(?i)(^|/)(~\$[^/]*|thumbs\.db|desktop\.ini|__MACOSX/.*)$")


@dataclass(frozen=True, slots=True)
class Item:
    """A file, a row or a page. `list_items` may leave out its content, which `read_item` then adds."""

    name: str  # unique in its listing: a file's path, "row 7" (as the sheet numbers it) or "page 3"
    path: str  # its file, relative to the workspace
    # Its text. A label ("page 3", "sheet Prices") locates evidence, and in a part without one the line does.
    # A row's text must not depend on its position, since reuse goes by the text.
    parts: tuple[Part, ...] = ()
    images: tuple[FittedImage, ...] = ()  # its scanned pages, or itself, for a model with vision
    original: dict[str, Any] = field(default_factory=dict)  # a row's cells by header, as JSON values
    whole: bool = True  # false if some page is in neither `parts` nor `images`
    error: str | None = None  # why it cannot be read, with the fix


@dataclass(frozen=True)
class Listing:
    items: list[Item]  # in a stable order, and never empty
    headers: tuple[str, ...] = ()  # a spreadsheet's columns: unique, and none empty
    notes: tuple[str, ...] = ()  # what was assumed or left out, for the user to see


async def list_items(workspace: Workspace, source: ItemSource, saved: str | None = None) -> Listing:
    """Raises `ToolError`, with the fix, if there are no items or more than `MAX_ITEMS`.

    `saved` is the file that the table is saved in, which must not become an item of the next run.
    """
    if source.unit == "files":
        listing = await in_thread(_files, workspace, source.path, saved)
    else:
        file = await in_thread(workspace.existing, source.path)
        if file.is_dir():
            raise ToolError(f"{source.path} is a folder. Name one file, or use `files` for all in it.")
        listing = await (_rows(workspace, file, source.sheet) if source.rows else _pages(workspace, file))
    if not listing.items:
        problem = {
            "files": f"No file matches {source.path}. Check the path, which starts from the workspace.",
            "rows": f"{source.path} has no rows. It needs a header with at least one row below it.",
            "pages": f"{source.path} has no pages. Check the path.",
        }[source.unit]
        raise ToolError(" ".join([problem, *listing.notes]))
    if len(listing.items) > MAX_ITEMS:
        raise ToolError(f"{source.path} has over {MAX_ITEMS:,} {source.unit}, the limit. Split it.")
    return listing


async def read_item(workspace: Workspace, item: Item, *, vision: bool) -> Item:
    """The item with its content, or with its `error`. Scans come as images with `vision`, and else by OCR.

    A table reads a few items at once, and an item again for an estimate, a retry or a resume.
    """
    if item.error or item.images or (item.parts and not any(part.scanned for part in item.parts)):
        return item
    try:
        file, cache = workspace.existing(item.path), TextCache(workspace.settings)
        if file.suffix.lower() in images.SUFFIXES:
            return await _read_image(item, file, vision, cache)
        parts = list(item.parts) or await load_document(file, scans=True, cache=cache)
        if any(part.scanned for part in parts):
            return await _read_scans(item, file, parts, vision, cache)
        if not any(part.text.strip() for part in parts):
            raise ToolError(f"{item.path} is empty.")
        return replace(item, parts=tuple(parts))
    except PlanloomError as error:
        return replace(item, error=str(error))


async def _read_image(item: Item, file: Path, vision: bool, cache: TextCache) -> Item:
    if vision:
        return replace(item, images=tuple(await images.fit(Image(file, name=item.path))))
    if not images.has_ocr():
        raise images.needs_ocr(item.path)
    async with images.slot("ocr"):
        data = await in_thread(file_bytes, file, images.MAX_BYTES)
        (text,) = (await ask_reader(item.path, data, "", "ocr", cache=cache))["ocr"]
    if not text:
        raise ToolError(f"OCR found no text in {item.path}. Use a model that takes pictures.")
    return replace(item, parts=(Part(None, text),))


async def _read_scans(item: Item, file: Path, parts: list[Part], vision: bool, cache: TextCache) -> Item:
    """Pages beyond those that one request can show go through OCR too."""
    scans = [index for index, part in enumerate(parts) if part.scanned]
    end = scans[: images.MAX_IMAGES][-1] + 1 if vision else 0
    (shown, pictures), rest = await with_scans(file, item.path, parts[:end], cache), parts[end:]
    if images.has_ocr() and any(part.scanned for part in rest):
        async with images.slot("ocr"):
            rest = await with_ocr(item.path, await in_thread(file_bytes, file), rest, cache)
    if not pictures and only_scans(rest):
        if images.has_ocr():
            raise ToolError(f"OCR found no text in {item.name}. Use a model that takes pictures.")
        raise images.needs_ocr(f"the scanned {item.path}")
    whole = not any(part.scanned for part in rest)
    return replace(item, parts=(*shown, *rest), images=tuple(pictures), whole=whole)


def _files(workspace: Workspace, pattern: str, saved: str | None) -> Listing:
    ignored: list[str] = []
    own = workspace.name(workspace.resolve(saved)) if saved else None
    found = map(workspace.name, matching_files(workspace, pattern, ignored, ignore_files=False))
    names = islice((name for name in found if name != own and not LITTER.search(name)), MAX_ITEMS + 1)
    items = [_file_item(name) for name in sorted(names, key=natural_key)]
    note = f"Folders that git ignores are left out unless the path names them: {', '.join(ignored[:10])}"
    return Listing(items, notes=(note,) if ignored else ())


def _file_item(name: str) -> Item:
    shown = name.encode(errors="backslashreplace").decode()
    return Item(shown, shown, error=None if shown == name else f"The name {shown} is not UTF-8. Rename it.")


async def _pages(workspace: Workspace, file: Path) -> Listing:
    name, parts = (
        workspace.name(file),
        await load_document(file, scans=True, cache=TextCache(workspace.settings)),
    )
    return Listing([Item(part.label or name, name, (part,)) for part in parts])


async def _rows(workspace: Workspace, file: Path, sheet: str | None) -> Listing:
    name, found = (
        workspace.name(file),
        await read_spreadsheet(file, sheet, MAX_ITEMS, TextCache(workspace.settings)),
    )
    items = (
        Item(f"row {number}", name, (Part(None, _row_text(row)),), original=row) for number, row in found.rows
    )
    return Listing(await in_thread(list, items), found.headers, tuple(found.notes))


def _row_text(row: dict[str, str]) -> str:
    return "\n".join(f"{header}: {value.strip()}" for header, value in row.items() if value.strip())
