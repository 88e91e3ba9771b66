"""The `read_file` tool, and the reading of documents that other tools share with it."""

import threading
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from cachetools import LRUCache

from planloom.common.concurrency import in_thread
from planloom.core.messages import Source
from planloom.errors import ToolError
from planloom.tools.base import FittedImage, Image, Tool, ToolContext, ToolOutput
from planloom.tools.files import images
from planloom.tools.files.documents import (
    CHUNK_CHARS,
    CONVERTED,
    HTML,
    SPREADSHEETS,
    Chunk,
    Part,
    load_document,
    only_scans,
    split_into_chunks,
    with_text,
)
from planloom.tools.files.readers.base import DRAWN, SCANNED
from planloom.tools.files.spreadsheets import row_texts
from planloom.tools.files.text_cache import TextCache
from planloom.tools.files.workspace import Workspace
from planloom.tools.function import builtin_tool

CACHED_CHARS = 60_000_000
NAMED_FILES = 50
SHOWN = "[This page is a picture, which follows.]"


def _size(parts: list[Part]) -> int:
    return sum(len(part.text) + 100 for part in parts)


class Reader:
    """Reads files in chunks, and caches the latest, so that paging and searching parse each once."""

    # One for all workspaces, or memory would grow with the number of owners. Its keys are real paths.
    _cache: LRUCache[tuple[object, ...], list[Part]] = LRUCache(CACHED_CHARS, _size)
    _lock = threading.Lock()  # one engine may serve loops in several threads

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    async def parts(self, file: Path, *, raw_html: bool = False, encoding: str = "") -> list[Part]:
        return with_text(file, await self._parts(file, raw_html, encoding))

    async def _parts(self, file: Path, raw_html: bool, encoding: str) -> list[Part]:
        status = file.stat()
        key = (
            file,
            raw_html,
            encoding,
            status.st_ino,
            status.st_size,
            status.st_mtime_ns,
            status.st_ctime_ns,
        )
        with self._lock:
            if key in self._cache:
                return self._cache[key]
        parts = await load_document(
            file, raw_html=raw_html, scans=True, cache=TextCache(self.workspace.settings), encoding=encoding
        )
        # Short text is cheap to read again, and can change within one tick of the file's clock.
        if file.suffix.lower() in CONVERTED - HTML or status.st_size > CHUNK_CHARS:
            with self._lock, suppress(ValueError):  # larger than the whole cache
                self._cache[key] = parts
        return parts

    async def file(self, path: str) -> Path:
        file = await in_thread(self.workspace.existing, path)
        if file.is_dir():
            found = await in_thread(lambda: list(islice(self.workspace.walk(file), NAMED_FILES + 1)))
            names = ", ".join(map(self.workspace.name, found[:NAMED_FILES])) or "none"
            more = ", and more, which list_files shows" if found[NAMED_FILES:] else ""
            raise ToolError(f"{path} is a folder. Read its files one by one: {names}{more}.")
        return file

    async def read_file(
        self,
        path: str,
        chunk: int = 1,
        raw_html: bool = False,
        view_page: int = 0,
        encoding: str = "",
        *,
        run: ToolContext,
    ) -> ToolOutput:
        """Read a file: text, PDF, Office or image."""
        file = await self.file(path)
        name = self.workspace.name(file)
        sees = run.vision or images.has_ocr()
        if file.suffix.lower() in images.SUFFIXES:
            fitted = await images.fit(Image(file, name=name))
            if not sees:
                raise images.needs_ocr(name)
            return ToolOutput("", (Source(kind="file", location=name),), images=tuple(fitted))
        parts = await self._parts(file, raw_html, encoding)
        if not sees and only_scans(parts):
            raise images.needs_ocr(f"the scanned {name}")
        if view_page and sees and file.suffix.lower() == ".pdf":
            return await _page(file, name, parts, view_page)
        at_once = run.direct and chunk <= 1 and sum(part.scanned for part in parts) <= images.MAX_IMAGES
        chunks = [Chunk(parts)] if at_once else split_into_chunks(parts)
        number = chunk or 1  # some models count from 0
        if not 1 <= number <= len(chunks):
            raise ToolError(f"{name} has no chunk {number}. Its chunks are 1 to {len(chunks)}.")
        shown = chunks[number - 1].parts
        shown, scans = await with_scans(file, name, shown) if sees else (shown, [])
        text = Chunk(shown).text
        note = "" if text else "(empty file)"
        if number < len(chunks):
            note = f"[Chunk {number} of {len(chunks)}. For more, call again with chunk={number + 1}.]"
        elif number > 1:
            note = f"[Chunk {number} of {number}: the end of the file.]"
        if not sees and any(part.scanned for part in shown):
            note = f"[{images.needs_ocr('the scanned pages')}]\n{note}".strip()
        note = "\n".join(filter(None, [*(part.note for part in parts), note]))
        labels = [part.label for part in chunks[number - 1].parts if part.label]
        title = " to ".join(dict.fromkeys(labels[:1] + labels[-1:])) or None
        source = Source(kind="file", location=name, title=title)
        part = (number, len(chunks)) if chunks[1:] else None
        return ToolOutput(text, (source,), note=note, whole=not part, chunk=part, images=tuple(scans))

    def tool(self) -> Tool:
        return replace(builtin_tool(self.read_file, read_only=True), items=_rows)


def _rows(output: ToolOutput) -> list[str] | None:
    suffixes = {Path(source.location).suffix.lower() for source in output.sources}
    return row_texts(output.text) if suffixes & SPREADSHEETS else None


async def with_scans(
    file: Path, name: str, parts: list[Part], cache: TextCache | None = None
) -> tuple[list[Part], list[FittedImage]]:
    """The parts, less their notes on what was not read, and an image of each scanned page."""
    shown = [
        Part(part.label, part.text.replace(SCANNED, SHOWN).replace(DRAWN, SHOWN)) if part.scanned else part
        for part in parts
    ]
    pages = dict.fromkeys(part.page for part in parts if part.scanned)
    return shown, await images.pages_of(file, name, list(pages), cache)


async def _page(file: Path, name: str, parts: list[Part], number: int) -> ToolOutput:
    if not 1 <= number <= len(parts):
        raise ToolError(f"{name} has no page {number}. Its pages are 1 to {len(parts)}.")
    part = parts[number - 1]
    shown, scans = await with_scans(file, name, [Part(part.label, part.text, scanned=True)])
    source, note = Source(kind="file", location=name, title=part.label), f"[Page {number} of {len(parts)}.]"
    return ToolOutput(Chunk(shown).text, (source,), note=note, images=tuple(scans))
