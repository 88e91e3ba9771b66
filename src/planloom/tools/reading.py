"""Tools that read the workspace: `read_file`, `list_files` and `search_files`."""

import asyncio
import fnmatch
import os
import threading
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from planloom.core.messages import Source
from planloom.errors import PlanloomError, ToolError
from planloom.threads import in_thread
from planloom.tools.base import Tool, ToolOutput
from planloom.tools.documents import CONVERTED, HTML, Part, load_document
from planloom.tools.function import tool
from planloom.tools.workspace import Workspace, fold

CHUNK_CHARS = 20_000
REMEMBERED_CHARS = 60_000_000
MOST_LISTED = 1_000
MOST_SEARCHED = 10_000
MOST_HITS = 50
HIT_CHARS = 240
SEARCHED_AT_ONCE = 4


@dataclass(frozen=True)
class Chunk:
    """As much of a document as one call returns."""

    parts: list[Part]

    @property
    def text(self) -> str:
        return labelled(self.parts)


def split_into_chunks(parts: list[Part]) -> list[Chunk]:
    """Breaks fall between parts where they can, else between lines."""
    groups: list[list[Part]] = [[]]
    room = CHUNK_CHARS
    for part in parts:
        for piece in _pieces(part.text):
            size = len(piece) + len(part.label or "")
            if groups[-1] and (size > room or part.label is None):
                groups.append([])
                room = CHUNK_CHARS
            groups[-1].append(Part(part.label, piece))
            room -= size
    return [Chunk(group) for group in groups]


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > CHUNK_CHARS:
        end = text.rfind("\n", start + CHUNK_CHARS // 2, start + CHUNK_CHARS) + 1 or start + CHUNK_CHARS
        yield text[start:end]
        start = end
    yield text[start:]


def labelled(parts: list[Part]) -> str:
    return "\n\n".join(f"[{part.label}]\n{part.text}" if part.label else part.text for part in parts)


class Reader:
    """Reads files in chunks, and remembers the latest, so that paging and searching parse each once."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._remembered: OrderedDict[tuple[object, ...], tuple[list[Part], int]] = OrderedDict()
        self._characters = 0
        self._lock = threading.Lock()  # one engine may serve loops in several threads

    async def parts(self, file: Path, *, raw_html: bool = False) -> list[Part]:
        status = file.stat()
        key = (file, raw_html, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        with self._lock:
            if key in self._remembered:
                self._remembered.move_to_end(key)
                return self._remembered[key][0]
        parts = await load_document(file, raw_html=raw_html)
        # Short text is cheap to read again, and can change within one tick of the file's clock.
        if file.suffix.lower() in CONVERTED - HTML or status.st_size > CHUNK_CHARS:
            self._remember(key, parts)
        return parts

    def _remember(self, key: tuple[object, ...], parts: list[Part]) -> None:
        size = sum(len(part.text) + 100 for part in parts)
        with self._lock:
            if key not in self._remembered:
                self._remembered[key] = parts, size
                self._characters += size
            while self._characters > REMEMBERED_CHARS:
                self._characters -= self._remembered.popitem(last=False)[1][1]

    async def file(self, path: str) -> Path:
        file = await in_thread(self.workspace.existing, path)
        if file.is_dir():
            raise ToolError(f"{path} is a folder. list_files shows what is in it.")
        return file

    async def read_file(self, path: str, chunk: int = 1, raw_html: bool = False) -> ToolOutput:
        """Read a file: text, CSV, JSON, HTML, PDF, Word, Excel or PowerPoint. Long files come in chunks."""
        file = await self.file(path)
        name = self.workspace.name(file)
        chunks = split_into_chunks(await self.parts(file, raw_html=raw_html))
        number = chunk or 1  # some models count from 0
        if not 1 <= number <= len(chunks):
            raise ToolError(f"{name} has no chunk {number}. Its chunks are 1 to {len(chunks)}.")
        text = chunks[number - 1].text or "(empty file)"
        if number < len(chunks):
            text += f"\n[Chunk {number} of {len(chunks)}. For more, call again with chunk={number + 1}.]"
        elif number > 1:
            text += f"\n[Chunk {number} of {number}: the end of the file.]"
        labels = [part.label for part in chunks[number - 1].parts if part.label]
        title = " to ".join(dict.fromkeys(labels[:1] + labels[-1:])) or None
        return ToolOutput(text, (Source(kind="file", location=name, title=title),))

    def list_files(self, path: str = ".") -> str:
        """List the files in a folder and below it. `path` may be a pattern, such as *.pdf."""
        files = list(islice(self._files(path), MOST_LISTED + 1))
        lines = [self.workspace.name(file) for file in files[:MOST_LISTED]]
        if len(files) > MOST_LISTED:
            lines.append(f"[Only the first {MOST_LISTED} files are shown. Give a subfolder or a pattern.]")
        return "\n".join(lines) or "(no files)"

    def _files(self, path: str) -> Iterator[Path]:
        if not any(sign in path for sign in "*?[") or os.path.exists(self.workspace.resolve(path)):
            found = self.workspace.existing(path)
            return self.workspace.walk(found) if found.is_dir() else iter([found])
        pattern = fold(path).removeprefix("./").replace("**/", "*")
        files = self.workspace.walk(self.workspace.root)
        return (
            file
            for file in files
            if fnmatch.fnmatchcase(fold(self.workspace.name(file)), pattern)
            or fnmatch.fnmatchcase(fold(file.name), pattern)
        )

    async def search_files(self, text: str, path: str = ".") -> ToolOutput:
        """Find the lines that contain an exact text, in any case, in the files and documents under `path`."""
        if not text.strip():
            raise ToolError("Give the text to search for.")
        files = await in_thread(lambda: list(islice(self._files(path), MOST_SEARCHED + 1)))
        notes = [f"[Only the first {MOST_SEARCHED:,} files were searched.]"] if files[MOST_SEARCHED:] else []
        hits: list[tuple[Source, str]] = []
        unread: list[str] = []

        async def search(file: Path) -> list[tuple[Source, str]]:
            name = self.workspace.name(file)
            try:
                parts = await self.parts(file)
            except (PlanloomError, OSError):
                unread.append(name)
                return []
            return await in_thread(lambda: list(islice(_hits(name, parts, fold(text)), MOST_HITS + 1)))

        for start in range(0, min(len(files), MOST_SEARCHED), SEARCHED_AT_ONCE):
            for found in await asyncio.gather(*map(search, files[start : start + SEARCHED_AT_ONCE])):
                hits += found
            if len(hits) > MOST_HITS:
                notes.append(f"[Only the first {MOST_HITS} matches are shown. Narrow the text or the path.]")
                break
        if unread:
            notes.append(f"[{len(unread)} could not be read, such as: {', '.join(sorted(unread)[:5])}]")
        lines = [line for _, line in hits[:MOST_HITS]] or ["No matches."]
        return ToolOutput(
            "\n".join(lines + notes), tuple(dict.fromkeys(each for each, _ in hits[:MOST_HITS]))
        )

    def tools(self) -> list[Tool]:
        return [tool(each, read_only=True) for each in (self.read_file, self.list_files, self.search_files)]


def _hits(name: str, parts: list[Part], wanted: str) -> Iterator[tuple[Source, str]]:
    chunks = split_into_chunks(parts)
    lines_before = 0
    for number, chunk in enumerate(chunks, 1):
        for part in chunk.parts:
            lines = part.text.split("\n") if wanted in fold(part.text) else []
            for line_number, line in enumerate(lines, lines_before + 1):
                if (at := fold(line).find(wanted)) >= 0:
                    place = (part.label or f"line {line_number}") + (
                        f", chunk {number}" if chunks[1:] else ""
                    )
                    start = max(0, min(at - HIT_CHARS // 2, len(line) - HIT_CHARS))
                    excerpt = line[start : start + HIT_CHARS].strip()
                    yield Source(kind="file", location=name, title=part.label), f"{name} ({place}): {excerpt}"
            lines_before += part.text.count("\n")
