"""Lists and reads the items of a source: files, a spreadsheet's rows or a document's pages."""

import csv
import io
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from planloom.common.concurrency import in_thread
from planloom.core.columns import MAX_ITEMS, ItemSource
from planloom.errors import PlanloomError, ToolError
from planloom.tools.base import FittedImage
from planloom.tools.files.documents import Part, load_document, read_text
from planloom.tools.files.finding import matching_files
from planloom.tools.files.workspace import Workspace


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


async def list_items(workspace: Workspace, source: ItemSource) -> Listing:
    """Raises `ToolError`, with the fix, if there are no items or more than `MAX_ITEMS`."""
    if source.unit == "pages":
        file = workspace.existing(source.path)
        parts = await load_document(file)
        listing = Listing([Item(part.label or "page 1", workspace.name(file), (part,)) for part in parts])
    else:
        listing = await in_thread(_rows if source.unit == "rows" else _files, workspace, source.path)
    if not listing.items:
        raise ToolError(f"{source.path} has no {source.unit}. Check the path.")
    if len(listing.items) > MAX_ITEMS:
        raise ToolError(f"{source.path} has over {MAX_ITEMS:,} {source.unit}, the limit. Split it.")
    return listing


async def read_item(workspace: Workspace, item: Item, *, vision: bool) -> Item:
    """The item with its content, or with its `error`. Scans come as images with `vision`, and else by OCR.

    A table reads a few items at once, and an item again for an estimate, a retry or a resume.
    """
    if item.parts or item.error:
        return item
    try:
        return replace(item, parts=tuple(await load_document(workspace.existing(item.path))))
    except PlanloomError as error:
        return replace(item, error=str(error))


def _files(workspace: Workspace, pattern: str) -> Listing:
    names = map(workspace.name, islice(matching_files(workspace, pattern), MAX_ITEMS + 1))
    return Listing([Item(name, name) for name in names])


def _rows(workspace: Workspace, path: str) -> Listing:
    file = workspace.existing(path)
    reader, name = csv.DictReader(io.StringIO(read_text(file)[0], newline="")), workspace.name(file)
    items = [
        Item(f"row {number}", name, (Part(None, _row_text(row)),), original=row)
        for number, row in enumerate(islice(reader, MAX_ITEMS + 1), 2)
    ]
    return Listing(items, tuple(reader.fieldnames or ()))


def _row_text(row: dict[str, Any]) -> str:
    return "\n".join(f"{header}: {value}" for header, value in row.items() if value)
